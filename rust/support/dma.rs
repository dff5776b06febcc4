// SPDX-License-Identifier: GPL-2.0

//! Coherent memory with run-time bounds, for rings whose size the client chooses.

use core::mem::ManuallyDrop;

use kernel::{
    device::{
        Bound,
        Device, //
    },
    dma::Coherent,
    prelude::*,
    sizes::SZ_4K, //
};

use crate::bindings;

/// Up to this size a loop over chunks is done before `memcpy` has gained from its preparations.
const SHORT: usize = 128;
type Chunk = [u32; 8];

/// Zeroed coherent memory, aligned to its size rounded up to a power of two.
///
/// The device may write it at any time, so no reference to it is ever formed. Accesses are not
/// ordered: a register write follows earlier stores, and later loads follow a register read.
/// Dropping it may sleep.
pub struct Buffer {
    memory: ManuallyDrop<Coherent<[u8]>>,
    abandoned: bool,
}

impl Buffer {
    /// Allocates `size` bytes.
    pub fn new(dev: &Device<Bound>, size: usize) -> Result<Self> {
        Ok(Self {
            memory: ManuallyDrop::new(Coherent::zeroed_slice(dev, size, GFP_KERNEL)?),
            abandoned: false,
        })
    }

    /// Returns the address by which the device knows the first byte.
    #[inline]
    #[allow(clippy::useless_conversion)]
    pub fn bus_address(&self) -> u64 {
        self.memory.dma_address().into()
    }

    /// Keeps the memory from ever being freed, because the device could not be stopped.
    pub fn abandon(&mut self) {
        self.abandoned = true;
    }

    #[inline]
    fn pointer(&self, offset: usize, size: usize) -> Result<*mut u8> {
        match offset.checked_add(size) {
            Some(end) if end <= self.memory.len() => {
                Ok(self.memory.as_mut_ptr().cast::<u8>().wrapping_add(offset))
            }
            _ => Err(EINVAL),
        }
    }

    #[inline]
    fn word_pointer<const N: usize>(&self, offset: usize) -> Result<*mut u32> {
        if offset % size_of::<u32>() != 0 {
            return Err(EINVAL);
        }
        Ok(self.pointer(offset, size_of::<[u32; N]>())?.cast())
    }

    /// Copies `data` to `offset`.
    #[inline]
    pub fn write(&mut self, offset: usize, data: &[u8]) -> Result {
        let to = self.pointer(offset, data.len())?;
        // SAFETY: `to` is in bounds, and `data`, being a reference, is not part of this buffer.
        unsafe { bindings::memcpy(to.cast(), data.as_ptr().cast(), data.len()) };
        Ok(())
    }

    /// Fills the first `size` bytes with `data` and then zeroes.
    #[inline]
    pub fn write_padded(&mut self, data: &[u8], size: usize) -> Result {
        if size != data.len() {
            return self.copy_and_pad(data, size);
        }
        if size > SHORT || size % size_of::<Chunk>() != 0 {
            return self.write(0, data);
        }
        let to = self.pointer(0, size)?.cast::<Chunk>();
        for (index, chunk) in data.chunks_exact(size_of::<Chunk>()).enumerate() {
            let (from, to) = (
                chunk.as_ptr().cast::<u32>(),
                to.wrapping_add(index).cast::<u32>(),
            );
            for word in 0..size_of::<Chunk>() / size_of::<u32>() {
                // SAFETY: Both words are in bounds, and the start of this buffer is aligned. The
                // store is volatile, or the loop would be turned back into a call.
                unsafe { to.add(word).write_volatile(from.add(word).read_unaligned()) };
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn copy_and_pad(&mut self, data: &[u8], size: usize) -> Result {
        self.write(0, data)?;
        self.clear(data.len(), size.wrapping_sub(data.len()))
    }

    /// Fills `data` from `offset`.
    #[inline]
    pub fn read(&self, offset: usize, data: &mut [u8]) -> Result {
        let from = self.pointer(offset, data.len())?;
        // SAFETY: `from` is in bounds, and `data`, being a reference, is not part of this buffer.
        unsafe { bindings::memcpy(data.as_mut_ptr().cast(), from.cast(), data.len()) };
        Ok(())
    }

    /// Zeroes the `size` bytes at `offset`.
    #[inline]
    pub fn clear(&mut self, offset: usize, size: usize) -> Result {
        let to = self.pointer(offset, size)?;
        // SAFETY: `to` is in bounds.
        unsafe { bindings::memset(to.cast(), 0, size) };
        Ok(())
    }

    /// Zeroes the 4 KiB at `offset`, which is a multiple of that.
    #[inline]
    pub fn clear_4k(&mut self, offset: usize) -> Result {
        let to = self.pointer(offset, SZ_4K)?;
        if to as usize % SZ_4K != 0 {
            return Err(EINVAL);
        }
        // SAFETY: `to` is in bounds, aligned and coherent.
        unsafe { bindings::srio_clear_4k(to.cast()) };
        Ok(())
    }

    /// Stores `words` at `offset`, big-endian and in order.
    #[inline]
    pub fn write_words<const N: usize>(&mut self, offset: usize, words: [u32; N]) -> Result {
        let to = self.word_pointer::<N>(offset)?;
        for (index, word) in words.into_iter().enumerate() {
            // SAFETY: `N` aligned words from `to` are in bounds.
            unsafe { to.add(index).write_volatile(word.to_be()) };
        }
        Ok(())
    }

    /// Loads big-endian words from `offset`.
    #[inline]
    pub fn read_words<const N: usize>(&self, offset: usize) -> Result<[u32; N]> {
        let from = self.word_pointer::<N>(offset)?;
        // SAFETY: `N` aligned words from `from` are in bounds, and any bits are a valid `u32`.
        let word = |index| u32::from_be(unsafe { from.add(index).read_volatile() });
        Ok(core::array::from_fn(word))
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        if !self.abandoned {
            // SAFETY: `memory` is dropped nowhere else, and is not used again.
            unsafe { ManuallyDrop::drop(&mut self.memory) };
        }
    }
}
