// SPDX-License-Identifier: GPL-2.0

//! A queue of fixed capacity.

use srio_support::prelude::*;

/// A first-in, first-out queue that allocates only when it is created.
pub struct Fifo<T> {
    /// The length is a power of two.
    slots: KVVec<Option<T>>,
    oldest: usize,
    len: usize,
}

impl<T> Fifo<T> {
    /// Creates a queue for at least `capacity` items.
    pub fn new(capacity: usize) -> Result<Self> {
        let capacity = capacity.checked_next_power_of_two().ok_or(EINVAL)?;
        let mut slots = KVVec::with_capacity(capacity, GFP_KERNEL_ACCOUNT)?;
        for _ in 0..capacity {
            slots.push_within_capacity(None).map_err(|_| ENOMEM)?;
        }
        Ok(Self {
            slots,
            oldest: 0,
            len: 0,
        })
    }

    /// Returns the number of items.
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Returns how many more items fit.
    #[inline]
    pub fn room(&self) -> usize {
        self.slots.len().wrapping_sub(self.len)
    }

    /// Returns whether it has no item.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Returns whether it has no room.
    #[inline]
    pub fn is_full(&self) -> bool {
        self.len == self.slots.len()
    }

    #[inline]
    fn index(&self, age: usize) -> usize {
        self.oldest.wrapping_add(age) & self.slots.len().wrapping_sub(1)
    }

    /// Returns the item that has `n` older ones before it.
    #[inline]
    pub fn get(&self, n: usize) -> Option<&T> {
        self.slots
            .get(self.index(n))
            .filter(|_| n < self.len)?
            .as_ref()
    }

    /// Iterates from the oldest.
    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = &T> {
        (0..).map_while(|n| self.get(n))
    }

    /// Iterates in no particular order.
    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.slots.iter_mut().flatten()
    }

    /// Puts `item` before the oldest, or fails with `ENOBUFS`.
    pub fn push_front(&mut self, item: T) -> Result {
        if self.is_full() {
            return Err(ENOBUFS);
        }
        self.oldest = self.index(usize::MAX);
        *self.slots.get_mut(self.oldest).ok_or(ENOBUFS)? = Some(item);
        self.len = self.len.wrapping_add(1);
        Ok(())
    }

    /// Removes the newest item.
    pub fn pop_back(&mut self) -> Option<T> {
        self.len = self.len.checked_sub(1)?;
        let index = self.index(self.len);
        self.slots.get_mut(index)?.take()
    }

    /// Removes the item that has `n` older ones before it.
    pub fn remove(&mut self, n: usize) -> Option<T> {
        self.get(n)?;
        let index = self.index(n);
        let mut carried = self.slots.get_mut(index)?.take();
        // The older ones each move back by one, which brings this one to the front.
        for age in 0..=n {
            let index = self.index(age);
            carried = core::mem::replace(self.slots.get_mut(index)?, carried);
        }
        self.pop()
    }

    /// Adds `item`, or fails with `ENOBUFS`.
    #[inline]
    pub fn push(&mut self, item: T) -> Result {
        if self.is_full() {
            return Err(ENOBUFS);
        }
        let index = self.index(self.len);
        *self.slots.get_mut(index).ok_or(ENOBUFS)? = Some(item);
        self.len = self.len.wrapping_add(1);
        Ok(())
    }

    /// Removes the oldest item.
    #[inline]
    pub fn pop(&mut self) -> Option<T> {
        let item = self.slots.get_mut(self.oldest)?.take()?;
        self.oldest = self.index(1);
        self.len = self.len.wrapping_sub(1);
        Some(item)
    }

    /// Removes the items for which `keep` is false.
    pub fn retain(&mut self, mut keep: impl FnMut(&T) -> bool) {
        for _ in 0..self.len {
            if let Some(item) = self.pop().filter(|item| keep(item)) {
                // The pop made room.
                let _ = self.push(item);
            }
        }
    }
}
