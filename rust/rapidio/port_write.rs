// SPDX-License-Identifier: GPL-2.0

//! Delivery of port-writes.

use kernel::prelude::*;

use crate::{
    bindings,
    link_loss,
    lock::lock_ports,
    mport::Mport,
    rdev::{
        Found,
        Rdev, //
    }, //
};

/// The payload of a port-write, in CPU order and padded with zeroes.
#[derive(Clone, Copy, Default)]
pub struct PortWrite(pub [u32; 16]);

impl PortWrite {
    /// Returns the sender's component tag, as far as the core compares it.
    #[inline]
    pub fn tag(&self) -> u32 {
        self.0[0] & bindings::RIO_CTAG_UDEVID
    }

    /// Returns the sender's port that the report is about.
    #[inline]
    pub fn port(&self) -> u8 {
        self.0[2] as u8
    }
}

impl Mport {
    /// Hands `report` to the core, which tells its clients and services the switch. May sleep.
    ///
    /// The core is kept from locking out a port whose link is down.
    ///
    /// Fails with `EINVAL` if the sender is a switch that has no such port: the core would use the
    /// number as an index.
    pub fn deliver_port_write(&self, report: &PortWrite) -> Result {
        // The sender may be on the network of any port, and the core pins neither.
        let mut all_ports = lock_ports();
        // The reference keeps the sender alive under the core's own uncounted lookup.
        let found = Found::by(|rdev| rdev.tag() == report.tag());
        let sender = found.as_ref().map(Found::get);
        let switch = sender.and_then(Rdev::switch);
        // The core also keeps the ports' states as the bits of a `u32`.
        if switch.is_some_and(|(_, ports)| report.port() >= ports.min(32)) {
            return Err(EINVAL);
        }
        let mut payload = report.0;
        // SAFETY: The mport is initialised, and `rio_pw_msg` is a union of 16 words.
        let mut handler = || unsafe {
            // Its result says only whether the sender could be serviced.
            bindings::rio_inb_pwrite_handler(self.as_raw(), payload.as_mut_ptr().cast());
        };
        match sender {
            Some(sender) => link_loss::conceal_during(&mut all_ports, sender, handler),
            None => handler(),
        }
        Ok(())
    }
}
