// SPDX-License-Identifier: GPL-2.0

//! The devices of a port's fabric, with their names and places, whether or not they answer now.
//!
//! The kernel's scan or `up` has recorded them. What neither has, a survey finds.

mod device;
pub mod listing;
mod load;
mod merge;
mod names;
mod tags;
mod tree;

pub use device::{Device, Place, TO_ENDPOINT};
pub use tree::Topology;
