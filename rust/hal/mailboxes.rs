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

use crate::frames::Frames;

/// How many entries a side of a mailbox may have.
pub const ENTRIES: RangeInclusive<usize> = 2..=1024;

/// How a chip treats messages.
#[derive(Clone, Copy)]
pub struct MessageTraits {
    /// It gives the length and the source of each that it receives.
    pub describes_arrivals: bool,
    /// It uses a program's frames itself. Those for receiving have to be contiguous.
    pub is_direct: bool,
    /// It sends only powers of two, rather than any number of double-words.
    pub needs_power_of_two: bool,
}

impl MessageTraits {
    /// Returns the size in which `length` bytes travel, where that is from 1 to 4096.
    #[inline]
    pub fn padded(self, length: u16) -> u16 {
        let last = length.wrapping_sub(1) | 7;
        match self.needs_power_of_two {
            true => (u16::MAX >> last.leading_zeros()).wrapping_add(1),
            false => last.wrapping_add(1),
        }
    }
}

/// The mailboxes, which a controller's ports share.
pub trait Mailboxes: Send + Sync {
    /// Returns how many there are, from 1 to 4.
    fn count(&self) -> u8;

    /// Returns how they treat messages.
    fn traits(&self) -> MessageTraits;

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
    /// One for each entry, if a program opens it. It has from 16 to 256 for receiving.
    pub frames: Option<&'a Arc<Frames>>,
    /// It is reaped at least every millisecond, so its messages need not interrupt.
    pub is_polled: bool,
}

/// A message in a program's frame.
#[derive(Clone, Copy, Default)]
pub struct Outgoing {
    /// Below `entries`, and not in use.
    pub frame: u16,
    /// As from [`MessageTraits::padded`].
    pub size: u16,
}

/// Takes the one result of the messages that were in some frames, and were for one peer.
pub type Finished<'a> = &'a mut dyn FnMut(&[u16], Result<(), Reason>);

/// The sending side of an open mailbox. Calls are serialised. Dropping it may sleep.
///
/// It sends each message at most once, and those for one peer in order.
pub trait Transmitter: Send {
    /// Queues a copy of 8 to 4096 bytes, in a `frame` that is below `entries` and not in use.
    ///
    /// Returns how soon a reap is needed if no interrupt has come by then.
    fn send(&mut self, frame: u16, destination: u16, message: &[u8]) -> Result<Option<Delta>>;

    /// Queues the first of a program's `messages`, or fails with none queued.
    ///
    /// Returns how many, and how soon a reap is needed. None is queued only if a reap will come.
    fn send_frames(
        &mut self,
        destination: u16,
        messages: &[Outgoing],
    ) -> Result<(usize, Option<Delta>)>;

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

/// A message that has been put in a program's frame.
pub struct Incoming {
    /// Which one.
    pub frame: u16,
    /// The CPU has moved it there.
    pub is_copy: bool,
    /// Messages just before it may have been dropped.
    pub follows_loss: bool,
    /// What else is known of it.
    pub received: Received,
}

/// What is left in a unit that has stopped.
#[derive(Clone, Copy, Default)]
pub struct Backlog {
    /// How many messages.
    pub count: usize,
    /// Others may have been dropped since the last that was delivered.
    pub has_lost: bool,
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

    /// Gives the waiting message to the program that has `frames`.
    ///
    /// Frames are used in turn, and `next` is free. While the program has none, any may come next.
    fn deliver(&mut self, frames: &Frames, next: u16) -> Result<Incoming>;

    /// Takes back the oldest `count` of the frames that the program has.
    fn release(&mut self, _count: usize) {}

    /// Returns whether the interrupt would stay quiet for the messages that the program has.
    fn can_listen(&self) -> bool {
        true
    }

    /// Turns the interrupt off, or acknowledges it and turns it on. Waiting messages raise it.
    fn listen(&mut self, listen: bool);

    /// Notes that the controller was reset.
    fn restore(&mut self);

    /// Puts right the unit, as far as the fabric can reach its registers.
    fn audit(&mut self, _audit: &mut Audit) {}

    /// Begins to stop the unit, and its interrupts. What it has received can still be delivered, but
    /// it is not restored, audited or listened to again.
    fn stop(&mut self);

    /// Returns what has not been delivered, once the unit has come to rest.
    fn backlog(&mut self) -> Option<Backlog>;
}
