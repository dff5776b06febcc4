// SPDX-License-Identifier: GPL-2.0

//! Forwarding through input and output buffers.
//!
//! A full output holds packets in the inputs, where they block those of the same priority behind
//! them, and a full input answers with retries. Each priority has one buffer more than the one
//! below, so that responses always get past requests. A multicast packet keeps its one input buffer
//! until every output has taken a copy.

use super::shared::{Core, Waiting};
use crate::port::control;
use crate::{Context, Packet};

const INPUT_BUFFERS: usize = 9;
const OUTPUT_BUFFERS: usize = 34;

/// Where a routing table leads.
#[derive(Clone, Copy)]
pub(super) enum Route {
    Port(usize),
    /// A multicast mask, with bit `n` for port `n`.
    Mask(u32),
}

impl Route {
    pub fn carries(self, packet: &Packet) -> bool {
        matches!(self, Self::Port(_)) || packet.is_posted()
    }

    pub fn port(self) -> Option<usize> {
        match self {
            Self::Port(port) => Some(port),
            Self::Mask(_) => None,
        }
    }
}

/// Why a packet was dropped.
pub(super) enum Refusal {
    NoRoute,
    PortDisabled,
    LockedOut,
    OutputDisabled(usize),
}

fn admit(cx: &mut Context, egress: usize, packet: &Packet) -> Result<(), Refusal> {
    match cx.port(egress).control() {
        bits if bits & control::PORT_DISABLE != 0 => Err(Refusal::PortDisabled),
        bits if bits & control::LOCKOUT != 0 => Err(Refusal::LockedOut),
        bits if bits & control::OUTPUT_ENABLE == 0 && !packet.is_maintenance() => {
            Err(Refusal::OutputDisabled(egress))
        }
        _ => Ok(()),
    }
}

/// The ports of a mask, the lowest first.
fn ports_of(mut mask: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let port = (mask != 0).then(|| mask.trailing_zeros() as usize)?;
        mask &= mask - 1;
        Some(port)
    })
}

impl Core {
    /// A port that refuses its copy does not stop the others. The error is the last refusal.
    pub(super) fn forward(
        &mut self,
        cx: &mut Context,
        ingress: usize,
        route: Option<Route>,
        packet: Packet,
    ) -> Result<(), Refusal> {
        let mut egresses = match route.filter(|route| route.carries(&packet)) {
            Some(Route::Port(port)) => 1 << port,
            Some(Route::Mask(mask)) => mask & !(1 << ingress) & !0 >> (32 - cx.port_count()),
            None => {
                self.counters.packets_unroutable += 1;
                return Err(Refusal::NoRoute);
            }
        };
        let mut result = Ok(());
        for egress in ports_of(egresses) {
            if let Err(refusal) = admit(cx, egress, &packet) {
                self.counters.packets_unroutable += 1;
                egresses &= !(1 << egress);
                result = Err(refusal);
            } else {
                self.congestion.note_arrival(cx, ingress, egress, &packet);
            }
        }
        if egresses != 0 {
            self.waiting[ingress].push_back(Waiting {
                egresses,
                packet,
                crossed: cx.switches_crossed().saturating_add(1),
            });
            self.advance(cx, ingress);
        }
        result
    }

    /// Uses the room that `egress` has made. The inputs take turns at being first.
    pub(super) fn fill(&mut self, cx: &mut Context, egress: usize) {
        let ports = cx.port_count();
        let first = cx.port(egress).counters.sent as usize;
        for ingress in (0..ports).map(|turn| (first + turn) % ports) {
            if self.waiting[ingress]
                .iter()
                .any(|waiting| waiting.egresses >> egress & 1 != 0)
            {
                self.advance(cx, ingress);
            }
        }
        self.congestion.note_departure(cx, egress);
    }

    /// Moves every packet that can leave the input buffer of `ingress`.
    fn advance(&mut self, cx: &mut Context, ingress: usize) {
        let queue = &mut self.waiting[ingress];
        // A packet may overtake only those of a lower priority.
        let mut lowest_free = 0;
        for _ in 0..queue.len() {
            let Some(mut waiting) = queue.pop_front() else {
                break;
            };
            let priority = waiting.packet.priority;
            for egress in ports_of(waiting.egresses).filter(|_| priority >= lowest_free) {
                let port = cx.port(egress);
                if port.backlog() < OUTPUT_BUFFERS + usize::from(priority) {
                    port.pass_on(&waiting.packet, waiting.crossed);
                    waiting.egresses &= !(1 << egress);
                }
            }
            if waiting.egresses != 0 {
                lowest_free = lowest_free.max(priority + 1);
                queue.push_back(waiting);
            }
        }
        cx.port(ingress)
            .refuse_below((queue.len() + 1).saturating_sub(INPUT_BUFFERS) as u8);
    }
}
