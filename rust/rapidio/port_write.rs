// SPDX-License-Identifier: GPL-2.0

//! Delivery of port-writes.

use kernel::{
    container_of,
    prelude::*, //
};

use crate::{
    bindings,
    lock::lock_ports,
    mport::Mport, //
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
    /// Fails with `EINVAL` if the sender is a switch that has no such port: the core would use the
    /// number as an index.
    pub fn deliver_port_write(&self, report: &PortWrite) -> Result {
        // The sender may be on the network of any port, and the core pins neither.
        let _ports = lock_ports();
        let (tag, mut payload) = (report.tag(), report.0);
        // SAFETY: The bus is registered while the core is loaded, and `has_tag` takes a `u32`. The
        // reference from the search keeps the sender alive under the core's own uncounted lookup.
        // The mport is initialised, and `rio_pw_msg` is a union of 16 words.
        unsafe {
            let (bus, tag) = (&raw const bindings::rio_bus_type, (&raw const tag).cast());
            let sender = bindings::bus_find_device(bus, core::ptr::null_mut(), tag, Some(has_tag));
            let is_valid = sender.is_null() || !lacks_port(sender, report.port());
            if is_valid {
                // Its result says only whether the sender could be serviced.
                bindings::rio_inb_pwrite_handler(self.as_raw(), payload.as_mut_ptr().cast());
            }
            bindings::put_device(sender);
            is_valid.then_some(()).ok_or(EINVAL)
        }
    }
}

/// # Safety
///
/// `dev` must be a live device on the RapidIO bus, and `tag` must point to a `u32`.
unsafe extern "C" fn has_tag(dev: *mut bindings::device, tag: *const c_void) -> c_int {
    // SAFETY: Every device on that bus is embedded in a `rio_dev`.
    unsafe { ((*container_of!(dev, bindings::rio_dev, dev)).comp_tag == *tag.cast()).into() }
}

/// # Safety
///
/// `dev` must be a live device on the RapidIO bus.
unsafe fn lacks_port(dev: *mut bindings::device, port: u8) -> bool {
    // SAFETY: Every device on that bus is embedded in a `rio_dev`, and these fields are constant.
    let (features, ports) = unsafe {
        let rdev = container_of!(dev, bindings::rio_dev, dev);
        ((*rdev).pef, ((*rdev).swpinfo >> 8) as u8)
    };
    // The core also keeps the ports' states as the bits of a `u32`.
    features & bindings::RIO_PEF_SWITCH != 0 && port >= ports.min(32)
}
