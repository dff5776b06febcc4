// SPDX-License-Identifier: GPL-2.0

//! The file of a mailbox with rings, and its `struct srio_rings`.

use crate::{error::Result, sys::Mapping};
use rustix::{
    ioctl::{NoArg, Opcode},
    mm::ProtFlags,
};
use srio_uapi as abi;
use std::{
    cell::UnsafeCell,
    mem::offset_of,
    os::fd::OwnedFd,
    sync::atomic::{AtomicU32, Ordering},
};

/// `abi::Ring`, as memory that the driver changes.
#[repr(C)]
pub struct Counts {
    pub produced: AtomicU32,
    pad0: [AtomicU32; 15],
    pub consumed: AtomicU32,
    pad1: [AtomicU32; 15],
}

#[repr(transparent)]
pub struct Entries<T>([UnsafeCell<T>; abi::RING_ENTRIES]);

impl<T> Entries<T> {
    /// The entry that follows `count` others.
    #[inline]
    pub fn at(&self, count: u32) -> *mut T {
        self.0[count as usize % abi::RING_ENTRIES].get()
    }
}

/// `abi::Rings`, likewise.
#[repr(C)]
pub struct Layout {
    pub send: Counts,
    pub completion: Counts,
    pub receive: Counts,
    gone: AtomicU32,
    pub held: AtomicU32,
    reserved: [AtomicU32; 30],
    pub sends: Entries<abi::Submission>,
    pub completions: Entries<abi::Completion>,
    pub arrivals: Entries<abi::Arrival>,
}

const _: () = {
    assert!(size_of::<Layout>() == size_of::<abi::Rings>());
    assert!(offset_of!(Counts, consumed) == offset_of!(abi::Ring, consumed));
    assert!(offset_of!(Layout, gone) == offset_of!(abi::Rings, gone));
    assert!(offset_of!(Layout, arrivals) == offset_of!(abi::Rings, arrivals));
};

#[derive(Debug)]
pub struct Shared {
    pub file: OwnedFd,
    rings: Mapping,
}

impl Shared {
    /// `file` is a mailbox with rings.
    pub fn new(file: OwnedFd) -> Result<Self> {
        let access = ProtFlags::READ | ProtFlags::WRITE;
        let rings = Mapping::new(&file, abi::MAP_RINGS, size_of::<Layout>(), access)?;
        Ok(Self { file, rings })
    }

    #[inline]
    pub fn layout(&self) -> &Layout {
        // SAFETY: The mapping has this size, any bits are valid, and every field may change.
        unsafe { &*self.rings.as_ptr().cast() }
    }

    #[inline]
    pub fn is_gone(&self) -> bool {
        self.layout().gone.load(Ordering::Acquire) != 0
    }

    pub fn kick(&self) -> Result<()> {
        // SAFETY: This ioctl takes no argument.
        unsafe { rustix::ioctl::ioctl(&self.file, NoArg::<{ abi::IOC_KICK as Opcode }>::new()) }?;
        Ok(())
    }
}
