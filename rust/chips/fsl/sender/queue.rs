// SPDX-License-Identifier: GPL-2.0

//! The messages that a unit has descriptors for.

use core::ops::Range;

use srio_common::Form;
use srio_hal::prelude::*;

/// The most messages.
pub(super) const DEPTH: usize = 256;
/// Twice as many as are ever used, so that equal pointers always mean empty.
pub(super) const DESCRIPTORS: usize = 2 * DEPTH;

const SEGMENT: u16 = 256;

#[derive(Clone, Copy)]
pub(crate) struct Message {
    pub(crate) frame: u16,
    /// A power of two.
    pub(crate) size: u16,
    pub(crate) address: u64,
}

impl Message {
    /// Each unit has a letter of its own.
    pub(super) fn form(self, unit: usize) -> Form {
        Form {
            segments: self.size.div_ceil(SEGMENT) as u8,
            second_letter: unit != 0,
        }
    }
}

/// Its columns have a fixed size, so they need no bounds checks, and a run of frames is a slice.
#[derive(Zeroable)]
pub(super) struct Queue {
    /// The places of the oldest and of the next. They wrap.
    oldest: usize,
    end: usize,
    frames: [u16; DEPTH],
    sizes: [u16; DEPTH],
    addresses: [u64; DEPTH],
}

impl Queue {
    pub(super) fn new() -> Result<KBox<Self>> {
        KBox::init(pin_init::init_zeroed(), GFP_KERNEL)
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        self.end.wrapping_sub(self.oldest)
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.end == self.oldest
    }

    #[inline]
    pub(super) fn room(&self) -> usize {
        DEPTH.wrapping_sub(self.len())
    }

    /// Returns the descriptors of the oldest message and of the next.
    #[inline]
    pub(super) fn descriptors(&self) -> Range<usize> {
        self.oldest % DESCRIPTORS..self.end % DESCRIPTORS
    }

    /// Forgets all, and begins again at the first descriptor.
    pub(super) fn clear(&mut self) {
        (self.oldest, self.end) = (0, 0);
    }

    /// Adds a message, for which there is room.
    #[inline]
    pub(super) fn push(&mut self, message: Message) {
        let place = self.end % DEPTH;
        (self.frames[place], self.sizes[place]) = (message.frame, message.size);
        (self.addresses[place], self.end) = (message.address, self.end.wrapping_add(1));
    }

    /// Returns the message that has `older` ones before it.
    pub(super) fn get(&self, older: usize) -> Option<Message> {
        let place = self.oldest.wrapping_add(older) % DEPTH;
        (older < self.len()).then(|| Message {
            frame: self.frames[place],
            size: self.sizes[place],
            address: self.addresses[place],
        })
    }

    pub(super) fn pop(&mut self) -> Option<Message> {
        self.get(0)
            .inspect(|_| self.oldest = self.oldest.wrapping_add(1))
    }

    pub(super) fn pop_back(&mut self) -> Option<Message> {
        self.get(self.len().wrapping_sub(1))
            .inspect(|_| self.end = self.end.wrapping_sub(1))
    }

    /// Removes some of the oldest `most`, and returns their frames. That is at least one, if it can be.
    #[inline]
    pub(super) fn pop_run(&mut self, most: usize) -> &[u16] {
        let rest = &self.frames[self.oldest % DEPTH..];
        let run = &rest[..most.min(self.len()).min(rest.len())];
        self.oldest = self.oldest.wrapping_add(run.len());
        run
    }
}
