// SPDX-License-Identifier: GPL-2.0

//! Mport ids.
//!
//! The core counts ids up to 8 and never takes one back. But an id that it has issued will not be
//! issued again, so once its mport has gone it is free to use without asking. Ports thus keep their
//! names over any number of rebinds and reloads.
//!
//! An id that another driver has been issued and has not yet registered looks free too. If both
//! take it, the later registration fails. Only a core that takes ids back can close that gap.

use kernel::str::CString;
use srio_support::prelude::*;

use crate::{
    bindings,
    lock::lock_ports, //
};

const IDS: usize = bindings::RIO_MAX_MPORTS as usize;
const UNKNOWN: i32 = i32::MIN;

/// How many ids the core is known to have issued. These statics change only under [`lock_ports`].
static ISSUED: Atomic<usize> = Atomic::new(0);
static CLAIMED: [Atomic<bool>; IDS] = [const { Atomic::new(false) }; IDS];
/// The entries of `rapidio.hdid`. The core reveals each only as it issues that id.
static CORE_HOST_IDS: [Atomic<i32>; IDS] = [const { Atomic::new(UNKNOWN) }; IDS];

/// A claim on an mport id.
pub(crate) struct Id(u8);

impl Id {
    /// Claims the lowest free id.
    ///
    /// # Safety
    ///
    /// `scratch` must point to an mport that nothing else uses. The core may initialise it.
    pub(crate) unsafe fn claim(scratch: *mut bindings::rio_mport) -> Result<Self> {
        let _ports = lock_ports();
        if let Some(id) = Self::reuse()? {
            return Ok(id);
        }

        // SAFETY: The caller lends `scratch`.
        let issued = unsafe {
            (bindings::rio_mport_initialize(scratch) == 0)
                .then(|| (usize::from((*scratch).id), (*scratch).host_deviceid))
        };
        if let Some((id, host_id)) = issued {
            CORE_HOST_IDS.get(id).ok_or(ENODEV)?.store(host_id, Relaxed);
        }
        ISSUED.store(issued.map_or(IDS, |(id, _)| id + 1), Relaxed);
        Self::reuse()?.ok_or(ENODEV)
    }

    fn reuse() -> Result<Option<Self>> {
        for (id, claimed) in (0..).zip(&CLAIMED).take(ISSUED.load(Relaxed)) {
            if !claimed.load(Relaxed) && !is_registered(id)? {
                claimed.store(true, Relaxed);
                return Ok(Some(Self(id)));
            }
        }
        Ok(None)
    }

    pub(crate) fn get(&self) -> u8 {
        self.0
    }

    /// Returns this id's entry in the module's `hdid`, or failing that in the core's.
    pub(crate) fn requested_host_id(&self) -> Option<i32> {
        let index = usize::from(self.0);
        // SAFETY: Parameters that are read-only in sysfs are not written once the module runs.
        let (given, count) = unsafe { (bindings::srio_hdid, bindings::srio_hdid_count) };
        let own = given.into_iter().take(count as usize).nth(index);
        let cores = CORE_HOST_IDS.get(index).map(|id| id.load(Relaxed));
        own.or(cores.filter(|&id| id != UNKNOWN))
    }
}

impl Drop for Id {
    fn drop(&mut self) {
        let _ports = lock_ports();
        if let Some(claimed) = CLAIMED.get(usize::from(self.0)) {
            claimed.store(false, Relaxed);
        }
    }
}

/// Returns whether any driver has registered an mport with this id.
fn is_registered(id: u8) -> Result<bool> {
    let name = CString::try_from_fmt(fmt!("rapidio{}", id))?;
    // SAFETY: The class is registered while the core is loaded, and the match takes a C string. The
    // reference that comes back, if any, is dropped at once.
    unsafe {
        let found = bindings::class_find_device(
            &raw const bindings::rio_mport_class,
            core::ptr::null(),
            name.as_char_ptr().cast(),
            Some(bindings::device_match_name),
        );
        bindings::put_device(found);
        Ok(!found.is_null())
    }
}
