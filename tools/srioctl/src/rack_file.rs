// SPDX-License-Identifier: GPL-2.0

//! The rack file: what a rack should look like. Nothing here touches a device.

mod model;
mod print;
mod syntax;
mod validate;

pub use model::{Group, Link, RackFile, Reports, Slot, Socket, StaticRoute};
pub use validate::{LONGEST, Mistake, parse};
