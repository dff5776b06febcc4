// SPDX-License-Identifier: GPL-2.0

//! `include/uapi/linux/srio.h` in Rust, for both the driver and `srioctl`. The header documents
//! every field. The derives prove that no structure has padding.

use zerocopy_derive::{
    FromBytes,
    Immutable,
    IntoBytes, //
};

pub const VERSION: u32 = 1;

pub const EVENT_PORT_WRITE: u32 = 1;
pub const EVENT_GAP: u32 = 2;
pub const EVENT_LINK: u32 = 3;
pub const EVENT_ERROR: u32 = 4;
pub const EVENT_UNDELIVERED: u32 = 5;
pub const EVENT_TAMPERING: u32 = 6;
pub const EVENT_STUCK_PORT: u32 = 7;

pub const EVENT_POLLED: u32 = 0x1;

pub const GAP_DISCARDED: u32 = 1;
pub const GAP_OVERWRITTEN: u32 = 2;

pub const UNDELIVERED_MESSAGE: u32 = 1;
pub const UNDELIVERED_DOORBELL: u32 = 2;

pub const ATOMIC_INCREMENT: u8 = 1;
pub const ATOMIC_DECREMENT: u8 = 2;
pub const ATOMIC_SET: u8 = 3;
pub const ATOMIC_CLEAR: u8 = 4;
pub const ATOMIC_TEST_AND_SWAP: u8 = 5;

pub const IOC_MAGIC: u8 = 0xb9;
pub const IOC_INFO: u8 = 0x40;
pub const IOC_SEEK: u8 = 0x41;
pub const IOC_ATOMIC: u8 = 0x42;

pub type Words = [u32; 16];

#[derive(Clone, Copy, Default, FromBytes, Immutable, IntoBytes)]
#[repr(C)]
pub struct Event {
    pub seq: u64,
    pub time_ns: u64,
    pub kind: u32,
    pub flags: u32,
    pub words: Words,
}

/// `struct srio_gap`, filled out to a whole payload.
#[derive(Default, FromBytes, IntoBytes)]
#[repr(C)]
pub struct Gap {
    pub missed: u64,
    pub cause: u32,
    pub reserved: [u32; 13],
}

#[derive(Clone, Copy, Default, Immutable, IntoBytes)]
#[repr(C)]
pub struct Info {
    pub version: u32,
    pub capacity: u32,
    pub next_seq: u64,
    pub overwritten: u64,
    pub by_interrupt: u64,
    pub by_polling: u64,
    pub discards: u64,
    pub core_dropped: u64,
    pub core_rejected: u64,
    pub reserved: [u64; 4],
}

#[derive(Default, FromBytes, Immutable, IntoBytes)]
#[repr(C)]
pub struct Atomic {
    pub address: u64,
    pub destid: u16,
    pub op: u8,
    pub size: u8,
    pub value: u32,
}
