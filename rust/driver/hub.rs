// SPDX-License-Identifier: GPL-2.0

//! The chip-independent state that a controller's ports and interrupts share.

use kernel::{
    new_mutex,
    prelude::*,
    sync::{
        Arc,
        Mutex, //
    }, //
};
use srio_link::Audit;

use crate::{
    doorbell::Doorbells,
    events::EventLog,
    hal::Controller,
    identity::Identity,
    link::Link,
    mailbox::Mailbox,
    port_write::PortWrites,
    requests::Requests,
    statistics::Statistics,
    transfer::Transfers, //
};

pub(crate) struct Hub {
    pub(crate) mailboxes: KVec<Mailbox>,
    pub(crate) doorbells: Doorbells,
    pub(crate) port_writes: Arc<PortWrites>,
    pub(crate) requests: Arc<Requests>,
    pub(crate) identity: Pin<KBox<Identity>>,
    pub(crate) links: KVec<Arc<Link>>,
    /// One for each link.
    pub(crate) transfers: KVec<Arc<Transfers>>,
    pub(crate) statistics: Arc<Statistics>,
    pub(crate) controller: Arc<dyn Controller>,
    /// Each port finds a reset by itself, and must not go on before the first has dealt with it.
    restoring: Pin<KBox<Mutex<()>>>,
}

impl Hub {
    /// Port-writes go to `log`, as the hardware does not say by which port they came.
    #[inline(never)]
    pub(crate) fn new(
        controller: Arc<dyn Controller>,
        statistics: Arc<Statistics>,
        requests: Arc<Requests>,
        links: KVec<Arc<Link>>,
        log: Arc<EventLog>,
    ) -> Result<Arc<Self>> {
        let mut mailboxes = KVec::new();
        for number in 0..controller.mailboxes() {
            mailboxes.push(Mailbox::new(number, &statistics)?, GFP_KERNEL)?;
        }
        let mut transfers = KVec::new();
        for _ in &links {
            transfers.push(Transfers::new()?, GFP_KERNEL)?;
        }
        let hub = Self {
            mailboxes,
            transfers,
            doorbells: Doorbells::new(controller.clone(), statistics.clone())?,
            port_writes: PortWrites::new(controller.clone(), statistics.clone(), log)?,
            requests,
            identity: Identity::new(controller.port(0).ok_or(ENODEV)?)?,
            restoring: KBox::pin_init(new_mutex!(()), GFP_KERNEL)?,
            links,
            statistics,
            controller,
        };
        Ok(Arc::new(hub, GFP_KERNEL)?)
    }

    /// Lets every link collect its errors, and returns whether any had some.
    pub(crate) fn link_interrupt(&self) -> bool {
        self.links
            .iter()
            .fold(false, |found, link| found | link.interrupt())
    }

    /// Has the engines of every port polled soon.
    pub(crate) fn wake_transfers(&self) {
        self.transfers.iter().for_each(|port| port.wake());
    }

    /// Has the messages that wait looked at soon.
    pub(crate) fn wake_outboxes(&self) {
        self.mailboxes
            .iter()
            .for_each(|mailbox| mailbox.outbox.wake());
    }

    /// Programs what the ports share again, once for each reset of the controller. May sleep.
    pub(crate) fn restore(&self) {
        let _restoring = self.restoring.lock();
        if !self.controller.restore() {
            return;
        }
        self.identity.restore();
        self.requests.restore();
        self.port_writes.restore();
        self.doorbells.interrupt();
        for mailbox in &self.mailboxes {
            mailbox.inbox.restore();
        }
        self.wake_outboxes();
        self.links.iter().for_each(|link| link.nudge());
    }

    /// Puts right what the ports share.
    pub(crate) fn audit(&self, audit: &mut Audit) {
        let _restoring = self.restoring.lock();
        self.requests.tidy();
        self.identity.audit(audit);

        let mut units = Audit::default();
        self.controller.audit(&mut units);
        if units.finding().is_some() {
            self.port_writes.restore();
            self.doorbells.interrupt();
            self.wake_outboxes();
        }
        audit.include(units);
        for mailbox in &self.mailboxes {
            mailbox.inbox.audit(audit);
        }
    }
}
