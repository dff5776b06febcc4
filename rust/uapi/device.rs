// SPDX-License-Identifier: GPL-2.0

//! The ioctls of `/dev/srioN`.

use crate::ioctl::{ioctl, READ, WRITE};
use zerocopy_derive::{FromBytes, Immutable, IntoBytes};

pub const ABI_VERSION: u32 = 1;

pub const ATOMIC_INCREMENT: u8 = 1;
pub const ATOMIC_DECREMENT: u8 = 2;
pub const ATOMIC_SET: u8 = 3;
pub const ATOMIC_CLEAR: u8 = 4;
pub const ATOMIC_TEST_AND_SWAP: u8 = 5;

pub const IOC_MAGIC: u8 = 0xb9;
pub const IOC_INFO: u32 = ioctl::<Info>(READ, IOC_MAGIC, 0x40);
pub const IOC_SEEK: u32 = ioctl::<u64>(WRITE, IOC_MAGIC, 0x41);
pub const IOC_ATOMIC: u32 = ioctl::<Atomic>(READ | WRITE, IOC_MAGIC, 0x42);
pub const IOC_ADD_SWITCH: u32 = ioctl::<Switch>(WRITE, IOC_MAGIC, 0x43);
pub const IOC_REMOVE_SWITCH: u32 = ioctl::<Switch>(WRITE, IOC_MAGIC, 0x44);

#[derive(Clone, Copy, Debug, Default, Eq, PartialEq, FromBytes, Immutable, IntoBytes)]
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

#[derive(Clone, Copy, Debug, Default, Eq, PartialEq, FromBytes, Immutable, IntoBytes)]
#[repr(C)]
pub struct Atomic {
    pub address: u64,
    pub destid: u16,
    pub op: u8,
    pub size: u8,
    pub value: u32,
}

#[derive(Clone, Copy, Debug, Default, Eq, PartialEq, FromBytes, Immutable, IntoBytes)]
#[repr(C)]
pub struct Switch {
    pub destid: u16,
    pub hopcount: u8,
    pub reserved: u8,
    pub name: [u8; 20],
}
