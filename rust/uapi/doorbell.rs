// SPDX-License-Identifier: GPL-2.0

//! The file of doorbells.

use zerocopy_derive::{FromBytes, Immutable, IntoBytes};

pub const DOORBELL_DEPTH_MIN: u32 = 16;
pub const DOORBELL_DEPTH_MAX: u32 = 65536;
pub const RANGES_MAX: usize = 64;

pub const RANGE_ONE_SOURCE: u16 = 0x1;
pub const RANGE_UNCLAIMED: u16 = 0x2;
pub const LOST: u16 = 0x10;

#[derive(Clone, Copy, Debug, Default, Eq, PartialEq, FromBytes, Immutable, IntoBytes)]
#[repr(C)]
pub struct Doorbells {
    pub depth: u32,
    pub reserved: [u32; 3],
}

#[derive(Clone, Copy, Debug, Default, Eq, PartialEq, FromBytes, Immutable, IntoBytes)]
#[repr(C)]
pub struct Range {
    pub first: u16,
    pub last: u16,
    pub source: u16,
    pub flags: u16,
}

#[derive(Clone, Copy, Debug, Default, Eq, PartialEq, FromBytes, Immutable, IntoBytes)]
#[repr(C)]
pub struct Doorbell {
    pub time_ns: u64,
    pub id: u16,
    pub info: u16,
    pub flags: u16,
    pub reserved: u16,
    pub lost: u64,
}
