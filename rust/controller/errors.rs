// SPDX-License-Identifier: GPL-2.0

//! Takes the controller's errors, in any context, and passes each on to all who need it.
//!
//! The logical errors belong to no port. They are counted and logged with those of the first.

use srio_hal::{
    prelude::*,
    LogicalErrors, //
};
use srio_link::{
    errors::{
        Severity,
        ERROR_RESPONSE,
        RESPONSE_TIMEOUT, //
    },
    regs::{
        self,
        status, //
    },
    Alarms,
    Capture,
    Health,
    Registers,
    Settings, //
};
use srio_support::trace;

use crate::link::Link;

/// The errors of one port.
struct History {
    health: Health,
    /// What the kernel log has yet to be told. A console is too slow for an interrupt handler.
    unreported: Option<Capture>,
    degraded: bool,
    storms_reported: u32,
}

impl History {
    fn record(&mut self, link: &Link, capture: &Capture) {
        self.degraded |= capture.status & status::DEGRADED != 0;
        // Recovery provokes errors of its own, and reports its outcome instead.
        if link.is_up() && capture.severity(link.port.vendor_errors()) > Severity::Recoverable {
            self.unreported = Some(*capture);
        }
        link.log.error(capture);
        let (physical, logical) = (capture.port_detect, capture.lt_detect);
        trace::link_error(link.dev(), link.index, capture.status, physical, logical);
    }
}

#[pin_data]
pub(crate) struct Errors {
    first: Arc<Link>,
    /// One for each link.
    #[pin]
    histories: SpinLockIrqSave<KVec<History>>,
}

impl Errors {
    #[inline(never)]
    pub(crate) fn new(links: &[Arc<Link>]) -> Result<Arc<Self>> {
        let mut histories = KVec::new();
        for link in links {
            let history = History {
                health: Health::new(link.position == 0),
                unreported: None,
                degraded: false,
                storms_reported: 0,
            };
            histories.push(history, GFP_KERNEL)?;
        }
        let init = try_pin_init!(Self {
            first: links.first().ok_or(ENODEV)?.clone(),
            histories <- new_spinlock_irqsave!(histories),
        });
        Arc::pin_init(init, GFP_KERNEL)
    }

    fn with<R>(&self, link: &Link, action: impl FnOnce(&mut History) -> R) -> Option<R> {
        self.histories.lock().get_mut(link.position).map(action)
    }

    /// Shows `reader` the errors that `link` has had.
    pub(crate) fn inspect<R>(&self, link: &Link, reader: impl FnOnce(&Health) -> R) -> Option<R> {
        self.with(link, |history| reader(&history.health))
    }

    /// Serves the error interrupt for `link`. Returns whether it had any error.
    #[inline(never)]
    pub(crate) fn interrupt(&self, link: &Link) -> bool {
        let now = link.now();
        let taken = self.collect(link, |health| health.interrupt(&*link.port, now));
        taken.inspect(|()| link.work.kick()).is_some()
    }

    /// Collects the errors that do not interrupt, and returns the alarms since the last call.
    pub(crate) fn poll(&self, link: &Link, settings: &Settings) -> Alarms {
        let now = link.now();
        self.collect(link, |health| health.poll(&*link.port, settings, now));
        self.with(link, |history| history.health.take_alarms())
            .unwrap_or_default()
    }

    fn collect(
        &self,
        link: &Link,
        take: impl FnOnce(&mut Health) -> Option<Capture>,
    ) -> Option<()> {
        if link.is_dead() {
            return None;
        }
        self.with(link, |it| {
            take(&mut it.health).map(|capture| it.record(link, &capture))
        })?
    }

    /// Tells the kernel log what has been collected for `link`.
    pub(crate) fn report(&self, link: &Link) {
        let news = self.with(link, |history| {
            let storms = history.health.storms();
            let stormed = core::mem::replace(&mut history.storms_reported, storms) != storms;
            (
                history.unreported.take(),
                core::mem::take(&mut history.degraded),
                stormed,
            )
        });
        let (capture, degraded, stormed) = news.unwrap_or_default();

        let (dev, port) = (link.dev(), link.index);
        if let Some(capture) = capture {
            let description = capture.describe(link.port.vendor_errors());
            dev_warn_ratelimited!(dev, "port {port}: {}\n", format_args!("{description}"));
        }
        if degraded {
            dev_warn_ratelimited!(
                dev,
                "port {port}: link degraded: the error rate has reached degraded_threshold\n"
            );
        }
        if stormed {
            dev_warn_ratelimited!(
                dev,
                "port {port}: too many error interrupts; polling for a while\n"
            );
        }
    }
}

impl LogicalErrors for Errors {
    fn watch(&self, request: &mut dyn FnMut()) -> Option<Capture> {
        const FAILURES: u32 = ERROR_RESPONSE | RESPONSE_TIMEOUT;
        let (link, port) = (&*self.first, &*self.first.port);
        self.with(link, |history| {
            let mut collect = || {
                let capture =
                    (port.get(regs::LT_DETECT) != 0).then(|| history.health.collect(port))??;
                history.record(link, &capture);
                link.work.kick();
                Some(capture).filter(|it| it.lt_detect & FAILURES != 0)
            };
            collect();
            let enabled = port.get(regs::LT_ENABLE);
            port.set(regs::LT_ENABLE, FAILURES);
            request();
            let failure = collect();
            port.set(regs::LT_ENABLE, enabled);
            failure
        })?
    }
}
