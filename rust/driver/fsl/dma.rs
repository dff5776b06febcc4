// SPDX-License-Identifier: GPL-2.0

//! Transfers by a channel of the SoC's DMA controller, in basic chaining mode.
//!
//! The channel copies between memory and an outbound window of its own. Bypassing the windows would
//! limit ids to 8 bits, and not every part can do it.
//!
//! Each part has a slot of descriptors, and is appended by clearing the end mark of the slot before.
//! If the channel had already fetched that mark it stops there, and is started again.

mod channel;

pub(super) use channel::Channel;

use kernel::{
    device::{
        Bound,
        Device, //
    },
    prelude::*,
    sizes::{
        SZ_4M,
        SZ_512K, //
    },
    sync::{
        barrier::{
            dma_mb,
            Write, //
        },
        Arc, //
    }, //
};
use rapidio::dma::{
    Limits,
    Method,
    Part,
    Segment, //
};
use srio_support::dma::Buffer;

use super::{
    atmu::{
        Atmu,
        Purpose,
        Reserved,
        Target, //
    },
    direct::Direct,
    regs::{
        self,
        split, //
    }, //
};
use crate::{
    deadline::wait_for_stop,
    statistics::{
        Counter,
        Statistics, //
    },
    transfer::{
        self,
        Progress,
        QUEUE_DEPTH, //
    }, //
};

/// The remote addresses that the window covers at a time. It is twice as large, for its two halves.
const REACH: usize = SZ_4M;

/// Large enough to make an interrupt's cost small, and small enough not to keep others waiting.
const PART_BYTES: usize = SZ_512K;

/// The most data in a packet.
const PACKET: usize = 256;

const DESCRIPTOR_SIZE: usize = 32;
const SLOT_DESCRIPTORS: usize = 128;
const SLOT_SIZE: usize = SLOT_DESCRIPTORS * DESCRIPTOR_SIZE;

/// The offset in a descriptor of the low word of its link, and the flags there.
const LINK: usize = 20;
const END_OF_CHAIN: u32 = 1 << 0;
/// Asks for an interrupt after the descriptor to which the link leads.
const INTERRUPT: u32 = 1 << 3;

/// The transaction type, in the attributes of a source or a destination.
const TYPE_SHIFT: u32 = 16;

/// The descriptors of one part.
#[derive(Clone, Copy, Default)]
struct Slot {
    /// The link that leads to the first.
    entry: u64,
    /// The offset of the last in the buffer.
    tail: usize,
}

pub(super) struct Engine {
    channel: Arc<Channel>,
    window: Reserved,
    direct: Arc<Direct>,
    descriptors: Buffer,
    slots: [Slot; QUEUE_DEPTH],
    /// The slot of the oldest part, and the number of slots in use.
    oldest: usize,
    queued: usize,
    /// The result of a part that the CPU has moved. No other is queued then.
    moved: Option<Result>,
    /// The channel was still busy when it was last told to stop.
    stuck: bool,
    statistics: Arc<Statistics>,
}

impl Engine {
    /// Fails with `ENOSPC` if there is no window for it.
    pub(super) fn new(
        dev: &Device<Bound>,
        channel: &Arc<Channel>,
        atmu: &Arc<Atmu>,
        direct: &Arc<Direct>,
        statistics: &Arc<Statistics>,
    ) -> Result<Self> {
        Ok(Self {
            window: atmu.reserve(2 * REACH, Purpose::Dma)?,
            descriptors: Buffer::new(dev, QUEUE_DEPTH * SLOT_SIZE)?,
            slots: Default::default(),
            oldest: 0,
            queued: 0,
            moved: None,
            // The kernel before a kexec may have left it running.
            stuck: !wait_for_stop(|| channel.stop()),
            channel: channel.clone(),
            direct: direct.clone(),
            statistics: statistics.clone(),
        })
    }

    /// Returns the slot of the part that is `age` places behind the oldest.
    fn slot(&mut self, age: usize) -> &mut Slot {
        &mut self.slots[(self.oldest + age) % QUEUE_DEPTH]
    }

    fn address(&self, offset: usize) -> u64 {
        self.descriptors.bus_address() + offset as u64
    }

    /// Writes the descriptors of `part` to the next free slot, as a chain of their own.
    fn describe(&mut self, part: &Part) -> Result<Slot> {
        let first = (self.oldest + self.queued) % QUEUE_DEPTH * SLOT_SIZE;
        let (method, start) = (part.method(), part.address() as usize % REACH);
        let end = start + part.size();
        let acknowledged_from = match method {
            Method::Read | Method::Write => end,
            Method::WriteAcknowledged => start,
            Method::WriteLastAcknowledged => start.max((end - 1) / PACKET * PACKET),
        };

        let (mut at, mut remote) = (first, start);
        for segment in part.segments() {
            let plain = segment.size.min(acknowledged_from.saturating_sub(remote));
            if plain != 0 {
                let head = Segment {
                    size: plain,
                    ..segment
                };
                at = self.write_descriptor(at, method, head, remote)?;
            }
            if plain != segment.size {
                let rest = Segment {
                    bus_address: segment.bus_address.wrapping_add(plain as u64),
                    size: segment.size - plain,
                };
                at = self.write_descriptor(at, method, rest, REACH + remote + plain)?;
            }
            remote += segment.size;
        }

        let tail = at - DESCRIPTOR_SIZE;
        self.write_link(tail, self.address(first) | u64::from(END_OF_CHAIN))?;
        let mut entry = self.address(first);
        // The end of a transfer may pass in silence. Any other part makes room for the next.
        if part.wants_interrupt() || !part.is_last() {
            if tail == first {
                entry |= u64::from(INTERRUPT);
            } else {
                self.write_link(
                    tail - DESCRIPTOR_SIZE,
                    self.address(tail) | u64::from(INTERRUPT),
                )?;
            }
        }
        Ok(Slot { entry, tail })
    }

    /// Describes a copy between `memory` and `offset` in the window, and links it to the descriptor
    /// after `at`, whose offset it returns.
    #[inline]
    fn write_descriptor(
        &mut self,
        at: usize,
        method: Method,
        memory: Segment,
        offset: usize,
    ) -> Result<usize> {
        let side = |address, kind: u32| {
            let (high, low) = split(address);
            (kind << TYPE_SHIFT | high, low)
        };
        let local = side(memory.bus_address, regs::SNOOP);
        let remote = side(self.window.local() + offset as u64, regs::NO_SNOOP);
        let (from, to) = match method {
            Method::Read => (remote, local),
            _ => (local, remote),
        };
        let next = at + DESCRIPTOR_SIZE;
        let link = split(self.address(next));
        let words = [
            from.0,
            from.1,
            to.0,
            to.1,
            link.0,
            link.1,
            memory.size as u32,
        ];
        self.descriptors.write_words(at, words).map(|()| next)
    }

    /// Changes a link in one store. The buffer is aligned to its size, so the high bits stay.
    fn write_link(&mut self, descriptor: usize, link: u64) -> Result {
        self.descriptors
            .write_words(descriptor + LINK, [link as u32])
    }

    fn forget_oldest(&mut self) -> Progress {
        self.oldest = (self.oldest + 1) % QUEUE_DEPTH;
        self.queued = self.queued.saturating_sub(1);
        Progress::Ended(Ok(()))
    }
}

impl transfer::Engine for Engine {
    fn limits(&self, address: u64) -> Limits {
        Limits {
            bytes: PART_BYTES.min(REACH - address as usize % REACH),
            // One may be cut in two, where the acknowledged packets begin.
            segments: SLOT_DESCRIPTORS - 1,
        }
    }

    fn start(&mut self, part: &Part) -> Result<bool> {
        if self.stuck && !self.stop() {
            return Err(EIO);
        }
        if self.moved.is_some() || self.queued == QUEUE_DEPTH {
            return Ok(false);
        }
        let target = Target::memory(part.id(), part.address() & !(REACH as u64 - 1));

        if self.queued != 0 {
            if !self.window.leads_to(target) {
                return Ok(false);
            }
            let slot = self.describe(part)?;
            // The channel may follow the link at once.
            dma_mb(Write);
            let previous = self.slot(self.queued - 1).tail;
            self.write_link(previous, slot.entry)?;
            *self.slot(self.queued) = slot;
        } else if Direct::suits(part) {
            self.statistics.count(Counter::TransfersByCpu);
            self.moved = Some(self.direct.transfer(part));
            return Ok(true);
        } else {
            let slot = self.describe(part)?;
            self.window.aim(target);
            self.channel.start(slot.entry);
            *self.slot(0) = slot;
        }
        self.queued += 1;
        Ok(true)
    }

    fn poll(&mut self, _: &Part) -> Progress {
        if let Some(result) = self.moved.take() {
            return Progress::Ended(result);
        }
        let status = self.channel.status();
        let offset = status.descriptor.wrapping_sub(self.address(0) as u32) as usize;
        let age = (offset / SLOT_SIZE).wrapping_sub(self.oldest) % QUEUE_DEPTH;
        let at_tail = offset / DESCRIPTOR_SIZE == self.slot(0).tail / DESCRIPTOR_SIZE;

        let symptom = if offset >= QUEUE_DEPTH * SLOT_SIZE || age >= self.queued {
            "is outside its chain"
        } else if age != 0 {
            return self.forget_oldest();
        } else if status.failed {
            return Progress::Ended(Err(EIO));
        } else if status.busy {
            return Progress::Running;
        } else if at_tail {
            if self.queued > 1 {
                let next = self.slot(1).entry;
                self.channel.start(next);
            }
            return self.forget_oldest();
        } else {
            "has stopped for no reason"
        };
        self.statistics
            .hardware_fault("DMA channel", symptom, status.descriptor);
        Progress::Ended(Err(EIO))
    }

    fn stop(&mut self) -> bool {
        (self.queued, self.moved) = (0, None);
        self.stuck = !self.channel.stop();
        !self.stuck
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        if !wait_for_stop(|| self.channel.stop()) {
            self.descriptors.abandon();
        }
    }
}
