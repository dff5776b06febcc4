// SPDX-License-Identifier: GPL-2.0

//! Chains of descriptors, each of which copies between a run of addresses and some segments.
//!
//! The channel's pointer may move on before a descriptor's responses are in. So each chain ends with
//! a fence, a descriptor that copies nothing of use: a pointer beyond that shows that it is done.

use kernel::sync::barrier::{
    dma_mb,
    Write, //
};
use rapidio::dma::Segment;
use srio_hal::prelude::*;

use super::channel::End;
use crate::regs::{
    split,
    Buffer, //
};

const DESCRIPTOR_SIZE: usize = 32;
const SLOT_DESCRIPTORS: usize = 128;
const SLOT_SIZE: usize = SLOT_DESCRIPTORS * DESCRIPTOR_SIZE;

/// The last descriptor is the fence.
pub(super) const SEGMENTS_MAX: usize = SLOT_DESCRIPTORS - 1;

/// The offset in a descriptor of the low word of its link, and the flags there.
const LINK: usize = 20;
const END_OF_CHAIN: u32 = 1 << 0;
/// Asks for an interrupt after the descriptor to which the link leads.
const INTERRUPT: u32 = 1 << 3;

/// The offset in a descriptor of a word that the channel ignores.
const RESERVED: usize = 28;

/// The contiguous side of a chain. It may not cross a multiple of 4 GiB.
#[derive(Clone, Copy)]
pub(super) enum Run {
    From(End),
    To(End),
}

#[derive(Clone, Copy, Default)]
pub(super) struct Chain {
    /// The link that leads to its first descriptor.
    pub(super) entry: u64,
    /// The offset of its fence in the buffer.
    tail: usize,
}

/// Slots with room for one chain each.
pub(super) struct Chains(Buffer);

impl Chains {
    pub(super) fn new(dev: &Device<Bound>, slots: usize) -> Result<Self> {
        Buffer::new(dev, slots * SLOT_SIZE).map(Self)
    }

    fn address(&self, offset: usize) -> u64 {
        self.0.bus_address() + offset as u64
    }

    /// Writes a chain of at most [`SEGMENTS_MAX`] to `slot`.
    pub(super) fn write(
        &mut self,
        slot: usize,
        run: Run,
        segments: impl Iterator<Item = Segment>,
    ) -> Result<Chain> {
        let (Run::From(mut next) | Run::To(mut next)) = run;
        let first = slot * SLOT_SIZE;
        let mut tail = first;
        for Segment { bus_address, size } in segments {
            let (from, to) = match run {
                Run::From(_) => (next, End::memory(bus_address)),
                Run::To(_) => (End::memory(bus_address), next),
            };
            self.write_descriptor(tail, from, to, size, self.address(tail + DESCRIPTOR_SIZE))?;
            tail += DESCRIPTOR_SIZE;
            next.address = next.address.wrapping_add(size as u32);
        }

        let entry = self.address(first);
        let nothing = End::memory(self.address(tail + RESERVED));
        let end = entry | u64::from(END_OF_CHAIN);
        self.write_descriptor(tail, nothing, nothing, size_of::<u32>(), end)?;
        Ok(Chain { entry, tail })
    }

    #[inline(always)]
    fn write_descriptor(
        &mut self,
        at: usize,
        from: End,
        to: End,
        size: usize,
        link: u64,
    ) -> Result {
        let (high, low) = split(link);
        let words = [
            from.attributes,
            from.address,
            to.attributes,
            to.address,
            high,
            low,
            size as u32,
        ];
        self.0.write_words(at, words)
    }

    /// Has the channel interrupt after `chain`, even if another follows.
    pub(super) fn interrupt_after(&mut self, chain: Chain) -> Result {
        let link = self.address(chain.tail) | u64::from(INTERRUPT);
        self.write_link(chain.tail.wrapping_sub(DESCRIPTOR_SIZE), link)
    }

    /// Appends `next` to `chain`, on which the channel may be working.
    pub(super) fn append(&mut self, chain: Chain, next: Chain) -> Result {
        // The channel may follow the link at once.
        dma_mb(Write);
        self.write_link(chain.tail, next.entry)
    }

    /// Changes a link in one store. The buffer is aligned to its size, so the high bits stay.
    fn write_link(&mut self, descriptor: usize, link: u64) -> Result {
        self.0.write_words(descriptor + LINK, [link as u32])
    }

    /// Returns the slot that a channel's `pointer` is in.
    pub(super) fn slot_of(&self, pointer: u32) -> Option<usize> {
        let offset = pointer.wrapping_sub(self.address(0) as u32) as usize;
        (offset < self.0.size()).then_some(offset / SLOT_SIZE)
    }

    pub(super) fn is_at_fence(&self, chain: Chain, pointer: u32) -> bool {
        pointer.wrapping_sub(self.address(chain.tail) as u32) < DESCRIPTOR_SIZE as u32
    }

    /// Keeps the descriptors for a channel that will not stop.
    pub(super) fn abandon(&mut self) {
        self.0.abandon();
    }
}
