// SPDX-License-Identifier: GPL-2.0

//! The newest records, addressed by sequence number.

use srio_hal::prelude::*;
use srio_uapi::{
    Event,
    Words, //
};

pub(super) struct Ring {
    slots: KVVec<Event>,
    /// The slot of the next record. Kept apart from `next_seq` to avoid a 64-bit division.
    head: usize,
    next_seq: u64,
}

impl Ring {
    pub(super) fn new(capacity: usize) -> Result<Self> {
        Ok(Self {
            slots: KVVec::from_elem(Event::default(), capacity, GFP_KERNEL)?,
            head: 0,
            next_seq: 0,
        })
    }

    pub(super) fn next_seq(&self) -> u64 {
        self.next_seq
    }

    pub(super) fn oldest_seq(&self) -> u64 {
        self.next_seq.saturating_sub(self.slots.len() as u64)
    }

    /// Stores a record under the next sequence number, over the oldest record.
    #[inline]
    pub(super) fn push(&mut self, time_ns: u64, kind: u32, flags: u32, words: &Words) {
        // Field by field, or the words would be copied twice.
        if let Some(slot) = self.slots.get_mut(self.head) {
            (slot.seq, slot.time_ns) = (self.next_seq, time_ns);
            (slot.kind, slot.flags) = (kind, flags);
            slot.words = *words;
        }
        self.next_seq = self.next_seq.wrapping_add(1);
        self.head = self.head.wrapping_add(1);
        if self.head == self.slots.len() {
            self.head = 0;
        }
    }

    /// Returns the oldest stored record whose number is at least `seq`.
    pub(super) fn first_from(&self, seq: u64) -> Option<&Event> {
        let age = self.next_seq.checked_sub(seq.max(self.oldest_seq()))?;
        let (newer, older) = self.slots.split_at_checked(self.head)?;
        let newest_first = Iterator::chain(older.iter(), newer);
        newest_first.rev().nth((age as usize).checked_sub(1)?)
    }
}
