// SPDX-License-Identifier: GPL-2.0

//! A mailbox whose buffers and queues are shared with the driver.

mod receiver;
mod sender;
mod shared;

pub use receiver::Receiver;
pub use sender::{Buffer, Completion, Completions, Sender};

use crate::{error::Result, options::Options, port::Port, sys};
use rustix::event::PollFlags;
use shared::Shared;
use std::{
    os::fd::{AsFd, BorrowedFd},
    sync::Arc,
    time::Duration,
};

/// A mailbox that sends and receives in batches, with no copy.
///
/// Its halves can be borrowed at once, or moved to two threads. It closes when both are dropped.
///
/// ```no_run
/// # fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let port = srio::Port::open(0)?;
/// let srio::Rings { mut sender, mut receiver } = srio::Rings::open(&port, 0)?;
///
/// while let Some(mut buffer) = sender.buffer() {
///     buffer[..8].copy_from_slice(b"a sample");
///     buffer.submit(1, 8);
/// }
/// while sender.in_flight() > 0 {
///     sender.wait(None)?;
///     sender.completions().try_for_each(|completion| completion.result())?;
/// }
///
/// receiver.wait(None)?;
/// let seen = receiver.arrivals().inspect(|it| println!("{:?}", it.data())).count();
/// receiver.release(seen);
/// # Ok(()) }
/// ```
#[derive(Debug)]
pub struct Rings {
    /// The sending side. If that is not open, it has no buffers.
    pub sender: Sender,
    /// The receiving side. If that is not open, nothing arrives.
    pub receiver: Receiver,
}

impl Rings {
    /// Opens both sides of mailbox `number`, which is the same here and at the peers.
    pub fn open(port: &Port, number: u32) -> Result<Self> {
        Self::open_with(port, number, Options::BOTH)
    }

    /// Opens the sides that `options` give buffers.
    pub fn open_with(port: &Port, number: u32, options: Options) -> Result<Self> {
        let file = options.open(port, number, srio_uapi::MAILBOX_RINGS)?;
        let shared = Arc::new(Shared::new(file)?);
        Ok(Self {
            sender: Sender::new(shared.clone(), options.send_buffers as usize)?,
            receiver: Receiver::new(shared, options.receive_buffers as usize)?,
        })
    }

    /// Does a [kick](Sender::kick), and waits for a completion or an arrival.
    /// Returns `false` if the time ran out.
    pub fn wait(&self, timeout: Option<Duration>) -> Result<bool> {
        let ready = sys::wait(self, PollFlags::IN | PollFlags::OUT, timeout);
        self.sender.unless_stranded(ready)
    }
}

/// `POLLIN` says that an arrival waits, and `POLLOUT` that a completion does.
impl AsFd for Rings {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.sender.as_fd()
    }
}
