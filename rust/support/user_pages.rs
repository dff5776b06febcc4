// SPDX-License-Identifier: GPL-2.0

//! A program's own memory, held for a device to read or write.

use core::ptr;

use kernel::{
    error::to_result,
    page::{
        Page,
        PAGE_SIZE, //
    },
    sync::aref::ARef, //
};

use crate::{
    bindings::{
        self,
        dma_data_direction, //
    },
    prelude::*,
    raw_device, //
};

/// Pinned pages of a program, which stay the same memory whatever it does. Dropping may sleep.
///
/// # Invariants
///
/// This owns a pin on each of `pages`, taken for writing if `is_writable`. They have `size` bytes
/// from `offset`. `table` is zeroed or lists those, with `copies` in the place of some, and is
/// mapped for `device` if there is one.
pub struct UserPages {
    pages: KVVec<*mut bindings::page>,
    copies: KVVec<Page>,
    offset: usize,
    size: usize,
    is_writable: bool,
    table: bindings::sg_table,
    device: Option<ARef<Device>>,
}

// SAFETY: Any thread may unmap and unpin the pages.
unsafe impl Send for UserPages {}

impl UserPages {
    /// Pins `size` bytes of the calling process, or fails with `EFAULT`. It may fault them in.
    pub fn pin(start: UserPtr, size: usize, is_writable: bool) -> Result<Self> {
        let start = start.as_const_ptr().addr();
        let end = start.checked_add(size).ok_or(EFAULT)?;
        let (first, offset) = (start - start % PAGE_SIZE, start % PAGE_SIZE);
        let count = (end - first).div_ceil(PAGE_SIZE);
        let flags = if is_writable { bindings::FOLL_WRITE } else { 0 };
        let mut this = Self {
            pages: KVVec::with_capacity(count, GFP_KERNEL)?,
            copies: KVVec::new(),
            offset,
            size,
            is_writable,
            table: Default::default(),
            device: None,
        };
        let room = this.pages.as_mut_ptr();
        // SAFETY: There is room for `count` pages.
        let pinned =
            unsafe { bindings::pin_user_pages_fast(first, count.try_into()?, flags, room) };
        to_result(pinned)?;
        // SAFETY: That many entries, at most `count`, have been filled.
        unsafe { this.pages.inc_len(pinned as usize) };
        (this.pages.len() == count).then_some(this).ok_or(EFAULT)
    }

    /// Returns whether a device may write the memory.
    pub fn is_writable(&self) -> bool {
        self.is_writable
    }

    /// The CPU may stand in for a device that writes, and then has to hand its bytes on.
    fn direction(&self) -> dma_data_direction {
        match self.is_writable {
            true => dma_data_direction::DMA_BIDIRECTIONAL,
            false => dma_data_direction::DMA_TO_DEVICE,
        }
    }

    /// Returns the pages that a device should use. Memory that has never been written is the zero
    /// page, and the DMA API objects to that as a part of the kernel's image.
    fn pages_for_device(&mut self) -> Result<KVVec<*mut bindings::page>> {
        let mut pages = KVVec::new();
        pages.extend_from_slice(&self.pages, GFP_KERNEL)?;
        let mut last = (ptr::null_mut(), ptr::null_mut());
        for page in pages.iter_mut().filter(|_| !self.is_writable) {
            // SAFETY: The page is pinned.
            if !unsafe { bindings::srio_page_is_reserved(*page) } {
                continue;
            }
            if last.0 != *page {
                let copy = Page::alloc_page(GFP_KERNEL)?;
                // SAFETY: One page is pinned, and the other is ours.
                unsafe { bindings::srio_page_copy(copy.as_ptr(), *page) };
                last = (*page, copy.as_ptr());
                self.copies.push(copy, GFP_KERNEL)?;
            }
            *page = last.1;
        }
        Ok(pages)
    }

    /// Maps the memory, once, and returns its scatter list with the number of mapped entries.
    ///
    /// The list stays where it is until this is dropped.
    ///
    /// # Safety
    ///
    /// `device` must be bound until [`UserPages::unmap`] or the drop.
    pub unsafe fn map(&mut self, device: &Device) -> Result<(*mut bindings::scatterlist, u32)> {
        if self.size == 0 || !self.table.sgl.is_null() {
            return Err(EINVAL);
        }
        let (raw, direction) = (raw_device(device), self.direction());
        let mut pages = self.pages_for_device()?;
        // SAFETY: The device is bound, and by the invariant the pages have these bytes. A failure
        // leaves the table zeroed.
        to_result(unsafe {
            let longest = bindings::dma_max_mapping_size(raw)
                .min(bindings::dma_get_max_seg_size(raw) as usize);
            bindings::sg_alloc_table_from_pages_segment(
                &mut self.table,
                pages.as_mut_ptr(),
                pages.len() as c_uint,
                self.offset as c_uint,
                self.size,
                longest as c_uint,
                bindings::GFP_KERNEL,
            )
        })?;
        // SAFETY: The device is bound, and the table lists pages that this holds.
        let mapped = unsafe { bindings::dma_map_sgtable(raw, &mut self.table, direction, 0) };
        // A lack of bounce buffers comes as `EIO`, which would blame the other device.
        to_result(mapped).map_err(|_| ENOMEM)?;
        self.device = Some(device.into());
        Ok((self.table.sgl, self.table.nents))
    }

    /// Takes the memory back from the device, if it has it.
    pub fn unmap(&mut self) {
        if let Some(device) = self.device.take() {
            let (table, direction) = (ptr::from_mut(&mut self.table), self.direction());
            // SAFETY: By the invariant the table is mapped so, for a device that is still bound.
            unsafe { bindings::dma_unmap_sgtable(raw_device(&device), table, direction, 0) };
        }
    }
}

impl Drop for UserPages {
    fn drop(&mut self) {
        self.unmap();
        let (pages, count) = (self.pages.as_mut_ptr(), self.pages.len());
        // SAFETY: By the invariant the table is zeroed or allocated, and the pins are ours.
        unsafe {
            bindings::sg_free_table(&mut self.table);
            bindings::unpin_user_pages_dirty_lock(pages, count, self.is_writable);
        }
    }
}
