// SPDX-License-Identifier: GPL-2.0

//! What the back ends and the controller both build on. It knows no chip, and touches no register.

#![forbid(unsafe_code)]

mod deadline;
mod doubt;
mod fifo;
mod link;
mod peers;
mod slots;
mod statistics;
mod turn;

pub use deadline::*;
pub use doubt::*;
pub use fifo::*;
pub use link::*;
pub use peers::*;
pub use slots::*;
pub use statistics::*;
pub use turn::*;
