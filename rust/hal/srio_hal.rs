// SPDX-License-Identifier: GPL-2.0

//! What a back end provides, as traits and plain data.
//!
//! Unless it says otherwise, a method may be called with interrupts off and must not sleep.

#![forbid(unsafe_code)]

mod chip;
mod mailboxes;
mod port;
mod requests;
mod signals;
mod transfers;

pub use chip::{
    Causes,
    Chip,
    Hardware,
    Options, //
};
pub use mailboxes::{
    Finished,
    Mailboxes,
    OpenRequest,
    Received,
    Receiver,
    Transmitter,
    ENTRIES, //
};
pub use port::{
    base_id,
    unassigned_id,
    Port, //
};
pub use requests::{
    maintenance_priority,
    AtomicOp,
    AtomicRequest,
    LogicalErrors,
    Operation,
    Requesters, //
};
pub use signals::{
    Arrival,
    DoorbellReceiver,
    PortWriteReceiver, //
};
pub use transfers::{
    Engine,
    Position,
    Progress,
    QUEUE_DEPTH, //
};
