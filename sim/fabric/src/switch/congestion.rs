// SPDX-License-Identifier: GPL-2.0

//! Xoff and Xon, from the depth of the output queues.

use crate::link::count_down;
use crate::{Body, Context, Packet, Time};

/// An output this deep is congested, until it is back down to [`XON_DEPTH`].
const XOFF_DEPTH: usize = 8;
const XON_DEPTH: usize = 2;
/// A source that still sends this long after an Xoff has forgotten it, and gets another.
const REMINDER: Time = 10_000;

/// Requests of one priority from one source to one destination.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Flow {
    ingress: usize,
    large_ids: bool,
    source: u16,
    dest: u16,
    priority: u8,
}

#[derive(Default)]
pub(super) struct Congestion {
    pub enabled: bool,
    /// A fault: Xons that will be lost on their way.
    pub xons_to_lose: u64,
    pub xoffs_sent: u64,
    pub xons_sent: u64,
    /// For each output, the Xoffs that are each owed an Xon, and when they were sent.
    stopped: Vec<Vec<(Flow, Time)>>,
}

impl Congestion {
    pub fn reset(&mut self, ports: usize) {
        self.stopped = vec![Vec::new(); ports];
    }

    pub fn note_arrival(
        &mut self,
        cx: &mut Context,
        ingress: usize,
        egress: usize,
        packet: &Packet,
    ) {
        let controlled = matches!(
            packet.body,
            Body::Read { .. } | Body::Write { .. } | Body::Doorbell { .. } | Body::Message { .. }
        );
        if !self.enabled || !controlled || cx.port(egress).backlog() < XOFF_DEPTH {
            return;
        }
        let Packet {
            large_ids,
            source,
            dest,
            priority,
            ..
        } = *packet;
        let flow = Flow {
            ingress,
            large_ids,
            source,
            dest,
            priority,
        };
        let now = cx.now();
        let mut recent = self.stopped[egress]
            .iter()
            .rev()
            .take_while(|(_, time)| now - time < REMINDER);
        if !recent.any(|&(stopped, _)| stopped == flow) {
            self.stopped[egress].push((flow, now));
            self.xoffs_sent += 1;
            flow.tell_source(cx, false);
        }
    }

    pub fn note_departure(&mut self, cx: &mut Context, egress: usize) {
        if cx.port(egress).backlog() > XON_DEPTH {
            return;
        }
        for (flow, _) in self.stopped[egress].drain(..) {
            if !count_down(&mut self.xons_to_lose) {
                self.xons_sent += 1;
                flow.tell_source(cx, true);
            }
        }
    }
}

impl Flow {
    fn tell_source(self, cx: &mut Context, xon: bool) {
        let body = Body::FlowControl {
            xon,
            flow: self.priority.min(2),
            from_endpoint: false,
        };
        let packet = Packet::new(self.large_ids, self.dest, self.source, 3, body);
        cx.port(self.ingress).send(Packet {
            critical: true,
            ..packet
        });
    }
}
