// SPDX-License-Identifier: GPL-2.0

//! Forwarding through input and output buffers.
//!
//! A full output holds packets in the inputs, where they block those of the same priority behind
//! them, and a full input answers with retries. Each priority has one buffer more than the one
//! below, so that responses always get past requests.

use super::shared::{Core, Waiting};
use crate::port::control;
use crate::{Context, Packet};

const INPUT_BUFFERS: usize = 9;
const OUTPUT_BUFFERS: usize = 34;

/// Why a packet was dropped.
pub(super) enum Refusal {
    NoRoute,
    PortDisabled,
    LockedOut,
    OutputDisabled(usize),
}

fn admit(cx: &mut Context, egress: Option<usize>, packet: &Packet) -> Result<usize, Refusal> {
    let egress = egress.ok_or(Refusal::NoRoute)?;
    match cx.port(egress).control() {
        bits if bits & control::PORT_DISABLE != 0 => Err(Refusal::PortDisabled),
        bits if bits & control::LOCKOUT != 0 => Err(Refusal::LockedOut),
        bits if bits & control::OUTPUT_ENABLE == 0 && !packet.is_maintenance() => {
            Err(Refusal::OutputDisabled(egress))
        }
        _ => Ok(egress),
    }
}

impl Core {
    pub(super) fn forward(
        &mut self,
        cx: &mut Context,
        ingress: usize,
        egress: Option<usize>,
        packet: Packet,
    ) -> Result<(), Refusal> {
        let egress =
            admit(cx, egress, &packet).inspect_err(|_| self.counters.packets_unroutable += 1)?;
        self.congestion.note_arrival(cx, ingress, egress, &packet);
        self.waiting[ingress].push_back(Waiting {
            egress,
            packet,
            crossed: cx.switches_crossed().saturating_add(1),
        });
        self.advance(cx, ingress);
        Ok(())
    }

    /// Uses the room that `egress` has made. The inputs take turns at being first.
    pub(super) fn fill(&mut self, cx: &mut Context, egress: usize) {
        let ports = cx.port_count();
        let first = cx.port(egress).counters.sent as usize;
        for ingress in (0..ports).map(|turn| (first + turn) % ports) {
            if self.waiting[ingress]
                .iter()
                .any(|waiting| waiting.egress == egress)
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
            let Some(waiting) = queue.pop_front() else {
                break;
            };
            let (priority, port) = (waiting.packet.priority, cx.port(waiting.egress));
            if priority >= lowest_free && port.backlog() < OUTPUT_BUFFERS + usize::from(priority) {
                port.pass_on(waiting.packet, waiting.crossed);
            } else {
                lowest_free = lowest_free.max(priority + 1);
                queue.push_back(waiting);
            }
        }
        cx.port(ingress)
            .refuse_below((queue.len() + 1).saturating_sub(INPUT_BUFFERS) as u8);
    }
}
