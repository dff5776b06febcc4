// SPDX-License-Identifier: GPL-2.0

//! Coherent memory with run-time bounds, for rings whose size the client chooses.

use core::mem::ManuallyDrop;

use kernel::{
    device::{
        Bound,
        Device, //
    },
    dma::Coherent,
    prelude::*, //
};

use crate::bindings;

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
