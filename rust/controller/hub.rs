// SPDX-License-Identifier: GPL-2.0

//! What a controller's ports share: its units, identity, errors and settings, and its reset.

use srio_common::Timing;
use srio_hal::{
    prelude::*,
    Chip,
    Hardware, //
};
use srio_link::{
    settings::Invalid,
    Recovery,
    Setting,
    Settings, //
};

use crate::{
    budget::Budget,
    doorbell::Doorbells,
    errors::Errors,
    identity::Identity,
    link::Link,
    mailbox::Mailbox,
    port_write::PortWrites,
    requests::Requests,
    transfer::Transfers, //
};

pub(crate) struct Hub {
    pub(crate) mailboxes: KVec<Mailbox>,
    pub(crate) doorbells: Option<Doorbells>,
    pub(crate) port_writes: Option<Arc<PortWrites>>,
    pub(crate) budget: Arc<Budget>,
    pub(crate) requests: Arc<Requests>,
    pub(crate) identity: Pin<KBox<Identity>>,
    pub(crate) errors: Arc<Errors>,
    pub(crate) links: KVec<Arc<Link>>,
    /// One for each link.
    pub(crate) transfers: KVec<Transfers>,
    pub(crate) statistics: Arc<Statistics>,
    pub(crate) chip: Arc<dyn Chip>,
    /// The first RapidIO address that the ports cannot send.
    pub(crate) address_limit: u64,
    /// One for each link. The lock also keeps changes, audits and restorations apart.
    settings: Pin<KBox<Mutex<KVec<Settings>>>>,
}

impl Hub {
    /// There is one of `links` and of `settings` for each port of `hardware`.
    #[inline(never)]
    pub(crate) fn new(
        hardware: Hardware,
        links: KVec<Arc<Link>>,
        settings: KVec<Settings>,
    ) -> Result<Arc<Self>> {
        let first = links.first().ok_or(ENODEV)?;
        let statistics = first.statistics.clone();
        let address_limit = 1u64.checked_shl(hardware.address_bits).unwrap_or(u64::MAX);

        let budget = Budget::new()?;
        let mut mailboxes = KVec::new();
        if let Some(unit) = &hardware.mailboxes {
            for number in 0..unit.count() {
                mailboxes.push(
                    Mailbox::new(unit, number, &statistics, &budget)?,
                    GFP_KERNEL,
                )?;
            }
        }
        let mut transfers = KVec::new();
        for _ in &links {
            transfers.push(Transfers::new()?, GFP_KERNEL)?;
        }
        let doorbells = hardware
            .doorbells
            .map(|unit| Doorbells::new(unit, &statistics, &budget));
        // The hardware does not say by which port one came.
        let port_writes = hardware
            .port_writes
            .map(|unit| PortWrites::new(unit, &statistics, &budget, &first.log));
        let errors = Errors::new(&links)?;
        let hub = Self {
            mailboxes,
            doorbells: doorbells.transpose()?,
            port_writes: port_writes.transpose()?,
            budget,
            requests: Requests::new(hardware.requesters, errors.clone(), &statistics)?,
            identity: Identity::new(first.port.clone())?,
            errors,
            links,
            transfers,
            statistics,
            chip: hardware.chip,
            address_limit,
            settings: KBox::pin_init(new_mutex!(settings), GFP_KERNEL)?,
        };
        Ok(Arc::new(hub, GFP_KERNEL)?)
    }

    /// Has the messages that wait looked at soon.
    pub(crate) fn wake_outboxes(&self) {
        self.mailboxes.iter().for_each(|it| it.outbox.wake());
    }

    /// Has the units look at their hardware, after that has been programmed again.
    fn wake_units(&self) {
        self.port_writes.as_ref().inspect(|unit| unit.restore());
        self.doorbells.as_ref().inspect(|unit| unit.interrupt());
        self.wake_outboxes();
    }

    pub(crate) fn settings(&self, link: &Link) -> Settings {
        self.settings
            .lock()
            .get(link.position)
            .copied()
            .unwrap_or_default()
    }

    /// Changes a setting of `link`, or of all links if they share it, and then calls `apply`.
    pub(crate) fn configure(
        &self,
        link: &Link,
        setting: Setting,
        value: u32,
        apply: impl FnOnce(&Settings),
    ) -> Result<(), Invalid> {
        let mut all = self.settings.lock();
        let is_concerned = |other: &Link| setting.is_shared() || other.position == link.position;
        for (_, settings) in self.links.iter().zip(&*all).filter(|it| is_concerned(it.0)) {
            settings.with(setting, value)?;
        }
        for (other, settings) in self
            .links
            .iter()
            .zip(&mut *all)
            .filter(|it| is_concerned(it.0))
        {
            *settings = settings.with(setting, value)?;
            other.set_timing(Timing::new(settings, &*other.port));
        }
        all.get(link.position).map(apply);
        Ok(())
    }

    /// Opens `link` to clients, unless its recovery has missed a reset.
    pub(crate) fn open(&self, link: &Link) {
        let _settings = self.settings.lock();
        link.set_up(!link.was_reset.load(Relaxed));
        self.wake_outboxes();
    }

    /// Closes `link` to clients, and believes nothing that was under way on it.
    pub(crate) fn close(&self, link: &Link) {
        let _settings = self.settings.lock();
        self.cut_off(link);
    }

    fn cut_off(&self, link: &Link) {
        link.set_up(false);
        self.requests.distrust(link);
        self.transfers
            .get(link.position)
            .inspect(|it| it.abort_all());
    }

    /// Returns whether the controller has been reset since `link` last asked. May sleep.
    ///
    /// Whichever link finds a reset first restores the controller for all.
    pub(crate) fn take_reset(&self, link: &Link) -> bool {
        let _settings = self.settings.lock();
        if self.chip.was_reset() {
            self.restore();
        }
        link.was_reset.xchg(false, Relaxed)
    }

    #[cold]
    fn restore(&self) {
        // First, since a unit that has been reset shows success, and only the chip knows better.
        for link in &self.links {
            link.was_reset.store(true, Relaxed);
            self.cut_off(link);
        }
        self.chip.restore();
        self.identity.restore();
        self.requests.restore();
        self.doorbells.as_ref().inspect(|unit| unit.note_reset());
        self.mailboxes.iter().for_each(|it| it.inbox.restore());
        self.wake_units();
        for link in &self.links {
            link.audit(&mut Audit::default());
            link.work.kick();
        }
    }

    /// Undoes and records what other devices have written to the registers that `link` depends on.
    pub(crate) fn audit(&self, link: &Link, recovery: &Recovery) {
        let all = self.settings.lock();
        let is_sound = !self.chip.was_reset() && !link.was_reset.load(Relaxed) && !link.is_dead();
        let Some(settings) = all.get(link.position).filter(|_| is_sound) else {
            return;
        };
        self.requests.tidy();
        let (audit, mut units) = (&mut Audit::default(), Audit::default());
        self.identity.audit(&*self.chip, audit);
        self.chip.audit(&mut units);
        self.port_writes.as_ref().inspect(|it| it.audit(&mut units));
        if units.finding().is_some() {
            self.wake_units();
        }
        audit.include(units);
        self.mailboxes.iter().for_each(|it| it.inbox.audit(audit));

        recovery.audit(&*link.port, settings, audit);
        self.errors
            .inspect(link, |health| health.audit(&*link.port, settings, audit));
        link.audit(audit);

        // A reset in the middle of this looks like tampering too.
        if let Some(tampering) = audit.finding().filter(|_| !self.chip.was_reset()) {
            link.log.tampering(&tampering);
            dev_warn_ratelimited!(
                link.dev(),
                "port {}: register {:#x} was changed to {:#010x}; restored {:#010x}\n",
                link.index,
                tampering.offset,
                tampering.found,
                tampering.restored
            );
        }
    }
}
