// SPDX-License-Identifier: GPL-2.0

//! A driver's hold on some of the bytes of a transfer.

use kernel::{
    io::SysMem,
    sync::atomic::Release, //
};
use srio_support::{
    prelude::*,
    raw_device, //
};

use super::{
    channels::{
        Channels,
        Index, //
    },
    descriptor::{
        Cursor,
        Descriptor,
        Method,
        Segment, //
    }, //
};
use crate::bindings::{
    self,
    srio_sg_copy, //
};

/// How large a part may be. A limit of 0 counts as 1.
#[derive(Clone, Copy)]
pub struct Limits {
    /// The most bytes.
    pub bytes: usize,
    /// The most segments.
    pub segments: usize,
}

/// Consecutive bytes of a transfer. The client's memory stays mapped while any part exists.
///
/// Dropping a transfer's last part calls the client, which may sleep and may queue more. So it must
/// happen in process context, with no spinlock held, and after the hardware has let go.
///
/// # Invariants
///
/// The scatter list of `descriptor` has `size` bytes from `cursor`, and `size` is not 0. They are
/// the bytes from `offset` in the transfer, and no other part has them. They count as held.
pub struct Part {
    channels: Arc<Channels>,
    channel: Index,
    descriptor: Arc<Descriptor>,
    cursor: Cursor,
    offset: usize,
    size: usize,
}

// SAFETY: The cursor points into the list of the descriptor, which any thread may read.
unsafe impl Send for Part {}

impl Channels {
    /// Takes the whole of a channel's oldest issued transfer.
    pub fn take(self: &Arc<Self>, channel: usize) -> Option<Part> {
        let (channel, descriptor) = self.pop(channel)?;
        Some(Part {
            channels: self.clone(),
            channel,
            cursor: Cursor {
                entry: descriptor.request.list,
                offset: 0,
            },
            offset: 0,
            size: descriptor.size,
            descriptor,
        })
    }
}

impl Drop for Part {
    fn drop(&mut self) {
        if self.descriptor.held.fetch_sub(self.size, Release) == self.size {
            self.channels.complete(self.channel);
        }
    }
}

impl Part {
    /// Returns the id of the other device, which fits the port's transport size.
    #[inline]
    pub fn id(&self) -> u16 {
        self.descriptor.request.id
    }

    /// Returns the RapidIO address of the first byte.
    #[inline]
    pub fn address(&self) -> u64 {
        self.descriptor.request.address + self.offset as u64
    }

    /// Returns the number of bytes, which is not 0.
    #[inline]
    pub fn size(&self) -> usize {
        self.size
    }

    /// Returns whether this is all of its transfer.
    #[inline]
    pub fn is_whole(&self) -> bool {
        self.size == self.descriptor.size
    }

    /// Returns whether this begins its transfer.
    #[inline]
    pub fn is_first(&self) -> bool {
        self.offset == 0
    }

    /// Returns whether this ends its transfer.
    #[inline]
    pub fn is_last(&self) -> bool {
        self.bytes_after() == 0
    }

    /// Returns how many bytes of its transfer follow it.
    #[inline]
    pub fn bytes_after(&self) -> usize {
        self.descriptor.size - self.offset - self.size
    }

    /// Returns the packets to use.
    #[inline]
    pub fn method(&self) -> Method {
        self.descriptor.request.method
    }

    /// Returns whether the client wants to hear of the transfer's end without waiting for others.
    #[inline]
    pub fn wants_interrupt(&self) -> bool {
        self.descriptor.request.flags & bindings::dma_ctrl_flags_DMA_PREP_INTERRUPT != 0
    }

    /// Returns whether the transfer can still succeed.
    #[inline]
    pub fn is_wanted(&self) -> bool {
        self.descriptor.cause.load(Relaxed) == 0
            && self.descriptor.epoch.load(Relaxed) == self.channels.epoch(self.channel)
    }

    /// Iterates over the segments, each with the place in the list at which it ends.
    #[inline]
    fn walk(&self) -> impl Iterator<Item = (Segment, Cursor)> + '_ {
        let (mut cursor, mut left) = (self.cursor, self.size);
        core::iter::from_fn(move || {
            // SAFETY: By the invariant the list has `left` more bytes, and `self` is borrowed.
            let segment = (left != 0).then(|| unsafe { cursor.advance(left) })?;
            left -= segment.size;
            Some((segment, cursor))
        })
    }

    /// Iterates over the client's memory.
    #[inline]
    pub fn segments(&self) -> impl Iterator<Item = Segment> + '_ {
        self.walk().map(|(segment, _)| segment)
    }

    /// Removes and returns as much of the front as `limits` allow, unless they allow all of it.
    pub fn split_front(&mut self, limits: Limits) -> Option<Self> {
        let most = limits.bytes.max(1).min(self.size);
        let (mut cursor, mut size) = (self.cursor, 0);
        for _ in 0..limits.segments.max(1) {
            // SAFETY: By the invariant the list has `most` bytes, of which `size` are behind.
            size += unsafe { cursor.advance(most - size) }.size;
            if size == most {
                break;
            }
        }
        if size == self.size {
            return None;
        }

        // INVARIANT: The bytes are divided, and each side has some.
        let front = Self {
            channels: self.channels.clone(),
            channel: self.channel,
            descriptor: self.descriptor.clone(),
            cursor: core::mem::replace(&mut self.cursor, cursor),
            offset: self.offset,
            size,
        };
        self.offset += size;
        self.size -= size;
        Some(front)
    }

    /// Returns whether the memory has pages, through which the CPU can stand in for the device.
    pub fn cpu_can_copy(&self) -> bool {
        // SAFETY: The entries are valid, and mapped.
        self.walk()
            .all(|(_, end)| unsafe { bindings::srio_sg_has_pages(end.entry) })
    }

    /// Copies the client's bytes to `buffer`, which must have this part's size.
    ///
    /// Fails with `EOPNOTSUPP` unless [`Part::cpu_can_copy`].
    pub fn copy_to(&self, buffer: &mut [u8]) -> Result {
        // SAFETY: `buffer` is writable.
        unsafe { self.copy(buffer.as_mut_ptr(), buffer.len(), true) }
    }

    /// Copies `buffer`, which must have this part's size, to the memory of a client who reads.
    ///
    /// Fails with `EOPNOTSUPP` unless [`Part::cpu_can_copy`].
    pub fn copy_from(&self, buffer: &[u8]) -> Result {
        // SAFETY: `buffer` is readable.
        unsafe { self.copy(buffer.as_ptr().cast_mut(), buffer.len(), false) }
    }

    /// The same, from memory that a device shares.
    pub fn copy_from_shared(&self, buffer: SysMem<'_, [u8]>) -> Result {
        let buffer = buffer.as_ptr();
        // SAFETY: A `SysMem` is readable.
        unsafe { self.copy(buffer.cast(), buffer.len(), false) }
    }

    /// # Safety
    ///
    /// `buffer` must be valid for `size` bytes, and writable if `to_buffer`.
    unsafe fn copy(&self, buffer: *mut u8, size: usize, to_buffer: bool) -> Result {
        // Only a client who reads has lent its memory for writing.
        if size != self.size || !(to_buffer || self.method() == Method::Read) {
            return Err(EINVAL);
        }
        let (device, mut at) = (raw_device(&self.channels.mport.parent), buffer);
        for (Segment { size, .. }, Cursor { entry, offset: end }) in self.walk() {
            // SAFETY: The entry is mapped for that device. The segments add up to the buffer.
            if !unsafe { srio_sg_copy(device, entry, end - size, at.cast(), size, to_buffer) } {
                return Err(EOPNOTSUPP);
            }
            at = at.wrapping_add(size);
        }
        Ok(())
    }

    /// Records that these bytes have been moved.
    #[inline]
    pub fn done(self) {
        self.descriptor.residue.fetch_sub(self.size, Relaxed);
    }

    /// Records that the transfer has failed, so that its other parts are no longer wanted.
    #[inline]
    pub fn fail(&self) {
        self.fail_with(EIO);
    }

    /// The same, with a cause. The first one counts.
    pub fn fail_with(&self, cause: Error) {
        self.descriptor.fail(cause);
    }

    /// Returns whether anybody will be told that cause. A client only learns of a failure.
    pub fn tells_cause(&self) -> bool {
        self.descriptor.request.waiter.is_some()
    }

    /// Fails the transfer because the hardware cannot be stopped, and returns whether the part may
    /// be dropped all the same. If not, keep it until the hardware has let go, or leak it: the
    /// transfer stays pending, and so does whoever releases its channel.
    ///
    /// It may if the memory is a user's pages. These are never used again, and no client is called.
    #[must_use]
    pub fn abandon(&self) -> bool {
        self.fail();
        let (device, list) = (
            raw_device(&self.channels.mport.parent),
            self.descriptor.request.list,
        );
        let is_own = self.descriptor.request.waiter.is_some();
        let is_leaked = self.descriptor.abandoned.load(Relaxed)
            // SAFETY: The list is valid up to its end mark, and mapped for that device.
            || unsafe { bindings::srio_sg_leak(device, list, is_own) };
        if is_leaked {
            self.descriptor.abandoned.store(true, Relaxed);
        }
        is_leaked
    }
}
