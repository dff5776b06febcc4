// SPDX-License-Identifier: GPL-2.0

//! A Serial RapidIO controller in service, over any back end.
//!
//! `Documentation/design.md` describes the contexts, the locks and the order of teardown.

#![forbid(unsafe_code)]

mod budget;
mod device;
mod doorbell;
mod errors;
mod events;
mod hub;
mod identity;
mod interrupt;
mod link;
mod lookout;
mod mailbox;
mod port;
mod port_write;
mod requests;
mod service;
mod supervisor;
mod transfer;
mod wakeup;

pub use service::{
    Config,
    Controller, //
};
