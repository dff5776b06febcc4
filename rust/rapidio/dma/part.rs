// SPDX-License-Identifier: GPL-2.0

//! A driver's hold on some of the bytes of a transfer.

use kernel::{
    prelude::*,
    sync::{
        atomic::Relaxed,
        Arc, //
    }, //
};

use super::{
    descriptor::{
        Cursor,
        Descriptor, //
    },
    Method,
    Segment, //
};
use crate::bindings;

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
/// the bytes from `offset` in the transfer, and no other part has them.
pub struct Part {
    descriptor: Arc<Descriptor>,
    cursor: Cursor,
    offset: usize,
    size: usize,
}

// SAFETY: The cursor points into the list of the descriptor, which any thread may read.
unsafe impl Send for Part {}

impl Part {
    pub(super) fn whole(descriptor: Arc<Descriptor>) -> Self {
        Self {
            cursor: Cursor {
                entry: descriptor.request.list,
                offset: 0,
            },
            offset: 0,
            size: descriptor.size,
            descriptor,
        }
    }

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

    /// Returns whether this ends its transfer.
    #[inline]
    pub fn is_last(&self) -> bool {
        self.offset + self.size == self.descriptor.size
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
        !self.descriptor.failed.load(Relaxed) && !self.descriptor.is_aborted()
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
            descriptor: self.descriptor.clone(),
            cursor: core::mem::replace(&mut self.cursor, cursor),
            offset: self.offset,
            size,
        };
        self.offset += size;
        self.size -= size;
        Some(front)
    }

    /// Returns whether the CPU sees the memory as the device does: coherent, and not bounced.
    pub fn cpu_can_copy(&self) -> bool {
        let device = self.descriptor.device();
        // SAFETY: The entries are valid, and mapped for that device.
        self.walk()
            .all(|(_, end)| unsafe { bindings::srio_sg_is_direct(device, end.entry) })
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
        if self.method() != Method::Read {
            return Err(EINVAL);
        }
        // SAFETY: `buffer` is readable, and a client who reads has lent its memory for writing.
        unsafe { self.copy(buffer.as_ptr().cast_mut(), buffer.len(), false) }
    }

    /// # Safety
    ///
    /// `buffer` must be valid for `size` bytes, and the side that is copied to must be writable.
    unsafe fn copy(&self, buffer: *mut u8, size: usize, to_buffer: bool) -> Result {
        if size != self.size {
            return Err(EINVAL);
        }
        if !self.cpu_can_copy() {
            return Err(EOPNOTSUPP);
        }
        let mut at = buffer;
        for (Segment { size, .. }, end) in self.walk() {
            let skip = (end.offset - size) as bindings::off_t;
            // SAFETY: The entry is valid and has pages. The segments add up to the buffer's size.
            if unsafe { bindings::sg_copy_buffer(end.entry, 1, at.cast(), size, skip, to_buffer) }
                != size
            {
                return Err(EFAULT);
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
        self.descriptor.failed.store(true, Relaxed);
    }

    /// Fails the transfer without a callback, because the hardware cannot be stopped and the
    /// client would free the memory.
    ///
    /// A client that frees it all the same, as when its file is closed, frees only references: the
    /// pages are never used again.
    pub fn abandon(&self) {
        self.fail();
        if self.descriptor.abandoned.xchg(true, Relaxed) {
            return;
        }
        let request = &self.descriptor.request;
        let mut entry = request.list;
        // An IOMMU may have merged entries, so the pages go on past the mapped ones.
        while !entry.is_null() {
            // SAFETY: The list is valid up to its end mark, and its memory is still the client's.
            unsafe {
                bindings::srio_sg_leak(entry);
                entry = bindings::sg_next(entry);
            }
        }
    }
}
