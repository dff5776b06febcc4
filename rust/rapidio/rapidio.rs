// SPDX-License-Identifier: GPL-2.0

//! RapidIO master ports.
//!
//! A driver creates an [`Mport`], implements [`Operations`], and joins the two in a
//! [`Registration`]. The C core neither pins a driver nor waits for its callbacks, and trusts what
//! arrives from the wire; this crate makes up for each of those.
//!
//! C header: `include/linux/rio.h`

pub mod dma;
pub mod doorbell;
pub mod mailbox;
pub mod port_write;
pub mod window;

mod gate;
mod id;
mod link_loss;
mod lock;
mod mport;
mod network;
mod ops;
mod owned;
mod rdev;
mod registration;
mod switch;
mod trampolines;

pub use mport::{
    Config,
    Mport, //
};
pub use ops::{
    Attributes,
    LinkRate,
    LinkWidth,
    Operations,
    Remote, //
};
pub use registration::Registration;

use srio_bindings as bindings;
