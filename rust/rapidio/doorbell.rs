// SPDX-License-Identifier: GPL-2.0

//! Delivery of doorbells, for which the core keeps a list but has no function, and claims on
//! their payloads.

use kernel::{
    container_of,
    error::to_result,
    types::Opaque, //
};
use srio_support::prelude::*;

use crate::{
    bindings,
    mport::Mport, //
};

/// A doorbell that has arrived.
#[derive(Clone, Copy)]
pub struct Doorbell {
    /// The sender's id.
    pub source: u16,
    /// The id that it was sent to.
    pub destination: u16,
    /// Its payload.
    pub info: u16,
}

impl Mport {
    /// Hands `doorbell` to the client that claims its payload. May sleep.
    ///
    /// Fails with `ENOENT` if no client does, and with `EINVAL` if the source does not fit the
    /// transport size: clients use it as an index.
    #[inline]
    pub fn deliver_doorbell(&self, doorbell: Doorbell) -> Result {
        let source = self.check_id(doorbell.source)?;
        let (destination, info) = (doorbell.destination, doorbell.info);
        let mport = self.as_raw();

        // SAFETY: The mport is initialised, and with it this mutex.
        let _list = unsafe { Mutex::from_raw(&raw mut (*mport).lock) }.lock();
        // SAFETY: The core adds and frees entries only under that mutex. Holding it over the call
        // also makes a client's release wait, which keeps `dev_id` valid.
        unsafe {
            let head = &raw mut (*mport).dbells;
            let mut node = (*head).next;
            while node != head {
                let entry = &*container_of!(node, bindings::rio_dbell, node);
                if ((*entry.res).start..=(*entry.res).end).contains(&info.into()) {
                    if let Some(callback) = entry.dinb {
                        callback(mport, entry.dev_id, source, destination, info);
                    }
                    return Ok(());
                }
                node = (*node).next;
            }
        }
        Err(ENOENT)
    }
}

/// Payloads that the driver serves itself, and that no client of the core can claim meanwhile.
///
/// # Invariants
///
/// `resource` is in the tree of `_mport`'s doorbells.
pub struct Reservation {
    resource: KBox<Opaque<bindings::resource>>,
    _mport: Arc<Mport>,
    first: u16,
    last: u16,
}

// SAFETY: The tree has its own lock, and any thread may release a resource.
unsafe impl Send for Reservation {}

impl Reservation {
    /// Fails with `EBUSY` if any payload from `first` to `last` is claimed or reserved.
    pub fn new(mport: &Arc<Mport>, first: u16, last: u16) -> Result<Self> {
        let resource = bindings::resource {
            start: first.into(),
            end: last.into(),
            flags: bindings::RIO_RESOURCE_DOORBELL as c_ulong,
            ..pin_init::zeroed()
        };
        let resource = KBox::new(Opaque::new(resource), GFP_KERNEL_ACCOUNT)?;
        // SAFETY: The tree is initialised. It and the box stay until `drop` has released this.
        to_result(unsafe {
            let tree = &raw mut (*mport.as_raw()).riores[bindings::RIO_DOORBELL_RESOURCE as usize];
            bindings::request_resource(tree, resource.get())
        })?;
        Ok(Self {
            resource,
            _mport: mport.clone(),
            first,
            last,
        })
    }

    /// Returns its first and its last payload.
    pub fn bounds(&self) -> (u16, u16) {
        (self.first, self.last)
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        // SAFETY: By the invariant.
        unsafe { bindings::release_resource(self.resource.get()) };
    }
}
