// SPDX-License-Identifier: GPL-2.0

//! The flow table, which counts Xoffs and Xons. No register shows the counts.

use sim_fabric::{Packet, Time};

use crate::control::Route;
use crate::options::Options;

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

    pub fn take_xon(&mut self, packet: &Packet) {
        let entry = self.entry(packet.large_ids, packet.source);
        self.xoffs[entry] = self.xoffs[entry].saturating_sub(1);
    }

    pub fn take_xoff(&mut self, packet: &Packet, reopens_at: Time) {
        let entry = self.entry(packet.large_ids, packet.source);
        self.xoffs[entry] = (self.xoffs[entry] + 1).min(if entry == OTHERS { 31 } else { 7 });
        self.reopens_at[entry] = reopens_at;
    }

    /// Whether one of the flows in `mask` holds back a request on `route`.
    pub fn stops(&self, options: &Options, mask: u32, route: Route) -> bool {
        let own = self.entry(route.large_ids, route.dest);
        let matters = |entry| !options.xoff_per_destination || entry == own;
        self.stopped()
            .any(|entry| mask >> entry & 1 != 0 && matters(entry))
    }
}
