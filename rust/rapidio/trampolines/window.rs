// SPDX-License-Identifier: GPL-2.0

//! The entry points for windows.

// `dma_addr_t` has 32 or 64 bits.
#![allow(clippy::useless_conversion, clippy::unnecessary_fallible_conversions)]

use kernel::prelude::*;

use super::{
    status,
    Trampolines, //
};
use crate::{
    bindings::{
        dma_addr_t,
        rio_mport, //
    },
    window::Windows,
    Mport,
    Operations, //
};

impl<T: Operations> Trampolines<T> {
    /// # Safety
    ///
    /// The table's contract.
    unsafe fn with_windows<R>(
        raw: *mut rio_mport,
        call: impl FnOnce(&Mport, &dyn Windows) -> Result<R>,
    ) -> Result<R> {
        let call = |mport: &Mport, driver: &T| call(mport, driver.windows().ok_or(EOPNOTSUPP)?);
        // SAFETY: By the table's contract.
        unsafe { Self::enter(raw, call) }
    }

    /// # Safety
    ///
    /// The table's contract.
    pub(super) unsafe extern "C" fn map_inb(
        raw: *mut rio_mport,
        local: dma_addr_t,
        remote: u64,
        size: u64,
        _flags: u32,
    ) -> c_int {
        let map = |_: &Mport, windows: &dyn Windows| {
            windows.map_inbound(local.into(), remote, size.try_into()?)
        };
        // SAFETY: By the table's contract.
        status(unsafe { Self::with_windows(raw, map) })
    }

    /// # Safety
    ///
    /// The table's contract.
    pub(super) unsafe extern "C" fn unmap_inb(raw: *mut rio_mport, local: dma_addr_t) {
        let unmap = |_: &Mport, windows: &dyn Windows| {
            windows.unmap_inbound(local.into());
            Ok(())
        };
        // SAFETY: By the table's contract. If the gate is closed, so is every inbound window.
        let _ = unsafe { Self::with_windows(raw, unmap) };
    }

    /// # Safety
    ///
    /// The table's contract.
    pub(super) unsafe extern "C" fn map_outb(
        raw: *mut rio_mport,
        id: u16,
        remote: u64,
        size: u32,
        _flags: u32,
        local: *mut dma_addr_t,
    ) -> c_int {
        let map = |mport: &Mport, windows: &dyn Windows| {
            let address = windows.map_outbound(mport.check_id(id)?, remote, size)?;
            let Ok(address) = address.try_into().map_err(drop) else {
                windows.unmap_outbound(id, remote);
                return Err(ERANGE);
            };
            // SAFETY: By the table's contract `local` is writable.
            unsafe { local.write(address) };
            Ok(())
        };
        // SAFETY: By the table's contract.
        status(unsafe { Self::with_windows(raw, map) })
    }

    /// # Safety
    ///
    /// The table's contract.
    pub(super) unsafe extern "C" fn unmap_outb(raw: *mut rio_mport, id: u16, remote: u64) {
        let unmap = |_: &Mport, windows: &dyn Windows| {
            windows.unmap_outbound(id, remote);
            Ok(())
        };
        // SAFETY: By the table's contract. If the gate is closed, the driver shuts the window.
        let _ = unsafe { Self::with_windows(raw, unmap) };
    }
}
