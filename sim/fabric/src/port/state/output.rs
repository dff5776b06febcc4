// SPDX-License-Identifier: GPL-2.0

//! The packets that have yet to be acknowledged.

use std::collections::VecDeque;

use super::recovery::Recovery;
use crate::{Frame, Time};

pub struct Entry {
    pub frame: Frame,
    /// The switches that it has crossed.
    pub crossed: u16,
    pub tag: Option<u64>,
    pub queued_at: Time,
    pub sent_at: Time,
}

#[derive(Default)]
pub struct Output {
    /// Packets still to be sent, by priority.
    pub queues: [VecDeque<Entry>; 4],
    /// Packets sent and not yet acknowledged, the oldest first.
    pub window: VecDeque<Entry>,
    /// The ackID of the oldest packet in the window, or else of the next one sent.
    pub outstanding: u8,
    pub recovery: Recovery,
    pub draining: bool,
    pub time_to_live: Option<Time>,
}

impl Output {
    /// Takes back every unacknowledged packet, to send it again.
    pub fn rewind(&mut self) {
        while let Some(entry) = self.window.pop_back() {
            self.queues[usize::from(entry.frame.priority())].push_front(entry);
        }
    }
}
