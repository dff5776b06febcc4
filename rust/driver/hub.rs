// SPDX-License-Identifier: GPL-2.0

//! The chip-independent state that a controller's ports and interrupts share.

use kernel::{
    prelude::*,
    sync::Arc, //
};

use crate::{
    doorbell::Doorbells,
    events::EventLog,
    hal::Controller,
    link::Link,
    mailbox::Mailbox,
    port_write::PortWrites,
    statistics::Statistics,
    transfer::Transfers, //
};

pub(crate) struct Hub {
    pub(crate) mailboxes: KVec<Mailbox>,
    pub(crate) doorbells: Doorbells,
    pub(crate) port_writes: Arc<PortWrites>,
    pub(crate) links: KVec<Arc<Link>>,
    /// One for each link.
    pub(crate) transfers: KVec<Arc<Transfers>>,
    pub(crate) statistics: Arc<Statistics>,
    pub(crate) controller: Arc<dyn Controller>,
}

impl Hub {
    /// Port-writes go to `log`, as the hardware does not say by which port they came.
    #[inline(never)]
    pub(crate) fn new(
        controller: Arc<dyn Controller>,
        statistics: Arc<Statistics>,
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

    /// Programs the controller again after it has been reset. May sleep.
    pub(crate) fn restore(&self) {
        self.controller.restore();
        self.transfers.iter().for_each(|port| port.abort_all());
        self.port_writes.restore();
        self.doorbells.interrupt();
        for mailbox in &self.mailboxes {
            mailbox.outbox.restore();
            mailbox.inbox.restore();
        }
    }
}
