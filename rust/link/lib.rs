// SPDX-License-Identifier: GPL-2.0

//! Error handling for one Serial RapidIO port, free of any kernel or chip.
//!
//! A chip implements [`Port`]. [`Health`] collects the port's errors, from an interrupt or by
//! polling, and raises [`Alarms`]. [`Recovery`] takes those and the time, does one short step, and
//! says when it wants the next. Nothing here sleeps, allocates or reads a clock.

// Kbuild passes `no_std` as well.
#![allow(unused_attributes, clippy::duplicated_attributes)]
#![no_std]
#![forbid(unsafe_code)]

#[macro_use(named_enum)]
extern crate srio_uapi;

mod ack_ids;
mod address;
mod apply;
mod audit;
pub mod capture;
pub mod errors;
pub mod health;
mod partner;
mod port;
mod record;
mod recovery;
pub mod regs;
pub mod settings;
mod state;
mod storm;
mod survey;

pub use ack_ids::{AckIds, Numbering};
pub use audit::Audit;
pub use capture::Capture;
pub use health::{Alarms, Health};
pub use partner::Partner;
pub use port::{Layout, Maintenance, Port, Registers};
pub use record::Record;
pub use recovery::{Recovery, Request, Tally};
pub use regs::Map;
pub use settings::{parse_number, Setting, Settings};
pub use srio_uapi::{Cause, Failure, Reason, State, StuckPort, Tampering, Width};
pub use state::{Change, Report};

/// A point on a monotonic clock, in microseconds.
pub type Micros = u64;
