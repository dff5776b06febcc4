// SPDX-License-Identifier: GPL-2.0

//! A port's `struct rio_net`, which exists while the port has devices.
//!
//! The core has no lock for it: a scan, `RIO_DEV_ADD` and `RIO_DEV_DEL` make and free it as they
//! please, and must not overlap each other or these functions.

use core::{
    mem::offset_of,
    ptr, //
};

use kernel::str::CString;
use srio_support::prelude::*;

use crate::{
    bindings::{
        self,
        rio_net, //
    },
    mport::Mport,
    owned::Owned, //
};

/// Returns the port's network, which it makes if there is none.
///
/// # Safety
///
/// The port must be registered, and the caller must hold the lock over all ports.
pub(crate) unsafe fn get_or_make(mport: &Mport, owned: &mut Owned) -> Result<*mut rio_net> {
    let (raw, net) = (mport.as_raw(), mport.network());
    if !net.is_null() {
        return Ok(net);
    }
    let name = CString::try_from_fmt(fmt!("rnet_{}", mport.id()))?;
    owned.reserve()?;

    // SAFETY: The port is registered. The core gets the network from `kmalloc`, and stores it in
    // the port; adding it fails only if its device's registration does.
    let result = unsafe {
        let net = bindings::rio_alloc_net(raw);
        if net.is_null() {
            return Err(ENOMEM);
        }
        ((*net).id, (*net).hport) = (mport.id(), raw);
        (*net).dev.parent = &raw mut (*raw).dev;
        let (dev, add) = (&raw mut (*net).dev, || bindings::rio_add_net(net));
        let result = owned.register::<{ offset_of!(rio_net, dev) }>(dev, &name, add);
        if result.is_err() {
            (*raw).net = ptr::null_mut();
        }
        result.map(|()| net)
    };
    mport.guard_against_rescan();
    result
}

/// Frees the port's network if it has no device, as `RIO_DEV_DEL` does. A scan may then follow.
///
/// # Safety
///
/// The port must be registered, and the caller must hold the lock over all ports.
pub(crate) unsafe fn free_if_empty(mport: &Mport) {
    let net = mport.network();
    // SAFETY: The network of a registered port is null or registered.
    unsafe {
        if !net.is_null() && (*net).devices.next == &raw mut (*net).devices {
            (*mport.as_raw()).net = ptr::null_mut();
            bindings::rio_free_net(net);
        }
    }
    mport.guard_against_rescan();
}
