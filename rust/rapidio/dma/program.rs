// SPDX-License-Identifier: GPL-2.0

//! Transfers that a program asks of the driver itself, and waits for.

use kernel::types::ScopeGuard;
use srio_support::{
    prelude::*, //
    user_pages::UserPages,
};

use super::{
    channels::Channels,
    descriptor::{
        Descriptor,
        Method,
        Request, //
    },
    waiter::Waiter, //
};
use crate::bindings;

/// A program's transfer that has been issued.
pub struct Pending {
    channels: Arc<Channels>,
    descriptor: Arc<Descriptor>,
    waiter: Arc<Waiter>,
}

impl Channels {
    /// Issues a transfer between `pages` and `address` in device `id`. May sleep.
    ///
    /// Fails with `ENODEV` once the provider has gone.
    pub fn start(
        self: &Arc<Self>,
        (id, address): (u16, u64),
        method: Method,
        mut pages: UserPages,
    ) -> Result<Pending> {
        if method == Method::Read && !pages.is_writable() {
            return Err(EINVAL);
        }
        let id = self.mport.check_id(id)?;
        let channel = self.claim()?;
        let _claim = ScopeGuard::new(|| self.unclaim(channel));
        // SAFETY: The provider, which the binding outlasts, waits for the claim and then for the
        // transfer. Any failure below drops the pages first, and the transfer's end unmaps them.
        let (list, entries) = unsafe { pages.map(&self.mport.parent) }?;
        let waiter = Waiter::new(pages)?;
        let request = Request {
            id,
            address,
            method,
            list,
            entries,
            flags: bindings::dma_ctrl_flags_DMA_PREP_INTERRUPT,
            waiter: Some(waiter.clone()),
        };
        // SAFETY: The request's waiter keeps the list mapped until the transfer is completed.
        let queued = unsafe { Descriptor::new(request, self.address_limit, None) }?;
        let descriptor = queued.clone_arc();
        self.submit(channel, queued);
        self.issue(channel);
        Ok(Pending {
            channels: self.clone(),
            descriptor,
            waiter,
        })
    }
}

impl Pending {
    /// Returns the result: what the driver gave to [`super::Part::fail_with`], `ENOLINK` after
    /// [`Channels::abort_all`], `ENODEV` if the provider has gone, or `ENOTRECOVERABLE` after
    /// [`super::Part::abandon`].
    ///
    /// Only a fatal signal ends the wait sooner, with `EINTR`. The transfer is then given up, and
    /// keeps its pages until the hardware has let go.
    pub fn wait(self) -> Result {
        self.waiter.wait().unwrap_or_else(|| {
            self.descriptor.fail(EINTR);
            (self.channels.wake)();
            Err(EINTR)
        })
    }
}
