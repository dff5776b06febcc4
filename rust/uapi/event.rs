// SPDX-License-Identifier: GPL-2.0

//! The records of the event log.

use zerocopy_derive::{FromBytes, Immutable, IntoBytes};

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

pub const WIDTH_NONE: u32 = u32::MAX;

pub const EVENT_WORDS: usize = 16;
pub type Words = [u32; EVENT_WORDS];

/// `words` stands for the whole union. Each other member converts to and from it.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq, FromBytes, Immutable, IntoBytes)]
#[repr(C)]
pub struct Event {
    pub seq: u64,
    pub time_ns: u64,
    pub kind: u32,
    pub flags: u32,
    pub words: Words,
}

#[derive(Clone, Copy, Debug, Default, Eq, PartialEq, FromBytes, Immutable, IntoBytes)]
#[repr(C)]
pub struct Gap {
    pub missed: u64,
    pub cause: u32,
    pub reserved: u32,
}

#[derive(Clone, Copy, Debug, Default, Eq, PartialEq, FromBytes, Immutable, IntoBytes)]
#[repr(C)]
pub struct LinkChange {
    pub state: u32,
    pub cause: u32,
    pub failure: u32,
    pub width: u32,
    pub duration_us: u32,
}

#[derive(Clone, Copy, Debug, Default, Eq, PartialEq, FromBytes, Immutable, IntoBytes)]
#[repr(C)]
pub struct Error {
    pub status: u32,
    pub port_detect: u32,
    pub attributes: u32,
    pub capture: [u32; 4],
    pub lt_detect: u32,
    pub lt_address: u32,
    pub lt_ids: u32,
    pub lt_control: u32,
    pub retry_alarm: u32,
}

#[derive(Clone, Copy, Debug, Default, Eq, PartialEq, FromBytes, Immutable, IntoBytes)]
#[repr(C)]
pub struct Undelivered {
    pub what: u32,
    pub reason: u32,
    pub destid: u32,
    pub mailbox: u32,
    pub number: u32,
}

#[derive(Clone, Copy, Debug, Default, Eq, PartialEq, FromBytes, Immutable, IntoBytes)]
#[repr(C)]
pub struct Tampering {
    pub offset: u32,
    pub found: u32,
    pub restored: u32,
}

#[derive(Clone, Copy, Debug, Default, Eq, PartialEq, FromBytes, Immutable, IntoBytes)]
#[repr(C)]
pub struct StuckPort {
    pub port: u32,
    pub status: u32,
}

macro_rules! payloads {
    ($($type:ident)*) => {$(
        impl $type {
            #[inline]
            pub fn to_words(self) -> Words {
                let own: [u32; core::mem::size_of::<$type>() / 4] = zerocopy::transmute!(self);
                core::array::from_fn(|index| own.get(index).copied().unwrap_or(0))
            }

            #[inline]
            pub fn from_words(words: Words) -> Self {
                zerocopy::transmute!(#![allow(shrink)] words)
            }
        }
    )*};
}

payloads!(Gap LinkChange Error Undelivered Tampering StuckPort);
