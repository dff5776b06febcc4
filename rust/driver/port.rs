// SPDX-License-Identifier: GPL-2.0

//! The master-port operations, over any back end.

use kernel::{
    device::{
        Bound,
        Device, //
    },
    prelude::*,
    sync::Arc,
    time::{
        Delta,
        Instant,
        Monotonic, //
    }, //
};
use rapidio::{
    mailbox::{
        Fetch,
        Filled,
        ReceiveBuffer,
        Upcall, //
    },
    window::Windows,
    Attributes,
    LinkRate,
    LinkWidth,
    Mport,
    Operations,
    Remote, //
};
use srio_link::Width;

use crate::{
    events::{
        AtomicRequest,
        Atomics, //
    },
    hal::{
        self,
        OpenRequest, //
    },
    hub::Hub,
    identity::{
        self,
        Identity, //
    },
    link::{
        Link,
        Listener, //
    },
    mailbox::Mailbox,
    statistics::Counter,
    transfer::Transfers, //
};

/// How long a doorbell is sent again to a peer that asks for a retry. Interrupts may be off.
const DOORBELL_PATIENCE: Delta = Delta::from_micros(900);
/// The fewest attempts, in case the CPU was taken away for all of that time.
const DOORBELL_ATTEMPTS: u32 = 2;

pub(crate) struct Port {
    /// The port's index in its controller.
    pub(crate) index: u8,
    pub(crate) hardware: Arc<dyn hal::Port>,
    pub(crate) link: Arc<Link>,
    pub(crate) transfers: Arc<Transfers>,
    pub(crate) identity: Identity,
    pub(crate) mport: Arc<Mport>,
    pub(crate) hub: Arc<Hub>,
}

impl Port {
    /// Runs `request` if the link is up. Callers cannot wait for it to recover.
    #[inline]
    fn when_up<R>(&self, request: impl FnOnce() -> Result<R>) -> Result<R> {
        if self.link.is_up() {
            request()
        } else {
            Err(ENOLINK)
        }
    }

    #[inline]
    fn maintenance<R>(&self, request: impl FnOnce() -> Result<R>) -> Result<R> {
        self.when_up(request)
            .map_err(|error| self.count_failed_maintenance(error))
    }

    #[cold]
    #[inline(never)]
    fn count_failed_maintenance(&self, error: Error) -> Error {
        self.hub.statistics.count(Counter::MaintenanceFailed);
        error
    }

    #[inline]
    fn mailbox(&self, number: usize) -> Result<&Mailbox> {
        self.hub.mailboxes.get(number).ok_or(EINVAL)
    }

    fn request<'a>(
        &self,
        dev: &'a Device<Bound>,
        mailbox: usize,
        entries: usize,
    ) -> OpenRequest<'a> {
        OpenRequest {
            dev,
            port: self.index,
            mailbox,
            entries,
        }
    }
}

impl Operations for Port {
    fn read_local(&self, offset: u32) -> Result<u32> {
        self.identity.note_access(offset);
        self.hardware.read_local(offset)
    }

    fn write_local(&self, offset: u32, value: u32) -> Result {
        self.hardware.write_local(offset, value)?;
        self.identity.note_access(offset);
        Ok(())
    }

    #[inline]
    fn read_remote(&self, at: Remote) -> Result<u32> {
        self.maintenance(|| self.hardware.read_remote(at, &self.link))
    }

    fn write_remote(&self, at: Remote, value: u32) -> Result {
        self.maintenance(|| self.hardware.write_remote(at, value, &self.link))
    }

    fn send_doorbell(&self, destination: u16, info: u16) -> Result {
        let attempt =
            || self.when_up(|| self.hardware.send_doorbell(destination, info, &self.link));
        let mut result = attempt();
        if result == Err(EAGAIN) {
            let (refused, mut attempts) = (Instant::<Monotonic>::now(), 1);
            while result == Err(EAGAIN)
                && (attempts < DOORBELL_ATTEMPTS || refused.elapsed() < DOORBELL_PATIENCE)
            {
                result = attempt();
                attempts += 1;
            }
        }
        self.hub.statistics.count(match result {
            Ok(()) => Counter::DoorbellsSent,
            Err(_) => Counter::DoorbellsFailed,
        });
        result
    }

    fn attributes(&self) -> Attributes {
        let width = self.link.width();
        Attributes {
            rate: match width.and(self.link.rate_mbaud()) {
                Some(1250) => LinkRate::Mbaud1250,
                Some(2500) => LinkRate::Mbaud2500,
                Some(3125) => LinkRate::Mbaud3125,
                _ => LinkRate::Unknown,
            },
            width: match width {
                Some(Width::Quad) => LinkWidth::Four,
                Some(Width::Redundant) => LinkWidth::OneRedundant,
                _ => LinkWidth::One,
            },
        }
    }

    fn windows(&self) -> Option<&dyn Windows> {
        self.hardware.windows()
    }

    fn open_outbound(
        &self,
        dev: &Device<Bound>,
        number: usize,
        entries: usize,
    ) -> Result<Arc<Upcall>> {
        let (mailbox, request) = (self.mailbox(number)?, self.request(dev, number, entries));
        let start = || self.hub.controller.open_transmitter(&request);
        mailbox.claim(&request, || {
            mailbox.outbox.open(&request, self.link.clone(), start)
        })
    }

    fn close_outbound(&self, number: usize) {
        if let Ok(mailbox) = self.mailbox(number) {
            mailbox.release(|| mailbox.outbox.close());
        }
    }

    #[inline(always)]
    fn send(&self, number: usize, message: Result<(u16, &[u8])>) -> Result {
        self.mailbox(number)?.outbox.send(self.index, message)
    }

    fn open_inbound(
        &self,
        dev: &Device<Bound>,
        number: usize,
        entries: usize,
    ) -> Result<Arc<Upcall>> {
        let (mailbox, request) = (self.mailbox(number)?, self.request(dev, number, entries));
        let start = || self.hub.controller.open_receiver(&request);
        mailbox.claim(&request, || mailbox.inbox.open(&request, start))
    }

    fn close_inbound(&self, number: usize) {
        if let Ok(mailbox) = self.mailbox(number) {
            mailbox.release(|| mailbox.inbox.close());
        }
    }

    #[inline]
    fn post_buffer(&self, number: usize, buffer: ReceiveBuffer) -> Result {
        self.mailbox(number)?.inbox.post(self.index, buffer)
    }

    #[inline]
    fn receive(&self, number: usize, fetch: &Fetch) -> Option<Filled> {
        self.mailbox(number).ok()?.inbox.receive(self.index, fetch)
    }
}

impl Listener for Port {
    fn link_changed(&self, up: bool) {
        if up {
            identity::free_own_lock(&*self.hardware, &self.mport);
        } else {
            self.transfers.abort_all();
        }
    }

    fn controller_was_reset(&self) {
        self.identity.restore();
        self.hub.restore();
    }
}

impl Atomics for Port {
    fn atomic(&self, request: AtomicRequest) -> Result<u32> {
        self.mport.check_id(request.destid)?;
        self.when_up(|| self.hardware.atomic(request, &self.link))
    }
}
