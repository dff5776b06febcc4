// SPDX-License-Identifier: GPL-2.0

//! The entry points for windows.

// `dma_addr_t` has 32 or 64 bits.
#![allow(clippy::useless_conversion, clippy::unnecessary_fallible_conversions)]

use kernel::prelude::*;

use super::entry::{
    status,
    Entry, //
};
use crate::{
    bindings::{
        dma_addr_t,
        rio_mport, //
    },
    ops::Operations,
    window::Windows, //
};

impl<T: Operations> Entry<'_, T> {
    fn with_windows(&self, call: impl FnOnce(&dyn Windows) -> Result) -> c_int {
        status(self.enter(|driver| call(driver.windows().ok_or(EOPNOTSUPP)?)))
    }
}

pub(super) unsafe extern "C" fn map_inbound<T: Operations>(
    raw: *mut rio_mport,
    local: dma_addr_t,
    remote: u64,
    size: u64,
    _flags: u32,
) -> c_int {
    // SAFETY: By the table's contract.
    let port = unsafe { Entry::<T>::new(raw) };
    port.with_windows(|windows| windows.map_inbound(local.into(), remote, size.try_into()?))
}

/// If the gate is closed, so is every inbound window.
pub(super) unsafe extern "C" fn unmap_inbound<T: Operations>(
    raw: *mut rio_mport,
    local: dma_addr_t,
) {
    // SAFETY: By the table's contract.
    unsafe { Entry::<T>::new(raw) }.with_windows(|windows| {
        windows.unmap_inbound(local.into());
        Ok(())
    });
}

pub(super) unsafe extern "C" fn map_outbound<T: Operations>(
    raw: *mut rio_mport,
    id: u16,
    remote: u64,
    size: u32,
    _flags: u32,
    local: *mut dma_addr_t,
) -> c_int {
    // SAFETY: By the table's contract.
    let port = unsafe { Entry::<T>::new(raw) };
    port.with_windows(|windows| {
        let span = windows.map_outbound(port.mport.check_id(id)?, remote, size)?;
        // The client will use `size` bytes, whatever the driver has found.
        let address = dma_addr_t::try_from(span.start()).ok();
        let Some(address) = address.filter(|_| span.size() >= size.into()) else {
            windows.unmap_outbound(id, remote);
            return Err(ERANGE);
        };
        // SAFETY: By the table's contract `local` is writable.
        unsafe { local.write(address) };
        Ok(())
    })
}

/// If the gate is closed, the driver shuts the window.
pub(super) unsafe extern "C" fn unmap_outbound<T: Operations>(
    raw: *mut rio_mport,
    id: u16,
    remote: u64,
) {
    // SAFETY: By the table's contract.
    unsafe { Entry::<T>::new(raw) }.with_windows(|windows| {
        windows.unmap_outbound(id, remote);
        Ok(())
    });
}
