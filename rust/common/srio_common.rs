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

pub use deadline::{
    next_look,
    sum,
    wait_for_stop,
    Deadline,
    PATIENCE, //
};
pub use doubt::Doubt;
pub use fifo::Fifo;
pub use link::{
    LinkState,
    Timing, //
};
pub use peers::{
    Form,
    Peer,
    Peers, //
};
pub use slots::Inquiry;
pub use statistics::{
    Counter,
    Statistics, //
};
pub use turn::{
    Turn,
    RESERVATION, //
};
