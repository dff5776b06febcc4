// SPDX-License-Identifier: GPL-2.0

//! `include/uapi/linux/srio.h` in Rust, for the driver and for programs.
//!
//! `tests/header.rs` holds the two together. The derives prove that no structure has padding.

// Kbuild passes `no_std` as well.
#![allow(unused_attributes, clippy::duplicated_attributes)]
#![no_std]
#![forbid(unsafe_code)]
#![allow(missing_docs, reason = "the header documents every item")]

mod delivery;
mod device;
mod doorbell;
mod event;
mod ioctl;
mod link;
mod mailbox;
mod memory;
// Kbuild defines this for every kernel that can build the module.
#[cfg(not(CONFIG_RUST))]
pub mod mport;
mod named;

pub use delivery::*;
pub use device::*;
pub use doorbell::*;
pub use event::*;
pub use link::*;
pub use mailbox::*;
pub use memory::*;
