// SPDX-License-Identifier: GPL-2.0

//! A port's event log, and `/dev/srioN`, which serves it and remote atomics.

#[expect(unreachable_pub, reason = "srioctl's library exports the same file")]
mod abi;
mod atomic;
mod device;
mod log;
mod ring;

pub(crate) use self::{
    atomic::{
        AtomicOp,
        AtomicRequest,
        Atomics, //
    },
    device::EventDevice,
    log::{
        EventLog,
        Taken, //
    }, //
};

/// The sizes that a log may have, in records.
pub(crate) const CAPACITIES: core::ops::RangeInclusive<u32> = 16..=1 << 20;
