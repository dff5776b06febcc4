// SPDX-License-Identifier: GPL-2.0

//! A circle of values in memory that somebody else may read or write at any moment.

use core::marker::PhantomData;

use zerocopy::{
    FromBytes,
    IntoBytes, //
};

/// `N` values. Its bounds are checked once, for loops that run for each message.
///
/// # Invariants
///
/// `first` is aligned, and valid for `N` values during `'a`. No reference to them exists.
pub struct Table<'a, T, const N: usize> {
    first: *mut T,
    _memory: PhantomData<&'a ()>,
}

impl<T: FromBytes + IntoBytes, const N: usize> Table<'_, T, N> {
    /// # Safety
    ///
    /// `first` must meet the invariants.
    #[inline]
    pub(crate) unsafe fn new(first: *mut T) -> Self {
        const { assert!(N != 0) };
        Self {
            first,
            _memory: PhantomData,
        }
    }

    /// Reads the value at `index` modulo `N`, once.
    #[inline]
    pub fn get(&self, index: usize) -> T {
        // SAFETY: By the invariant, and any bits are a `T`.
        unsafe { self.first.add(index % N).read_volatile() }
    }

    /// Writes the value at `index` modulo `N`, once.
    #[inline]
    pub fn set(&self, index: usize, value: T) {
        // SAFETY: By the invariant, and a `T` has no padding to leak.
        unsafe { self.first.add(index % N).write_volatile(value) }
    }
}
