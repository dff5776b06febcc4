// SPDX-License-Identifier: GPL-2.0

//! Coherent memory with run-time bounds, for rings whose size the client chooses.

use core::{
    marker::PhantomData,
    mem::ManuallyDrop, //
};

use kernel::{
    dma::Coherent,
    error::to_result,
    io::{
        io_project,
        SysMem, //
    },
    sizes::SZ_4K,
    sync::aref::ARef, //
};
use zerocopy::{
    ByteOrder,
    Immutable,
    U32, //
};

use crate::{
    bindings,
    pages::Pages,
    prelude::*,
    raw_device,
    table::Table, //
};

pub use zerocopy::{
    BE,
    LE, //
};

/// Up to this size a loop over chunks is done before a call has gained from its preparations.
const SHORT: usize = 128;
const CHUNK: usize = 32;

/// Pages that are mapped for a device.
struct Loan {
    dev: ARef<Device>,
    bus_address: bindings::dma_addr_t,
    size: usize,
    _pages: Arc<Pages>,
}

impl Drop for Loan {
    fn drop(&mut self) {
        let dev = raw_device(&self.dev);
        // SAFETY: `Buffer::borrow` made this mapping.
        unsafe { bindings::srio_pages_take_back(dev, self.bus_address, self.size) };
    }
}

#[expect(dead_code, reason = "it is kept only to be dropped")]
enum Owner {
    Driver(Coherent<[u8]>),
    Program(Loan),
}

/// Coherent memory, aligned to its size rounded up to a power of two, whose words the device takes
/// in byte order `O`.
///
/// Accesses are not ordered: a register write follows earlier stores, and later loads follow a
/// register read. Dropping it may sleep.
///
/// # Invariants
///
/// `owner` keeps `memory` valid, and the 4 KiB at its start even if it is shorter. It is aligned to
/// 4 KiB, and no reference to it is ever formed.
pub struct Buffer<O> {
    memory: *mut [u8],
    bus_address: u64,
    owner: ManuallyDrop<Owner>,
    abandoned: bool,
    _order: PhantomData<O>,
}

// SAFETY: The memory is tied to no thread.
unsafe impl<O: Send> Send for Buffer<O> {}
// SAFETY: Every access is volatile or made by C.
unsafe impl<O: Sync> Sync for Buffer<O> {}

#[allow(clippy::useless_conversion)]
impl<O: ByteOrder> Buffer<O> {
    /// Allocates `size` bytes of zeroes.
    pub fn new(dev: &Device<Bound>, size: usize) -> Result<Self> {
        let memory = Coherent::<u8>::zeroed_slice(dev, size.max(SZ_4K), GFP_KERNEL)?;
        Ok(Self {
            memory: core::ptr::slice_from_raw_parts_mut(memory.as_mut_ptr().cast(), size),
            bus_address: memory.dma_address().into(),
            owner: ManuallyDrop::new(Owner::Driver(memory)),
            abandoned: false,
            _order: PhantomData,
        })
    }

    /// Uses the `size` bytes at `offset` in a program's `pages`. That is a power of two, from 4 KiB.
    ///
    /// Fails with `EOPNOTSUPP` if the device cannot share them with the CPU.
    pub fn borrow(
        dev: &Device<Bound>,
        pages: &Arc<Pages>,
        offset: usize,
        size: usize,
    ) -> Result<Self> {
        if !size.is_power_of_two() || size < SZ_4K || offset % size != 0 {
            return Err(EINVAL);
        }
        let (start, mut bus_address) = (pages.at(offset, size)?, 0);
        // SAFETY: The device is bound, and the loan keeps the pages until it has unmapped them.
        to_result(unsafe {
            bindings::srio_pages_lend(raw_device(dev), start.cast(), size, &mut bus_address)
        })?;
        let loan = Loan {
            dev: (&**dev).into(),
            bus_address,
            size,
            _pages: pages.clone(),
        };
        Ok(Self {
            memory: core::ptr::slice_from_raw_parts_mut(start, size),
            bus_address: bus_address.into(),
            owner: ManuallyDrop::new(Owner::Program(loan)),
            abandoned: false,
            _order: PhantomData,
        })
    }

    /// Returns the number of bytes.
    #[inline]
    pub fn size(&self) -> usize {
        self.memory.len()
    }

    /// Returns the address by which the device knows the first byte.
    #[inline]
    pub fn bus_address(&self) -> u64 {
        self.bus_address
    }

    /// Keeps the memory from ever being freed, because the device could not be stopped.
    pub fn abandon(&mut self) {
        self.abandoned = true;
    }

    /// Returns the `size` bytes at `offset`.
    #[inline]
    pub fn bytes(&self, offset: usize, size: usize) -> Result<SysMem<'_, [u8]>> {
        // SAFETY: By the invariant, while `self` is borrowed.
        let all = unsafe { SysMem::new(self.memory) };
        Ok(io_project!(all, [try: offset..offset.wrapping_add(size)]))
    }

    /// Stores `data` at the start, and zeroes up to a power of two or a little further. Returns that
    /// power of two, which may be at most 4 KiB.
    #[inline]
    pub fn write_padded(&mut self, data: &[u8]) -> Result<usize> {
        if data.len() > SZ_4K {
            return Err(EINVAL);
        }
        let (mut to, size) = (self.memory.cast::<u32>(), data.len().next_power_of_two());
        if !(CHUNK..=SHORT).contains(&data.len()) || size != data.len() {
            // SAFETY: By the invariant the memory is aligned, so its first 4 KiB end with a cache
            // line. They hold `size` bytes, and no reference to them exists.
            unsafe {
                bindings::srio_copy_padded(to.cast(), data.as_ptr().cast(), data.len(), size)
            };
            return Ok(size);
        }
        for chunk in data.as_chunks::<CHUNK>().0 {
            for (index, word) in chunk.as_chunks().0.iter().enumerate() {
                // SAFETY: The word is in bounds, and the start of this buffer is aligned. The store
                // is volatile, or the loop would be turned back into a call.
                unsafe { to.add(index).write_volatile(u32::from_ne_bytes(*word)) };
            }
            to = to.wrapping_byte_add(CHUNK);
        }
        Ok(size)
    }

    /// Zeroes the `size` bytes at `offset`.
    #[inline]
    pub fn clear(&mut self, offset: usize, size: usize) -> Result {
        let to = self.bytes(offset, size)?.as_ptr();
        // SAFETY: `to` is `size` bytes of coherent memory, and is aligned for the first call.
        unsafe {
            if size == SZ_4K && to.addr() % SZ_4K == 0 {
                bindings::srio_clear_4k(to.cast());
            } else {
                bindings::memset(to.cast(), 0, size);
            }
        }
        Ok(())
    }

    /// Returns the `N` values at the start, in the CPU's byte order.
    #[inline]
    pub fn table<T: FromBytes + IntoBytes + Immutable, const N: usize>(
        &mut self,
    ) -> Result<Table<'_, T, N>> {
        if size_of::<[T; N]>() > self.size() {
            return Err(EINVAL);
        }
        // SAFETY: They are in bounds, and by the invariant are aligned and have no reference.
        Ok(unsafe { Table::new(self.memory.cast()) })
    }

    /// Stores `words` at `offset`, one after the other.
    #[inline]
    pub fn write_words<const N: usize>(&mut self, offset: usize, words: [u32; N]) -> Result {
        let to = self.words::<N>(offset)?;
        for (index, word) in words.into_iter().enumerate() {
            // SAFETY: `N` aligned words from `to` are in bounds.
            unsafe { to.add(index).write_volatile(Self::swap(word)) };
        }
        Ok(())
    }

    /// Loads words from `offset`.
    #[inline]
    pub fn read_words<const N: usize>(&self, offset: usize) -> Result<[u32; N]> {
        let from = self.words::<N>(offset)?;
        // SAFETY: `N` aligned words from `from` are in bounds, and any bits are a valid `u32`.
        let word = |index| Self::swap(unsafe { from.add(index).read_volatile() });
        Ok(core::array::from_fn(word))
    }

    /// Moves the first 16 words to `words`, and leaves zeroes.
    #[inline(always)]
    pub fn take_words(&mut self, words: &mut [u32; 16]) {
        let from = self.memory.cast::<u32>();
        // Loops this short are unrolled even in code that is built for size.
        let mut quarter = |first: usize| {
            for (index, word) in (first..).zip(&mut words[first..first + 4]) {
                // SAFETY: By the invariant the first 4 KiB are valid and aligned, and any bits are
                // a valid `u32`.
                unsafe {
                    *word = Self::swap(from.add(index).read_volatile());
                    from.add(index).write_volatile(0);
                }
            }
        };
        quarter(0);
        quarter(4);
        quarter(8);
        quarter(12);
    }

    /// A view would test the alignment of every address, which adds 3% to a transfer.
    #[inline]
    fn words<const N: usize>(&self, offset: usize) -> Result<*mut u32> {
        match offset.checked_add(size_of::<[u32; N]>()) {
            Some(end) if end <= self.memory.len() && offset % size_of::<u32>() == 0 => {
                Ok(self.memory.wrapping_byte_add(offset).cast())
            }
            _ => Err(EINVAL),
        }
    }

    #[inline]
    fn swap(word: u32) -> u32 {
        u32::from_ne_bytes(U32::<O>::new(word).to_bytes())
    }
}

impl<O> Drop for Buffer<O> {
    fn drop(&mut self) {
        if !self.abandoned {
            // SAFETY: `owner` is dropped nowhere else, and the memory is not used again.
            unsafe { ManuallyDrop::drop(&mut self.owner) };
        }
    }
}
