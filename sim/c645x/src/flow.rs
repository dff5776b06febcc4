// SPDX-License-Identifier: GPL-2.0

//! The flow table, which counts Xoffs and Xons. No register shows the counts.

use sim_fabric::{Context, Packet, Time};

use crate::C645x;
use crate::control::Route;

/// The entry for every id that no other entry names.
const OTHERS: usize = 15;

pub struct Flows {
    /// The id size and the id of each entry.
    pub ids: [u32; 16],
    xoffs: [u8; 16],
    reopens_at: [Time; 16],
}

impl Default for Flows {
    fn default() -> Self {
        Self {
            ids: [0x1_0000; 16],
            xoffs: [0; 16],
            reopens_at: [0; 16],
        }
    }
}

impl Flows {
    fn entry(&self, large_ids: bool, id: u16) -> usize {
        let mask = if large_ids { 0x3_ffff } else { 0x3_00ff };
        let wanted = u32::from(large_ids) << 16 | u32::from(id);
        self.ids[..OTHERS]
            .iter()
            .position(|entry| entry & mask == wanted)
            .unwrap_or(OTHERS)
    }

    fn stopped(&self) -> impl Iterator<Item = usize> {
        (0..16).filter(|&entry| self.xoffs[entry] != 0)
    }

    /// Reopens the flows whose Xon is overdue, and returns how many there were.
    pub fn expire(&mut self, now: Time) -> u64 {
        let overdue: Vec<_> = self
            .stopped()
            .filter(|&entry| self.reopens_at[entry] <= now)
            .collect();
        overdue.iter().for_each(|&entry| self.xoffs[entry] = 0);
        overdue.len() as u64
    }

    pub fn deadlines(&self) -> Vec<Time> {
        self.stopped().map(|entry| self.reopens_at[entry]).collect()
    }
}

impl C645x {
    pub(crate) fn take_flow_control(&mut self, cx: &mut Context, packet: &Packet, xon: bool) {
        let entry = self.flows.entry(packet.large_ids, packet.source);
        if xon {
            self.counters.xons_received += 1;
            self.flows.xoffs[entry] = self.flows.xoffs[entry].saturating_sub(1);
        } else {
            self.counters.xoffs_received += 1;
            self.flows.xoffs[entry] =
                (self.flows.xoffs[entry] + 1).min(if entry == OTHERS { 31 } else { 7 });
            self.flows.reopens_at[entry] = self.after_timeouts(cx, self.options.xoff_timeouts);
        }
    }

    /// Whether a source that obeys the flows in `mask` must not start a request.
    pub(crate) fn is_stopped(&self, mask: u32, route: Route) -> bool {
        let own = self.flows.entry(route.large_ids, route.dest);
        let matters = |entry| !self.options.xoff_per_destination || entry == own;
        self.flows
            .stopped()
            .any(|entry| mask >> entry & 1 != 0 && matters(entry))
    }
}
