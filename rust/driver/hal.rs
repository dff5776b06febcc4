// SPDX-License-Identifier: GPL-2.0

//! What a back end provides. Unless it says otherwise, a method must not sleep.

use kernel::{
    device::{
        Bound,
        Core,
        Device, //
    },
    platform,
    prelude::*,
    sync::Arc,
    time::Delta, //
};
use rapidio::{
    doorbell::Doorbell,
    mailbox::MESSAGE_MAX,
    port_write::PortWrite,
    window::Windows,
    Remote, //
};
use srio_support::{
    irq::Line,
    platform::BusMaster,
    Attached, //
};

use crate::{
    events::AtomicRequest,
    hub::Hub,
    link::Link,
    statistics::Statistics,
    transfer::Engine, //
};

/// Both kinds of controller have 34-bit RapidIO addresses.
pub(crate) const ADDRESS_LIMIT: u64 = 1 << 34;

/// A kind of controller.
pub(crate) struct Chip {
    pub(crate) address_bits: u32,
    pub(crate) probe: Probe,
}

impl BusMaster for Chip {
    fn address_bits(&self) -> u32 {
        self.address_bits
    }
}

/// Maps a controller and brings it to a known state, with every interrupt line still unrequested.
pub(crate) type Probe =
    fn(&platform::Device<Core<'_>>, &Arc<Statistics>) -> Result<Arc<dyn Controller>>;

/// The parts of a controller that its ports share. Dropping it stops all DMA, and may sleep.
pub(crate) trait Controller: Send + Sync {
    /// Returns port `n` of those in use, counting from 0.
    fn port(&self, n: usize) -> Option<Arc<dyn Port>>;

    /// Returns interrupt line `n`, counting from 0, and its name.
    fn line(&self, n: usize) -> Option<(Arc<Line>, &'static CStr)>;

    /// Serves line `n` by calling into `hub`, and returns whether there was anything to do.
    fn interrupt(&self, n: usize, hub: &Hub) -> bool;

    /// Starts to call into `hub`, in hard interrupt context, for what no line reports. May sleep.
    fn start_polling(&self, _hub: Arc<Hub>) -> Result<Option<Attached>> {
        Ok(None)
    }

    /// Adds the chip's own files to a port's directory, until the result is dropped. May sleep.
    fn publish(&self, _port: &Device) -> Result<Option<KBox<dyn Send + Sync>>> {
        Ok(None)
    }

    /// Returns the number of mailboxes.
    fn mailboxes(&self) -> u8;

    /// Starts the sending side of a mailbox, for `entries` slots. May sleep.
    fn open_transmitter(&self, request: &OpenRequest<'_>) -> Result<KBox<dyn Transmitter>>;

    /// Starts the receiving side of a mailbox, not yet listening. May sleep.
    fn open_receiver(&self, request: &OpenRequest<'_>) -> Result<KBox<dyn Receiver>>;

    /// Takes the oldest doorbell. Called from one work item.
    fn take_doorbell(&self) -> Option<Doorbell>;

    /// Turns the interrupt for doorbells on or off. Any that are waiting raise it.
    fn listen_for_doorbells(&self, listen: bool);

    /// Moves a waiting port-write to `report`, and frees the hardware for the next. Calls are
    /// serialised with each other and with [`Controller::listen_for_port_writes`].
    fn take_port_write(&self, report: &mut PortWrite) -> Arrival;

    /// Starts or stops receiving port-writes. While it is stopped they may be lost without a sign.
    fn listen_for_port_writes(&self, listen: bool);

    /// Programs everything but mailboxes and port-writes again, after a reset of the controller. May sleep.
    fn restore(&self);
}

/// What [`Controller::take_port_write`] found.
#[derive(Clone, Copy)]
pub(crate) struct Arrival {
    /// A port-write was waiting.
    pub(crate) taken: bool,
    /// At least one has been lost. A loss that may have come after a port-write is reported when
    /// that is taken, or at the next call.
    pub(crate) lost: bool,
}

/// One port of a controller.
pub(crate) trait Port: srio_link::Port + Send + Sync {
    /// Returns whether device ids have 16 bits rather than 8.
    fn has_large_ids(&self) -> bool;

    /// Reads configuration space for a client, who may give any aligned `offset`.
    fn read_local(&self, offset: u32) -> Result<u32>;

    /// Writes configuration space for a client, unless that could break memory safety.
    fn write_local(&self, offset: u32, value: u32) -> Result;

    /// Makes a maintenance read. `link` knows the causes of failures that the controller captured.
    fn read_remote(&self, at: Remote, link: &Link) -> Result<u32>;

    /// Makes a maintenance write, and waits for its result.
    fn write_remote(&self, at: Remote, value: u32, link: &Link) -> Result;

    /// Sends a doorbell once, and waits for its result. `EAGAIN` means that it was not taken and
    /// may be sent again.
    fn send_doorbell(&self, destination: u16, info: u16, link: &Link) -> Result;

    /// Returns the address windows, if the hardware has any.
    fn windows(&self) -> Option<&dyn Windows> {
        None
    }

    /// Sets up the engines for transfers, of which there may be none. Called once. May sleep.
    fn engines(&self, dev: &Device<Bound>) -> Result<KVec<KBox<dyn Engine>>>;

    /// Performs an atomic operation at most once, and returns the old value. May sleep.
    fn atomic(&self, _request: AtomicRequest, _link: &Link) -> Result<u32> {
        Err(EOPNOTSUPP)
    }
}

/// The arguments for opening one side of a mailbox.
pub(crate) struct OpenRequest<'a> {
    pub(crate) dev: &'a Device<Bound>,
    /// The index of the port in its controller.
    pub(crate) port: u8,
    pub(crate) mailbox: usize,
    /// A power of two, from 2 to 1024.
    pub(crate) entries: usize,
}

/// Why a message was not delivered, or may not have been.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Failure {
    /// No response came, to it or to an earlier message for the same peer. It may have arrived.
    TimedOut,
    /// The peer answered with an error.
    Rejected,
    /// The peer kept asking for a retry.
    Refused,
    /// Its queue stood still for too long, as under an Xoff that is kept up.
    Congested,
    /// The link was not up.
    LinkDown,
    /// The controller failed or was reset. It may have arrived.
    Hardware,
    /// Its mailbox was closed first. It may have arrived.
    Closed,
    /// It had a length or a destination that cannot be sent.
    Invalid,
}

/// The sending side of an open mailbox. Calls are serialised. Dropping it may sleep.
pub(crate) trait Transmitter: Send {
    /// Queues a copy of 8 to 4096 bytes, for a `slot` that is not in use.
    fn send(&mut self, slot: u16, destination: u16, message: &[u8]) -> Result;

    /// Reports each slot that has finished, once and in any order, and restarts a halted unit.
    ///
    /// Returns how soon to call again if no interrupt can be relied on to ask for that.
    fn reap(
        &mut self,
        link_is_up: bool,
        finished: &mut dyn FnMut(u16, Result<(), Failure>),
    ) -> Option<Delta>;

    /// Notes that the controller was reset. The next reap makes up for it.
    fn restore(&mut self);

    /// Stops the unit and its interrupts. Only the drop follows.
    fn stop(&mut self);
}

/// The receiving side of an open mailbox. Calls are serialised. Dropping it may sleep.
pub(crate) trait Receiver: Send {
    /// Returns whether a message is waiting, and restarts a halted unit.
    fn has_message(&mut self) -> bool;

    /// Guesses whether a message is waiting or arriving, without reading a register.
    fn message_is_near(&self) -> bool {
        false
    }

    /// Moves the waiting message to `buffer`, and zeroes the rest of it.
    fn take(&mut self, buffer: &mut [u8; MESSAGE_MAX]) -> Result;

    /// Turns the interrupt off, or acknowledges it and turns it on. Waiting messages raise it.
    fn listen(&mut self, listen: bool);

    /// Notes that the controller was reset.
    fn restore(&mut self);

    /// Stops the unit and its interrupts. Only the drop follows.
    fn stop(&mut self);
}
