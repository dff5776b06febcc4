// SPDX-License-Identifier: GPL-2.0

//! An endpoint's part in `all-to-all`.

use super::Endpoint;
use crate::probe::{Probe, Sighting};
use crate::{Body, Context, Packet, Status};

/// A port that holds this many packets is stuck, and more would only pile up.
const BACKLOG: usize = 64;

impl Endpoint {
    /// Gives up the probe before. Returns whether this one was queued.
    pub fn send_probe(&mut self, cx: &mut Context, dest: u16, probe: Probe) -> bool {
        self.awaited_probe = None;
        if !cx.port(0).is_up() || cx.port(0).backlog() >= BACKLOG {
            return false;
        }
        let (large_ids, mut body) = (cx.large_ids(), probe.body());
        self.initiator.stamp(&mut body);
        let packet = Packet::new(large_ids, cx.standard().id(large_ids), dest, 0, body);
        self.awaited_probe = packet.answer(Status::Done, &[]).map(|done| (probe, done));
        cx.port(0).send(packet);
        true
    }

    /// Returns whether `response` answers the probe. Its ids must fit too: all senders count
    /// their transactions alike, so a response that has strayed would pass by that number alone.
    pub(super) fn take_probe_response(&mut self, cx: &mut Context, response: &Packet) -> bool {
        let Body::Response { status, tid, .. } = response.body else {
            return false;
        };
        let answered = self.awaited_probe.take_if(|(_, done)| {
            (done.source, done.dest) == (response.source, response.dest)
                && matches!(done.body, Body::Response { tid: awaited, .. } if awaited == tid)
        });
        if let Some((probe, _)) = answered {
            cx.sight(probe, Sighting::Answered(status));
        }
        answered.is_some()
    }
}
