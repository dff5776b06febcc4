// SPDX-License-Identifier: GPL-2.0

//! Transfers to and from other devices' memory, over any back end's engines.
//!
//! Clients and interrupts only kick a work item. That alone drives the engines and calls clients
//! back, and stays far enough ahead of the hardware for its own latency not to show.

mod lane;
mod scheduler;

use kernel::{
    sync::SetOnce,
    workqueue, //
};
use rapidio::{
    dma::{
        self,
        Channels,
        Provider, //
    },
    Mport, //
};
use srio_hal::prelude::*;
use srio_support::{
    new_work,
    work::Work, //
};

use self::scheduler::Scheduler;
use crate::link::Link;

/// The transfers of one port.
pub(crate) struct Transfers {
    work: Arc<Work>,
    channels: SetOnce<Arc<Channels>>,
}

/// Keeps transfers on offer. The provider's drop waits for the work item to end them.
pub(crate) struct Service<'bound> {
    _provider: Provider<'bound>,
    work: Option<Attached>,
}

impl Service<'_> {
    /// Stops the engines for good, without waiting for clients. Only a shutdown may follow.
    pub(crate) fn halt(&mut self) {
        self.work = None;
    }
}

impl Transfers {
    #[inline(never)]
    pub(crate) fn new() -> Result<Self> {
        let work = new_work!(workqueue::system_dfl(), "srio_transfer")?;
        let channels = SetOnce::new();
        Ok(Self { work, channels })
    }

    /// Offers the engines of a port to its clients, if it has any.
    #[inline(never)]
    pub(crate) fn start<'bound>(
        &self,
        dev: &'bound Device<Bound>,
        link: &Arc<Link>,
        mport: &Arc<Mport>,
        address_limit: u64,
    ) -> Result<Option<Service<'bound>>> {
        if !dma::CONFIGURED {
            return Ok(None);
        }
        let engines = link.port.engines(dev)?;
        if engines.is_empty() {
            return Ok(None);
        }
        let waker = self.work.clone();
        let provider = Provider::new(dev, mport.clone(), address_limit, move || waker.kick())?;
        self.channels.populate(provider.channels().clone());
        let scheduler = Scheduler::new(provider.channels().clone(), engines, link)?;
        let scheduler = KBox::pin_init(new_mutex!(scheduler), GFP_KERNEL)?;
        let work = self.work.clone();
        let attached = self.work.attach(move || scheduler.lock().run(&work))?;
        Ok(Some(Service {
            _provider: provider,
            work: Some(attached),
        }))
    }

    /// Returns the channels, if the port has any engine.
    pub(crate) fn channels(&self) -> Option<&Arc<Channels>> {
        self.channels.as_ref()
    }

    /// Has the engines polled soon. Never sleeps.
    pub(crate) fn wake(&self) {
        self.work.kick();
    }

    /// Fails the transfers that have been issued so far, since packets of any may have been lost.
    pub(crate) fn abort_all(&self) {
        self.channels.as_ref().inspect(|it| it.abort_all());
    }
}
