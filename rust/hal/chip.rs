// SPDX-License-Identifier: GPL-2.0

//! A controller as a whole: what it consists of, its interrupts and its reset.

use srio_link::Audit;
use srio_support::{
    irq::Line,
    prelude::*,
    sysfs::Directory, //
};

use crate::{
    mailboxes::Mailboxes,
    port::Port,
    requests::Requesters,
    signals::{
        DoorbellReceiver,
        PortWriteReceiver, //
    }, //
};

/// The module's parameters that concern a back end. `modinfo` describes each.
#[derive(Clone, Copy)]
#[expect(missing_docs)]
pub struct Options {
    pub accept_all: bool,
    pub fabric_register_access: bool,
    pub keep_firmware_windows: bool,
    pub messages_by_port: bool,
    pub dma_staging: bool,
    pub cpu_read_max: u16,
    pub cpu_write_max: u16,
}

/// What a back end's probe gives: a controller in a known state, with no line requested yet.
///
/// Dropping the last reference to a part stops its DMA, and may sleep.
pub struct Hardware {
    /// What belongs to no port or unit.
    pub chip: Arc<dyn Chip>,
    /// The ports that are in use, of which there is at least one.
    pub ports: KVec<Arc<dyn Port>>,
    /// The interrupt lines with their names. [`Chip`] knows each by its place here.
    pub lines: KVec<(Arc<Line>, &'static CStr)>,
    /// The width of the RapidIO addresses that the ports can send.
    pub address_bits: u32,
    /// The only unit that every controller has, for the sake of maintenance.
    pub requesters: KBox<dyn Requesters>,
    /// The message unit.
    pub mailboxes: Option<Arc<dyn Mailboxes>>,
    /// The doorbell unit.
    pub doorbells: Option<Arc<dyn DoorbellReceiver>>,
    /// The port-write unit.
    pub port_writes: Option<KBox<dyn PortWriteReceiver>>,
}

/// Why a line has been raised. With none of them, that was not this controller's doing.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Causes {
    /// A bit for each mailbox whose transmitter may have something to report.
    pub sent: u8,
    /// A bit for each mailbox whose receiver needs a look.
    pub received: u8,
    /// The doorbell unit needs a look.
    pub doorbells: bool,
    /// The port-write unit needs a look.
    pub port_writes: bool,
    /// The standard registers may show an error, of a port or of the logical layer.
    pub errors: bool,
    /// An engine has got on.
    pub transfers: bool,
    /// The chip has seen for itself that the line is not stuck.
    pub progress: bool,
}

/// The parts of a controller that its ports and units share.
pub trait Chip: Send + Sync {
    /// Returns whether the port-write unit should be looked at before the causes of `line` are asked
    /// for, since it loses the next meanwhile.
    fn has_urgent_port_writes(&self, _line: usize) -> bool {
        false
    }

    /// Begins to serve an interrupt. [`Chip::end_interrupt`] always follows.
    fn begin_interrupt(&self, line: usize) -> Causes;

    /// Ends it, once `causes` have been served. Both `found` and the result say whether there was
    /// anything to do: a line that keeps having nothing is masked.
    fn end_interrupt(&self, line: usize, causes: Causes, found: bool) -> bool;

    /// Starts to call `serve`, in hard interrupt context, when line 0 should be raised and will
    /// not be. May sleep.
    fn start_polling(&self, _serve: KBox<dyn Fn() + Send + Sync>) -> Result<Option<Attached>> {
        Ok(None)
    }

    /// Adds the chip's own files to a port's directory. May sleep.
    fn publish(&self, _port: &Directory) -> Result {
        Ok(())
    }

    /// Returns whether the controller has been reset since probe or [`Chip::restore`].
    fn was_reset(&self) -> bool;

    /// Programs it again after a reset, but for the settings, receivers and port-writes. Every link
    /// is closed to clients. Calls are serialised with [`Chip::audit`]. May sleep.
    fn restore(&self);

    /// Puts right the shared units, as far as the fabric can reach their registers.
    fn audit(&self, _audit: &mut Audit) {}

    /// Stops the doorbell unit and the engines from writing to memory, and waits for them. Nothing
    /// else is using the controller any more. May sleep.
    fn halt(&self) {}
}
