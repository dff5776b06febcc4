// SPDX-License-Identifier: GPL-2.0

//! The file of a mailbox, and its rings.

use zerocopy_derive::{FromBytes, Immutable, IntoBytes};

pub const MESSAGE_MAX: usize = 4096;
pub const RING_ENTRIES: usize = 1024;

pub const SEND_BUFFERS_MIN: u32 = 2;
pub const SEND_BUFFERS_MAX: u32 = 1024;
pub const RECEIVE_BUFFERS_MIN: u32 = 16;
pub const RECEIVE_BUFFERS_MAX: u32 = 256;
pub const GATHER_US_MAX: u32 = 1000;
pub const MAILBOX_RINGS: u32 = 0x1;
pub const MAILBOX_POLLED: u32 = 0x2;

pub const NO_LENGTH: u16 = 0x1;
pub const NO_SOURCE: u16 = 0x2;
pub const AFTER_LOSS: u16 = 0x4;
pub const COPIED: u16 = 0x8;
pub const RETIRED: u16 = 0x1;

pub const MAP_RINGS: u32 = 0;
pub const MAP_SEND_BUFFERS: u32 = 0x0100_0000;
pub const MAP_RECEIVE_BUFFERS: u32 = 0x0200_0000;

#[derive(Clone, Copy, Debug, Default, Eq, PartialEq, FromBytes, Immutable, IntoBytes)]
#[repr(C)]
pub struct Mailbox {
    pub number: u32,
    pub flags: u32,
    pub send_buffers: u32,
    pub receive_buffers: u32,
    pub gather_us: u32,
    pub reserved: [u32; 3],
}

#[derive(Clone, FromBytes, Immutable, IntoBytes)]
#[repr(C)]
pub struct Message {
    pub id: u16,
    pub length: u16,
    pub flags: u16,
    pub reserved: u16,
    pub data: [u8; MESSAGE_MAX],
}

/// `struct srio_send`, whose name Rust has given to a trait.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq, FromBytes, Immutable, IntoBytes)]
#[repr(C)]
pub struct Submission {
    pub buffer: u16,
    pub length: u16,
    pub destid: u16,
    pub reserved: u16,
}

#[derive(Clone, Copy, Debug, Default, Eq, PartialEq, FromBytes, Immutable, IntoBytes)]
#[repr(C)]
pub struct Completion {
    pub buffer: u16,
    pub result: u16,
    pub reason: u16,
    pub flags: u16,
}

#[derive(Clone, Copy, Debug, Default, Eq, PartialEq, FromBytes, Immutable, IntoBytes)]
#[repr(C)]
pub struct Arrival {
    pub buffer: u16,
    pub length: u16,
    pub source: u16,
    pub flags: u16,
}

#[derive(Clone, Copy, Debug, Default, Eq, PartialEq, FromBytes, Immutable, IntoBytes)]
#[repr(C)]
pub struct Ring {
    pub produced: u32,
    pub pad0: [u32; 15],
    pub consumed: u32,
    pub pad1: [u32; 15],
}

#[derive(Clone, FromBytes, Immutable, IntoBytes)]
#[repr(C)]
pub struct Rings {
    pub send: Ring,
    pub completion: Ring,
    pub receive: Ring,
    pub gone: u32,
    pub held: u32,
    pub reserved: [u32; 30],
    pub sends: [Submission; RING_ENTRIES],
    pub completions: [Completion; RING_ENTRIES],
    pub arrivals: [Arrival; RING_ENTRIES],
}

#[derive(Clone, Copy, Debug, Default, Eq, PartialEq, FromBytes, Immutable, IntoBytes)]
#[repr(C)]
pub struct Leftover {
    pub dropped: u32,
    pub flags: u32,
}
