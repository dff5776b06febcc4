// SPDX-License-Identifier: GPL-2.0

//! Numbered port-writes at a set spacing, for measuring what a host keeps.

use super::shared::{BURST, Burst, Core};
use crate::Context;

/// Enough queued to keep the wire busy.
const BACKLOG: usize = 16;

impl Core {
    pub fn start_burst(&mut self, cx: &mut Context, burst: Burst) {
        self.bursts.push_back(burst);
        self.run_bursts(cx);
    }

    pub(super) fn run_bursts(&mut self, cx: &mut Context) {
        for _ in 0..self.bursts.len() {
            let Some(mut burst) = self.bursts.pop_front() else {
                return;
            };
            self.send_due(cx, &mut burst);
            let port = cx.port(burst.egress);
            if burst.sent == burst.count && (port.backlog() == 0 || !port.is_up()) {
                cx.finish(burst.ticket, Ok(String::new()));
            } else {
                self.bursts.push_back(burst);
            }
        }
    }

    fn send_due(&mut self, cx: &mut Context, burst: &mut Burst) {
        while burst.sent < burst.count && burst.due <= cx.now() {
            let port = cx.port(burst.egress);
            if port.is_up() && port.backlog() >= BACKLOG {
                return;
            }
            let tag = burst.tag.unwrap_or(cx.standard().component_tag);
            let payload = [tag, 0, burst.port.into(), burst.sent];
            let packet = self.port_write(cx.large_ids(), burst.dest, payload);
            self.emit(cx, Some(burst.egress), packet);
            burst.sent += 1;
            burst.due = burst.due.saturating_add(burst.spacing);
            if burst.due > cx.now() && burst.sent < burst.count {
                cx.after(burst.due - cx.now(), BURST);
            }
        }
    }
}
