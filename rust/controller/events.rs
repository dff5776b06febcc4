// SPDX-License-Identifier: GPL-2.0

//! A port's event log.

#[expect(unreachable_pub, reason = "srioctl's library exports the same file")]
pub(crate) mod abi;
mod log;
mod ring;

pub(crate) use self::log::{
    EventLog,
    Taken, //
};
