// SPDX-License-Identifier: GPL-2.0

//! Transfers and windows.

use zerocopy_derive::{FromBytes, Immutable, IntoBytes};

pub const METHOD_NREAD: u16 = 1;
pub const METHOD_NWRITE_R: u16 = 2;
pub const METHOD_NWRITE: u16 = 3;
pub const METHOD_SWRITE: u16 = 4;

#[derive(Clone, Copy, Debug, Default, Eq, PartialEq, FromBytes, Immutable, IntoBytes)]
#[repr(C)]
pub struct Transfer {
    pub address: u64,
    pub buffer: u64,
    pub length: u32,
    pub destid: u16,
    pub method: u16,
    pub reserved: [u32; 2],
}

#[derive(Clone, Copy, Debug, Default, Eq, PartialEq, FromBytes, Immutable, IntoBytes)]
#[repr(C)]
pub struct Window {
    pub address: u64,
    pub size: u32,
    pub destid: u16,
    pub method: u16,
    pub reserved: [u32; 2],
}
