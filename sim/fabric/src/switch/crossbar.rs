// SPDX-License-Identifier: GPL-2.0

//! Forwarding through input and output buffers.
//!
//! A full output holds packets in the inputs, where they block those of the same priority behind
//! them, and a full input answers with retries. Each priority has one buffer more than the one
//! below, so that responses always get past requests.

use super::{Switch, events};
use crate::port::control;
use crate::{Context, Packet};

const INPUT_BUFFERS: usize = 9;
const OUTPUT_BUFFERS: usize = 34;

pub(super) struct Waiting {
    egress: usize,
    packet: Packet,
}

impl Switch {
    pub(super) fn forward(&mut self, cx: &mut Context, ingress: usize, packet: Packet) {
        let route = self
            .state
            .routes
            .look_up(Some(ingress), packet.large_ids, packet.dest);
        let Some(egress) = route else {
            self.counters.packets_unroutable += 1;
            if packet.is_maintenance() {
                self.logical_error(cx, events::MAINTENANCE_UNROUTABLE, &packet);
            }
            return self.port_error(cx, ingress, events::NO_ROUTE);
        };
        let refusal = match cx.port(egress).control() {
            bits if bits & control::PORT_DISABLE != 0 => Some((ingress, events::PORT_DISABLED)),
            bits if bits & control::LOCKOUT != 0 => Some((ingress, events::PORT_LOCKED_OUT)),
            bits if bits & control::OUTPUT_ENABLE == 0 && !packet.is_maintenance() => {
                Some((egress, events::OUTPUT_DISABLED))
            }
            _ => None,
        };
        if let Some((port, error)) = refusal {
            self.counters.packets_unroutable += 1;
            return self.port_error(cx, port, error);
        }
        self.congestion.note_arrival(cx, ingress, egress, &packet);
        self.state.waiting[ingress].push_back(Waiting { egress, packet });
        self.advance(cx, ingress);
    }

    /// Uses the room that `egress` has made. The inputs take turns at being first.
    pub(super) fn fill(&mut self, cx: &mut Context, egress: usize) {
        let ports = cx.port_count();
        let first = cx.port(egress).counters.sent as usize;
        for ingress in (0..ports).map(|turn| (first + turn) % ports) {
            if self.state.waiting[ingress]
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
        let queue = &mut self.state.waiting[ingress];
        // A packet may overtake only those of a lower priority.
        let mut lowest_free = 0;
        for _ in 0..queue.len() {
            let Some(waiting) = queue.pop_front() else {
                break;
            };
            let (priority, port) = (waiting.packet.priority, cx.port(waiting.egress));
            if priority >= lowest_free && port.backlog() < OUTPUT_BUFFERS + usize::from(priority) {
                port.send(waiting.packet);
            } else {
                lowest_free = lowest_free.max(priority + 1);
                queue.push_back(waiting);
            }
        }
        cx.port(ingress)
            .refuse_below((queue.len() + 1).saturating_sub(INPUT_BUFFERS) as u8);
    }
}
