// SPDX-License-Identifier: GPL-2.0

//! RapidIO messages, doorbells and remote memory, through `/dev/srioN`.
//!
//! ```no_run
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let port = srio::Port::open(0)?;
//! let mailbox = srio::Mailbox::open(&port, 0)?;
//! mailbox.send(1, b"are you there?")?;
//!
//! let mut buffer = srio::MessageBuffer::new();
//! println!("{:?}", mailbox.receive(&mut buffer)?.data());
//! # Ok(()) }
//! ```
//!
//! | Type | Is for |
//! |---|---|
//! | [`Port`] | What the controller can do, and transfers to and from a device's memory |
//! | [`Mailbox`] | One message for each call, from any number of threads |
//! | [`Rings`] | Batches of messages, with no copy and no system call for each |
//! | [`Doorbells`] | Sending doorbells, and receiving them with time stamps |
//! | [`Window`] | Loads and stores in a device's memory |
//!
//! A send succeeds only if the device has acknowledged it. A signal that is handled can end a
//! wait, with an error of the kind [`Interrupted`](std::io::ErrorKind::Interrupted).

mod doorbells;
mod error;
mod mailbox;
mod memory;
mod message;
mod options;
mod port;
mod rings;
mod sys;
mod window;

pub use doorbells::{Batch, Doorbell, Doorbells, Range, Record};
pub use error::{Error, Result, SendError};
pub use mailbox::{Mailbox, MessageBuffer};
pub use memory::Transfer;
pub use message::{Leftover, Message};
pub use options::Options;
pub use port::{Capabilities, Port};
pub use rings::{Buffer, Completion, Completions, Receiver, Rings, Sender};
pub use rustix::io::Errno;
pub use srio_uapi::{MESSAGE_MAX, Outcome, Reason};
pub use window::{Stores, Window};
