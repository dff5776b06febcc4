// SPDX-License-Identifier: GPL-2.0

//! The messages that a unit has descriptors for.

use srio_common::{
    Form,
    Peer, //
};
use srio_hal::prelude::*;

use super::pace::Pace;
use crate::regs::{
    self,
    Buffer, //
};

/// The most messages.
pub(super) const DEPTH: usize = 256;
/// Twice as many as are ever used, so that equal pointers always mean empty.
pub(super) const DESCRIPTORS: usize = 2 * DEPTH;

const SEGMENT: u16 = 256;

type Descriptor = [u32; 8];
const DESCRIPTOR_SIZE: usize = size_of::<Descriptor>();
// Its words. The others stay zero.
const SOURCE_HIGH: usize = 0;
const SOURCE: usize = 1;
const DESTINATION: usize = 2;
const ATTRIBUTES: usize = 3;
const SIZE: usize = 6;

const SNOOP_SOURCE: u32 = 1 << 2;
const INTERRUPT_AT_END: u32 = 1 << 29;
const PORT_SHIFT: u32 = 20;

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

pub(super) struct Queue {
    pub(super) ring: Buffer,
    pub(super) pace: Pace,
    /// The words that name the mailbox and the peer, and the port.
    destination: u32,
    attributes: u32,
    /// The places of the oldest and of the next. They wrap.
    oldest: usize,
    end: usize,
    /// Of a fixed size, so it needs no bounds checks, and a run of frames is a slice.
    frames: KBox<[u16; DEPTH]>,
}

impl Queue {
    pub(super) fn new(dev: &Device<Bound>) -> Result<Self> {
        Ok(Self {
            ring: Buffer::new(dev, DESCRIPTORS * DESCRIPTOR_SIZE)?,
            pace: Pace::default(),
            destination: 0,
            attributes: 0,
            oldest: 0,
            end: 0,
            frames: KBox::init(pin_init::init_zeroed(), GFP_KERNEL)?,
        })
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

    /// Returns the low bits of the address of the next descriptor.
    #[inline]
    pub(super) fn enqueue_pointer(&self) -> u32 {
        self.ring.bus_address() as u32 | (self.end % DESCRIPTORS * DESCRIPTOR_SIZE) as u32
    }

    /// Returns how many messages come before the descriptor at `pointer`, if that makes sense.
    #[inline]
    pub(super) fn count_before(&self, pointer: u32) -> Option<usize> {
        let offset = pointer.wrapping_sub(self.ring.bus_address() as u32) as usize;
        let count = (offset / DESCRIPTOR_SIZE).wrapping_sub(self.oldest) % DESCRIPTORS;
        let is_descriptor = offset % DESCRIPTOR_SIZE == 0 && offset < DESCRIPTORS * DESCRIPTOR_SIZE;
        (is_descriptor && count <= self.len()).then_some(count)
    }

    /// Forgets all, and begins again at the first descriptor.
    pub(super) fn clear(&mut self) {
        (self.oldest, self.end) = (0, 0);
    }

    /// Says where the next messages go.
    pub(super) fn aim(&mut self, peer: Peer, mailbox: u8, pace: Pace) {
        self.destination = u32::from(peer.id) << 16 | u32::from(mailbox);
        self.attributes = u32::from(peer.port) << PORT_SHIFT;
        self.pace = pace;
    }

    /// Describes `messages`, for which there is room.
    #[inline(always)]
    pub(super) fn append(&mut self, messages: impl IntoIterator<Item = Message>) -> Result {
        let descriptors = self.ring.table::<Descriptor, DESCRIPTORS>()?;
        for message in messages {
            let (end, (high, low)) = (self.end, regs::split(message.address));
            descriptors.set_word::<SOURCE_HIGH>(end, high.to_be());
            descriptors.set_word::<SOURCE>(end, (low | SNOOP_SOURCE).to_be());
            descriptors.set_word::<DESTINATION>(end, self.destination.to_be());
            descriptors.set_word::<ATTRIBUTES>(end, self.attributes.to_be());
            descriptors.set_word::<SIZE>(end, u32::from(message.size).to_be());
            if self.pace.asks() {
                descriptors
                    .set_word::<ATTRIBUTES>(end, (self.attributes | INTERRUPT_AT_END).to_be());
                self.pace.begin_batch();
            }
            self.pace.count(message.size);
            self.frames[end % DEPTH] = message.frame;
            self.end = end.wrapping_add(1);
        }
        Ok(())
    }

    /// The same, in a function of its own so that the loop has all the registers.
    #[inline(never)]
    pub(super) fn append_many(&mut self, messages: impl Iterator<Item = Message>) -> Result {
        self.append(messages)
    }

    /// Has the newest message, which the unit has not been shown yet, ask for an interrupt.
    #[inline]
    pub(super) fn interrupt_at_end(&mut self) -> Result {
        let descriptors = self.ring.table::<Descriptor, DESCRIPTORS>()?;
        let attributes = self.attributes | INTERRUPT_AT_END;
        descriptors.set_word::<ATTRIBUTES>(self.end.wrapping_sub(1), attributes.to_be());
        Ok(())
    }

    /// Returns the message that has `older` ones before it. The unit only reads the descriptors, so
    /// they can serve as the driver's own record.
    pub(super) fn get(&self, older: usize) -> Option<Message> {
        let place = self.oldest.wrapping_add(older);
        let offset = place % DESCRIPTORS * DESCRIPTOR_SIZE;
        let words: Descriptor = self.ring.read_words(offset).ok()?;
        (older < self.len()).then(|| Message {
            frame: self.frames[place % DEPTH],
            size: words[SIZE] as u16,
            address: u64::from(words[SOURCE_HIGH]) << 32 | u64::from(words[SOURCE] & !SNOOP_SOURCE),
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
