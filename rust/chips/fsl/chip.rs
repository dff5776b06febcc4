// SPDX-License-Identifier: GPL-2.0

//! What each interrupt line reports, and what is programmed again after a reset.

use srio_hal::{
    prelude::*,
    Causes,
    Chip, //
};
use srio_support::irq::Line;

use crate::{
    dma::Channel,
    doorbell::DoorbellReceiver,
    mailboxes::Mailboxes,
    port::Port,
    regs,
    sentinel::Sentinel,
    tree::Tree, //
};

/// What an interrupt line reports.
#[derive(Clone, Copy)]
pub(crate) enum Source {
    /// Errors of every unit and port, and port-writes.
    Summary,
    Doorbells,
    Sent(usize),
    Received(usize),
    Dma(usize),
}

/// Calls `add` for each line of `tree`, with its name and its source.
pub(crate) fn each_line(
    tree: &Tree,
    add: &mut dyn FnMut(&Arc<Line>, &'static CStr, Source) -> Result,
) -> Result {
    add(&tree.error_line, c"srio-error", Source::Summary)?;
    let is_own = |line: &Line| line.number() != tree.error_line.number();
    if let Some((_, line)) = tree.port_write.as_ref().filter(|it| is_own(&it.1)) {
        add(line, c"srio-port-write", Source::Summary)?;
    }
    if let Some(unit) = &tree.doorbell {
        add(&unit.line, c"srio-doorbell", Source::Doorbells)?;
    }
    let names = [(c"srio-tx0", c"srio-rx0"), (c"srio-tx1", c"srio-rx1")];
    for (n, (unit, (sent, received))) in tree.units.iter().zip(names).enumerate() {
        add(&unit.sent_line, sent, Source::Sent(n))?;
        add(&unit.received_line, received, Source::Received(n))?;
    }
    let channels = tree.ports.iter().flat_map(|port| &port.dma_channels);
    channels
        .enumerate()
        .try_for_each(|(n, it)| add(&it.line, c"srio-dma", Source::Dma(n)))
}

pub(crate) struct Controller {
    pub(crate) regs: regs::Controller,
    pub(crate) sentinel: Arc<Sentinel>,
    /// One for each line.
    pub(crate) sources: KVec<Source>,
    pub(crate) mailboxes: Option<Arc<Mailboxes>>,
    pub(crate) doorbells: Option<Arc<DoorbellReceiver>>,
    /// Those of the transfers.
    pub(crate) channels: KVec<Arc<Channel>>,
    pub(crate) spare: Option<Arc<Channel>>,
    pub(crate) ports: KVec<Arc<Port>>,
}

impl Controller {
    #[inline(never)]
    fn summarise(&self, causes: &mut Causes) {
        let summary = self.regs.read(regs::EPWISR);
        // A dead controller seems to have every cause, and none would ever clear.
        if summary.into_raw() == u32::MAX {
            return;
        }
        causes.port_writes = summary.pw();
        causes.errors = summary.with_pw(false).into_raw() != 0;
        if !summary.mu() {
            return;
        }
        if let Some(mailboxes) = &self.mailboxes {
            (causes.sent, causes.received) = mailboxes.halted();
        }
        if let Some(doorbells) = self.doorbells.as_ref().filter(|unit| unit.take_error()) {
            (causes.doorbells, causes.progress) = (true, !doorbells.take_error());
        }
    }
}

impl Chip for Controller {
    fn has_urgent_port_writes(&self, line: usize) -> bool {
        matches!(self.sources.get(line), Some(Source::Summary))
    }

    fn begin_interrupt(&self, line: usize) -> Causes {
        let mut causes = Causes::default();
        match (self.sources.get(line), &self.mailboxes) {
            (Some(Source::Summary), _) => self.summarise(&mut causes),
            (Some(&Source::Sent(unit)), Some(mailboxes)) => causes.sent = mailboxes.served_by(unit),
            (Some(&Source::Received(unit)), Some(mailboxes)) => {
                causes.received = mailboxes.filled_by(unit)
            }
            (Some(Source::Doorbells), _) => {
                causes.doorbells = true;
                causes.progress = self.doorbells.as_ref().is_some_and(|it| it.has_doorbell());
            }
            (Some(&Source::Dma(n)), _) => {
                causes.transfers = true;
                causes.progress = self.channels.get(n).is_some_and(|it| it.interrupt());
            }
            _ => {}
        }
        causes
    }

    fn end_interrupt(&self, line: usize, causes: Causes, found: bool) -> bool {
        match (self.sources.get(line), &self.mailboxes) {
            (Some(&Source::Sent(unit)), Some(mailboxes)) => {
                found || mailboxes.sender.serve_unclaimed(unit)
            }
            (Some(Source::Summary), Some(mailboxes)) if causes.sent | causes.received != 0 => {
                mailboxes.have_recovered() || found
            }
            _ => found,
        }
    }

    fn was_reset(&self) -> bool {
        self.sentinel.was_reset()
    }

    fn restore(&self) {
        self.mailboxes
            .as_ref()
            .inspect(|unit| unit.sender.restore());
        // The timers come before any window, since a process may load from its own at any time.
        self.sentinel
            .restore(self.ports.iter().map(|port| port.index));
        self.ports.iter().for_each(|port| port.program());
        self.doorbells.as_ref().inspect(|unit| unit.restore());
    }

    fn audit(&self, audit: &mut Audit) {
        self.mailboxes
            .as_ref()
            .inspect(|unit| unit.sender.audit(audit));
        self.doorbells.as_ref().inspect(|unit| unit.audit(audit));
    }

    fn halt(&self) {
        self.doorbells.as_ref().inspect(|unit| unit.halt());
        // A request that was given up may still be waiting for its answer.
        for channel in Iterator::chain(self.channels.iter(), &self.spare) {
            wait_for_stop(|| channel.stop());
        }
    }
}
