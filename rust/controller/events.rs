// SPDX-License-Identifier: GPL-2.0

//! A port's event log.

mod log;
mod ring;

pub(crate) use self::log::{
    EventLog,
    Taken, //
};
