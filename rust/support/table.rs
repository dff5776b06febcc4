// SPDX-License-Identifier: GPL-2.0

//! A circle of values in memory that somebody else may read or write at any moment.

use core::marker::PhantomData;

use zerocopy::{
    FromBytes,
    Immutable,
    IntoBytes, //
};

const WORD: usize = size_of::<u32>();

/// `N` values of whole words. Its bounds are checked once, for loops that run for each message.
///
/// # Invariants
///
/// `first` is aligned, and valid for `N` values during `'a`. No reference to them exists.
pub struct Table<'a, T, const N: usize> {
    first: *mut u32,
    _memory: PhantomData<&'a T>,
}

// A volatile access to a whole structure would go by way of the stack.
impl<T: FromBytes + IntoBytes + Immutable, const N: usize> Table<'_, T, N> {
    /// # Safety
    ///
    /// `first` must meet the invariants.
    #[inline]
    pub(crate) unsafe fn new(first: *mut u32) -> Self {
        const { assert!(N != 0 && size_of::<T>() % WORD == 0) };
        Self {
            first,
            _memory: PhantomData,
        }
    }

    /// Reads the value at `index` modulo `N`, each word once.
    #[inline]
    pub fn get(&self, index: usize) -> T {
        let (mut value, from) = (T::new_zeroed(), self.place(index));
        for (n, word) in value
            .as_mut_bytes()
            .as_chunks_mut::<WORD>()
            .0
            .iter_mut()
            .enumerate()
        {
            // SAFETY: By the invariant, as the word is part of one of the values.
            *word = unsafe { from.add(n).read_volatile() }.to_ne_bytes();
        }
        value
    }

    /// Writes the value at `index` modulo `N`, each word once.
    #[inline]
    pub fn set(&self, index: usize, value: T) {
        let to = self.place(index);
        for (n, word) in value.as_bytes().as_chunks::<WORD>().0.iter().enumerate() {
            // SAFETY: By the invariant, as the word is part of one of the values.
            unsafe { to.add(n).write_volatile(u32::from_ne_bytes(*word)) };
        }
    }

    /// Writes only word `W` of that value.
    #[inline]
    pub fn set_word<const W: usize>(&self, index: usize, word: u32) {
        const { assert!(W < size_of::<T>() / WORD) };
        // SAFETY: By the invariant, as the word is part of one of the values.
        unsafe { self.place(index).add(W).write_volatile(word) };
    }

    #[inline]
    fn place(&self, index: usize) -> *mut u32 {
        self.first.wrapping_byte_add(index % N * size_of::<T>())
    }
}
