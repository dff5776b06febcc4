// SPDX-License-Identifier: GPL-2.0

//! Delivery of doorbells, for which the core keeps a list but has no function.

use kernel::container_of;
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
