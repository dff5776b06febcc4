// SPDX-License-Identifier: GPL-2.0

//! The units that receive doorbells and port-writes.

use rapidio::{
    doorbell::Doorbell,
    port_write::PortWrite, //
};
use srio_link::Audit;

/// How a chip treats the doorbells that it receives.
#[derive(Clone, Copy)]
pub struct DoorbellTraits {
    /// It keeps their sources and their order.
    pub has_queue: bool,
    /// It refuses a payload that has any other bit set.
    pub payload_bits: u16,
}

/// The receiving side of the doorbell unit. A chip without one is asked to send none either.
pub trait DoorbellReceiver: Send + Sync {
    /// Returns how it treats them.
    fn traits(&self) -> DoorbellTraits;

    /// Takes the oldest doorbell. Called from one work item.
    fn take(&self) -> Option<Doorbell>;

    /// Turns the interrupt on or off. Doorbells that are waiting raise it.
    fn listen(&self, listen: bool);
}

/// The port-write unit. Calls are serialised. Dropping it may sleep.
pub trait PortWriteReceiver: Send {
    /// Moves a waiting port-write to `report`, and frees the hardware for the next.
    fn take(&mut self, report: &mut PortWrite) -> Arrival;

    /// Programs the unit and starts it, or stops it. Port-writes may then be lost without a sign.
    fn listen(&mut self, listen: bool);

    /// Holds its interrupt back, or lets it through, and goes on receiving. That may hold back
    /// whatever shares its line.
    fn mask(&mut self, masked: bool);

    /// Notes the registers that the fabric has changed.
    fn audit(&self, _audit: &mut Audit) {}

    /// Returns whether the stopped unit has finished writing to memory.
    fn is_idle(&self) -> bool {
        true
    }
}

/// What [`PortWriteReceiver::take`] found.
#[derive(Clone, Copy)]
pub struct Arrival {
    /// A port-write was waiting.
    pub taken: bool,
    /// At least one has been lost. A loss that may have come after a port-write is reported when
    /// that is taken, or at the next call.
    pub lost: bool,
}
