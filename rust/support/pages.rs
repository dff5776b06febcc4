// SPDX-License-Identifier: GPL-2.0

//! Memory that a program may have mapped, and so may change at any moment.
//!
//! Unlike coherent memory it belongs to no device, so a mapping can outlive the driver's binding.

use core::ptr::NonNull;

use kernel::{
    error::to_result,
    io::{
        Io,
        IoCopyable,
        IoSysMap,
        IoSysMapBackend, //
    },
    mm::virt::VmaNew,
    page::PAGE_SIZE, //
};
use zerocopy::{
    FromBytes,
    Immutable,
    IntoBytes, //
};

use crate::{
    bindings,
    prelude::*,
    table::Table, //
};

/// Contiguous pages, which begin as zeroes and are aligned to their size if that is a power of two.
///
/// Accesses are not ordered.
///
/// # Invariants
///
/// `start` is `size` bytes from `alloc_pages_exact`, to which no reference is ever formed.
pub struct Pages {
    start: NonNull<u8>,
    size: usize,
}

// SAFETY: The memory is tied to no thread.
unsafe impl Send for Pages {}
// SAFETY: Every access is volatile or made by C, and any bits will do for what it reads.
unsafe impl Sync for Pages {}

impl Pages {
    /// Allocates at least `size` bytes, at the expense of the calling process. May sleep.
    pub fn new(size: usize) -> Result<Arc<Self>> {
        let size = size
            .max(1)
            .checked_next_multiple_of(PAGE_SIZE)
            .ok_or(ENOMEM)?;
        // SAFETY: Any size but 0 may be asked for.
        let start = NonNull::new(unsafe { bindings::srio_pages_alloc(size) }.cast());
        let start = start.ok_or(ENOMEM)?;
        Ok(Arc::new(Self { start, size }, GFP_KERNEL_ACCOUNT)?)
    }

    /// Returns the number of bytes.
    #[inline]
    pub fn size(&self) -> usize {
        self.size
    }

    /// Returns a pointer that is valid for `size` bytes while `self` is.
    #[inline]
    pub(crate) fn at(&self, offset: usize, size: usize) -> Result<*mut u8> {
        match offset.checked_add(size) {
            Some(end) if end <= self.size => Ok(self.start.as_ptr().wrapping_add(offset)),
            _ => Err(EINVAL),
        }
    }

    /// Returns the `N` values at `offset`.
    #[inline]
    pub fn table<T: FromBytes + IntoBytes + Immutable, const N: usize>(
        &self,
        offset: usize,
    ) -> Result<Table<'_, T, N>> {
        let first = self.at(offset, size_of::<[T; N]>())?;
        if offset % align_of::<u32>() != 0 {
            return Err(EINVAL);
        }
        // SAFETY: They are in bounds and aligned, and by the invariant have no reference.
        Ok(unsafe { Table::new(first.cast()) })
    }

    /// Zeroes the `size` bytes at `offset`.
    pub fn clear(&self, offset: usize, size: usize) -> Result {
        let to = self.at(offset, size)?;
        // SAFETY: The bytes are in bounds.
        unsafe { bindings::memset(to.cast(), 0, size) };
        Ok(())
    }

    /// Copies all of a device's `memory` to `offset`.
    pub fn copy_from<'a>(&self, offset: usize, memory: impl Into<IoSysMap<'a, [u8]>>) -> Result {
        let memory = memory.into();
        let to = self.at(offset, memory.len())?;
        // SAFETY: The bytes are in bounds, and C does the copy.
        unsafe { IoSysMapBackend::copy_from_io(memory, to) };
        Ok(())
    }

    /// Fills all of a device's `memory` from `offset`.
    pub fn copy_to<'a>(&self, offset: usize, memory: impl Into<IoSysMap<'a, [u8]>>) -> Result {
        let memory = memory.into();
        let from = self.at(offset, memory.len())?;
        // SAFETY: The bytes are in bounds, and C does the copy.
        unsafe { IoSysMapBackend::copy_to_io(memory, from) };
        Ok(())
    }

    /// Copies `size` bytes of the calling process to `offset`. May sleep.
    pub fn copy_from_user(&self, offset: usize, from: UserPtr, size: usize) -> Result {
        let to = self.at(offset, size)?.cast();
        // SAFETY: The bytes are in bounds, and the user's pointer is checked.
        let is_done = unsafe { bindings::srio_pages_from_user(to, from.as_const_ptr(), size) };
        is_done.then_some(()).ok_or(EFAULT)
    }

    /// Copies `size` bytes from `offset` to the calling process. May sleep.
    pub fn copy_to_user(&self, offset: usize, to: UserPtr, size: usize) -> Result {
        let from = self.at(offset, size)?.cast();
        // SAFETY: The bytes are in bounds, and the user's pointer is checked.
        let is_done = unsafe { bindings::srio_pages_to_user(to.as_mut_ptr(), from, size) };
        is_done.then_some(()).ok_or(EFAULT)
    }

    /// Fills `area` with `runs`, one after the other. Fails with `EINVAL` if they are too few.
    pub fn map(area: &VmaNew, runs: &[Arc<Self>]) -> Result {
        area.set_dontexpand();
        let mut address = area.start();
        for run in runs {
            let (start, size) = (run.start.as_ptr(), run.size.min(area.end() - address));
            // SAFETY: The area is being set up, and `size` is whole pages of both. It takes its own
            // reference to each, and by the invariant the program's stores can break nothing.
            to_result(unsafe {
                bindings::srio_pages_insert(area.as_ptr(), address, start.cast(), size)
            })?;
            address += size;
        }
        (address == area.end()).then_some(()).ok_or(EINVAL)
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        // SAFETY: By the invariant. A page that is still mapped is freed with its mapping.
        unsafe { bindings::free_pages_exact(self.start.as_ptr().cast(), self.size) };
    }
}
