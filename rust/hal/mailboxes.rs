// SPDX-License-Identifier: GPL-2.0

//! The message unit.

use core::ops::RangeInclusive;

use rapidio::mailbox::{
    Fetch,
    Filled,
    ReceiveBuffer, //
};
use srio_common::LinkState;
use srio_link::{
    Audit,
    Reason, //
};
use srio_support::prelude::*;

/// How many entries a side of a mailbox may have.
pub const ENTRIES: RangeInclusive<usize> = 2..=1024;

/// The mailboxes, which a controller's ports share.
pub trait Mailboxes: Send + Sync {
    /// Returns how many there are, from 1 to 4.
    fn count(&self) -> u8;

    /// Starts the sending side of a mailbox. May sleep.
    fn open_transmitter(&self, request: &OpenRequest<'_>) -> Result<KBox<dyn Transmitter>>;

    /// Starts the receiving side of a mailbox, not yet listening. May sleep.
    fn open_receiver(&self, request: &OpenRequest<'_>) -> Result<KBox<dyn Receiver>>;
}

/// The arguments for opening one side of a mailbox.
pub struct OpenRequest<'a> {
    /// The controller's device.
    pub dev: &'a Device<Bound>,
    /// The link of the port through which it is opened.
    pub link: &'a Arc<LinkState>,
    /// Below [`Mailboxes::count`].
    pub mailbox: usize,
    /// A power of two in [`ENTRIES`].
    pub entries: usize,
}

/// Takes the result of the message that was in a frame.
pub type Finished<'a> = &'a mut dyn FnMut(u16, Result<(), Reason>);

/// The sending side of an open mailbox. Calls are serialised. Dropping it may sleep.
///
/// It sends each message at most once, and those for one peer in order.
pub trait Transmitter: Send {
    /// Queues a copy of 8 to 4096 bytes, in a `frame` that is below `entries` and not in use.
    ///
    /// Returns how soon a reap is needed if no interrupt has come by then.
    fn send(&mut self, frame: u16, destination: u16, message: &[u8]) -> Result<Option<Delta>>;

    /// Reports each frame that has finished, once and in any order, and restarts a halted unit.
    ///
    /// Returns how soon to call again if no interrupt can be relied on to ask for that.
    fn reap(&mut self, finished: Finished<'_>) -> Option<Delta>;

    /// Begins to take the mailbox's messages back. Only the drop follows.
    fn stop(&mut self);
}

/// What a chip knows of a message that it has received.
#[derive(Clone, Copy, Default)]
pub struct Received {
    /// How many bytes it has. Without that, it fills the buffer and ends in zeroes.
    pub length: Option<u16>,
    /// The id of its sender.
    pub source: Option<u16>,
}

/// The receiving side of an open mailbox. Calls are serialised. Dropping it may sleep.
pub trait Receiver: Send {
    /// Returns whether a message is waiting, and restarts a halted unit.
    fn has_message(&mut self) -> bool;

    /// Guesses whether a message is waiting or arriving, without reading a register.
    fn message_is_near(&self) -> bool {
        false
    }

    /// Moves the waiting message to `buffer`.
    fn take<'a>(
        &mut self,
        buffer: ReceiveBuffer,
        fetch: &'a Fetch,
    ) -> Result<(Filled<'a>, Received)>;

    /// Turns the interrupt off, or acknowledges it and turns it on. Waiting messages raise it.
    fn listen(&mut self, listen: bool);

    /// Notes that the controller was reset.
    fn restore(&mut self);

    /// Puts right the unit, as far as the fabric can reach its registers.
    fn audit(&mut self, _audit: &mut Audit) {}

    /// Stops the unit and its interrupts. Only the drop follows.
    fn stop(&mut self);
}
