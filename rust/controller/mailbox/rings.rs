// SPDX-License-Identifier: GPL-2.0

//! The rings that a program shares with the driver.
//!
//! The program may write anything here at any moment. So each end keeps its own position, reads
//! every entry once, and takes an impossible count for no progress.

use core::{
    marker::PhantomData,
    mem::offset_of, //
};

use kernel::{
    mm::virt::VmaNew,
    sync::barrier::{
        smp_mb,
        Full,
        Read,
        Write, //
    }, //
};
use srio_hal::prelude::*;
use srio_support::{
    pages::Pages,
    table::Table, //
};
use srio_uapi::{
    self as abi,
    RING_ENTRIES, //
};

/// What a ring holds, which says where it is in [`abi::Rings`].
pub(crate) trait Entry: FromBytes + IntoBytes + zerocopy::Immutable + Sized {
    const COUNTS: usize;
    const ENTRIES: usize;
}

impl Entry for abi::Submission {
    const COUNTS: usize = offset_of!(abi::Rings, send);
    const ENTRIES: usize = offset_of!(abi::Rings, sends);
}

impl Entry for abi::Completion {
    const COUNTS: usize = offset_of!(abi::Rings, completion);
    const ENTRIES: usize = offset_of!(abi::Rings, completions);
}

impl Entry for abi::Arrival {
    const COUNTS: usize = offset_of!(abi::Rings, receive);
    const ENTRIES: usize = offset_of!(abi::Rings, arrivals);
}

const PRODUCED: usize = offset_of!(abi::Ring, produced);
const CONSUMED: usize = offset_of!(abi::Ring, consumed);

/// The memory of all three.
#[derive(Clone)]
pub(crate) struct Rings(Arc<Pages>);

impl Rings {
    pub(crate) fn new() -> Result<Self> {
        Pages::new(size_of::<abi::Rings>()).map(Self)
    }

    pub(crate) fn map(&self, area: &VmaNew) -> Result {
        Pages::map(area, core::slice::from_ref(&self.0))
    }

    #[inline]
    fn count(&self, offset: usize) -> u32 {
        self.0.table::<_, 1>(offset).map_or(0, |it| it.get(0))
    }

    #[inline]
    fn set_count(&self, offset: usize, count: u32) {
        let _ = self.0.table::<_, 1>(offset).map(|it| it.set(0, count));
    }

    #[inline]
    fn entries<T: Entry>(&self) -> Result<Table<'_, T, RING_ENTRIES>> {
        self.0.table(T::ENTRIES)
    }

    /// Returns how many entries wait in the ring of `T`, by its own counts.
    pub(crate) fn waiting<T: Entry>(&self) -> u32 {
        self.count(T::COUNTS + PRODUCED)
            .wrapping_sub(self.count(T::COUNTS + CONSUMED))
    }

    /// Returns whether an arrival waits that the program has not seen.
    pub(crate) fn has_news(&self) -> bool {
        self.waiting::<abi::Arrival>() > self.count(offset_of!(abi::Rings, held))
    }

    /// Says that no entry will follow those that have been published.
    pub(crate) fn mark_gone(&self) {
        smp_mb(Write);
        self.set_count(offset_of!(abi::Rings, gone), 1);
    }

    pub(crate) fn producer<T>(&self) -> Producer<T> {
        Producer {
            rings: self.clone(),
            position: 0,
            _entry: PhantomData,
        }
    }

    pub(crate) fn consumer<T>(&self) -> Consumer<T> {
        Consumer {
            rings: self.clone(),
            position: 0,
            _entry: PhantomData,
        }
    }
}

/// The end that fills a ring. Its owner sees to it that there is room.
pub(crate) struct Producer<T> {
    rings: Rings,
    position: u32,
    _entry: PhantomData<T>,
}

impl<T: Entry> Producer<T> {
    #[inline]
    pub(crate) fn push(&mut self, entry: T) {
        self.push_all(core::iter::once(entry));
    }

    #[inline]
    pub(crate) fn push_all(&mut self, entries: impl Iterator<Item = T>) {
        if let Ok(table) = self.rings.entries() {
            self.position = entries.fold(self.position, |position, entry| {
                table.set(position as usize, entry);
                position.wrapping_add(1)
            });
        }
    }

    /// Shows the entries that have been pushed.
    #[inline]
    pub(crate) fn publish(&self) {
        smp_mb(Write);
        self.rings.set_count(T::COUNTS + PRODUCED, self.position);
    }

    /// Returns how many entries the other end says that it is not done with.
    #[inline]
    pub(crate) fn unconsumed(&self) -> u32 {
        self.position
            .wrapping_sub(self.rings.count(T::COUNTS + CONSUMED))
    }
}

/// The end that empties a ring.
pub(crate) struct Consumer<T> {
    rings: Rings,
    position: u32,
    _entry: PhantomData<T>,
}

impl<T: Entry> Consumer<T> {
    /// Returns how many entries wait.
    #[inline]
    pub(crate) fn available(&self) -> usize {
        let count = self
            .rings
            .count(T::COUNTS + PRODUCED)
            .wrapping_sub(self.position) as usize;
        if !(1..=RING_ENTRIES).contains(&count) {
            return 0;
        }
        smp_mb(Read);
        count
    }

    /// Returns the entry that has so many older ones before it, which should be available.
    #[inline]
    pub(crate) fn entries(&self) -> Result<impl Fn(usize) -> T + '_> {
        let (table, position) = (self.rings.entries()?, self.position as usize);
        Ok(move |older| table.get(position.wrapping_add(older)))
    }

    /// Returns the oldest entry, which should be available.
    #[inline]
    pub(crate) fn peek(&self) -> T {
        self.entries()
            .map_or_else(|_| T::new_zeroed(), |entry| entry(0))
    }

    /// Is done with the oldest `count`.
    #[inline]
    pub(crate) fn consume(&mut self, count: usize) {
        self.position = self.position.wrapping_add(count as u32);
        smp_mb(Full);
        self.rings.set_count(T::COUNTS + CONSUMED, self.position);
    }
}
