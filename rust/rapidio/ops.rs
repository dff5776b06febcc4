// SPDX-License-Identifier: GPL-2.0

//! What a master-port driver implements.

use srio_support::prelude::*;

use crate::{
    bindings,
    mailbox::{
        Fetch,
        Filled,
        ReceiveBuffer,
        Upcall, //
    },
    window::Windows, //
};

/// A register of another device.
#[derive(Clone, Copy)]
pub struct Remote {
    /// The id that routes the request. It fits the port's transport size.
    pub id: u16,
    /// The number of switches to pass.
    pub hops: u8,
    /// The offset in configuration space: word-aligned, and below 16 MiB.
    pub offset: u32,
}

/// The rate of one lane.
#[derive(Clone, Copy)]
#[repr(u32)]
pub enum LinkRate {
    /// 1.25 Gbaud.
    Mbaud1250 = bindings::rio_link_speed_RIO_LINK_125,
    /// 2.5 Gbaud.
    Mbaud2500 = bindings::rio_link_speed_RIO_LINK_250,
    /// 3.125 Gbaud.
    Mbaud3125 = bindings::rio_link_speed_RIO_LINK_312,
    /// 5 Gbaud.
    Mbaud5000 = bindings::rio_link_speed_RIO_LINK_500,
    /// 6.25 Gbaud.
    Mbaud6250 = bindings::rio_link_speed_RIO_LINK_625,
}

/// The lanes in use.
#[derive(Clone, Copy)]
#[repr(u32)]
pub enum LinkWidth {
    /// Lane 0 alone.
    One = bindings::rio_link_width_RIO_LINK_1X,
    /// The redundant lane alone.
    OneRedundant = bindings::rio_link_width_RIO_LINK_1XR,
    /// Two lanes.
    Two = bindings::rio_link_width_RIO_LINK_2X,
    /// Four lanes.
    Four = bindings::rio_link_width_RIO_LINK_4X,
    /// Eight lanes.
    Eight = bindings::rio_link_width_RIO_LINK_8X,
    /// Sixteen lanes.
    Sixteen = bindings::rio_link_width_RIO_LINK_16X,
}

/// The answer to `rio_query_mport`.
pub struct Attributes {
    /// The rate of the link.
    pub rate: LinkRate,
    /// The width of the link.
    pub width: LinkWidth,
}

/// The operations of a master port.
///
/// They run on any CPU at any time, from before [`Registration::new`] returns until its drop does.
/// Unless it says otherwise, a method may be called with interrupts off and must not sleep.
/// Maintenance and doorbells may sleep if their caller may, which they have to find out.
/// Configuration space is accessed in whole words; narrower accesses are built from those.
///
/// A port whose [`Config`] has no doorbells is never asked to send one, and one that has no
/// mailboxes is never asked to open one. Clients get `EOPNOTSUPP`, as they do without windows.
///
/// [`Config`]: crate::Config
/// [`Registration::new`]: crate::Registration::new
pub trait Operations: Send + Sync + 'static {
    /// Reads the port's own configuration space. `offset` is aligned, but may be any value.
    fn read_local(&self, offset: u32) -> Result<u32>;

    /// Writes the port's own configuration space. `offset` is aligned, but may be any value.
    fn write_local(&self, offset: u32, value: u32) -> Result;

    /// Makes a maintenance read. Failure is how the core detects that a device is absent.
    fn read_remote(&self, at: Remote) -> Result<u32>;

    /// Makes a maintenance write, which must be complete on return.
    fn write_remote(&self, at: Remote, value: u32) -> Result;

    /// Sends a doorbell. `EINPROGRESS` means that it is queued, and its result not yet known.
    fn send_doorbell(&self, destination: u16, info: u16) -> Result;

    /// Describes the link. May sleep.
    fn attributes(&self) -> Attributes;

    /// Returns the address windows, if the hardware has any.
    fn windows(&self) -> Option<&dyn Windows>;

    /// Opens a mailbox for `entries` outstanding messages, and returns where it will report
    /// completions. May sleep.
    fn open_outbound(
        &self,
        dev: &Device<Bound>,
        mailbox: usize,
        entries: usize,
    ) -> Result<Arc<Upcall>>;

    /// Closes a mailbox that was opened. Its upcall is already cut off. May sleep.
    fn close_outbound(&self, mailbox: usize);

    /// Queues a copy of `message`, which is `Err` if the client's arguments are unusable.
    ///
    /// Clients count a slot for every call, so even a failed one must be completed in its turn,
    /// though never from within this call. They take `EBUSY` to mean "queue it again".
    fn send(&self, mailbox: usize, message: Result<(u16, &[u8])>) -> Result;

    /// Opens a mailbox for `entries` posted buffers, and returns where it will report arrivals. May
    /// sleep.
    fn open_inbound(
        &self,
        dev: &Device<Bound>,
        mailbox: usize,
        entries: usize,
    ) -> Result<Arc<Upcall>>;

    /// Closes a mailbox that was opened. Its upcall is already cut off. May sleep.
    fn close_inbound(&self, mailbox: usize);

    /// Takes a buffer for a later message.
    fn post_buffer(&self, mailbox: usize, buffer: ReceiveBuffer) -> Result;

    /// Copies the oldest message to the oldest buffer, if there are both.
    fn receive<'a>(&self, mailbox: usize, fetch: &'a Fetch) -> Option<Filled<'a>>;
}
