// SPDX-License-Identifier: GPL-2.0

//! Keeps a port's link working. The logic is in `srio_link`; this gives it locks and a clock.
//!
//! The error interrupt only captures and kicks. Everything that takes time happens in
//! [`supervisor`], under a mutex that no operation of a client waits for.

mod errors;
mod files;
mod parameters;
mod supervisor;

pub(crate) use files::Files;
pub(crate) use supervisor::Supervisor;

use kernel::{
    device::Device,
    new_mutex,
    new_spinlock_irq,
    prelude::*,
    sync::{
        aref::ARef,
        atomic::Atomic,
        Arc,
        Mutex,
        SpinLockIrq, //
    },
    time::{
        Delta,
        Instant,
        Monotonic, //
    },
    workqueue, //
};
use srio_link::{
    Micros,
    Registers,
    Setting,
    Settings,
    Width, //
};
use srio_support::{
    new_work,
    work::Work, //
};

use crate::{
    events::EventLog,
    hal, //
};

/// The rest of the driver, as recovery sees it. Both calls come in process context.
pub(crate) trait Listener: Send + Sync {
    /// [`Link::is_up`] has changed.
    fn link_changed(&self, up: bool);

    /// The controller was found at its reset values, and has to be programmed again.
    fn controller_was_reset(&self);
}

/// The link of one port.
#[pin_data]
pub(crate) struct Link {
    dev: ARef<Device>,
    port: Arc<dyn hal::Port>,
    log: Arc<EventLog>,
    /// For a second port, the link that looks after the registers which the two share.
    first: Option<Arc<Link>>,
    epoch: Instant<Monotonic>,
    up: Atomic<bool>,
    work: Arc<Work>,
    /// Never held together with another link's.
    #[pin]
    errors: SpinLockIrq<errors::Errors>,
    #[pin]
    settings: SpinLockIrq<Settings>,
    /// Empty unless a [`Supervisor`] exists.
    #[pin]
    machine: Mutex<Option<supervisor::Machine>>,
}

impl Link {
    /// Creates a link that is down. Nothing happens to the port until [`Link::start`].
    pub(crate) fn new(
        dev: &Device,
        port: Arc<dyn hal::Port>,
        log: Arc<EventLog>,
        first: Option<Arc<Link>>,
    ) -> Result<Arc<Self>> {
        let settings = parameters::settings(dev, port.layout().index)?;
        let errors = errors::Errors::new(first.is_none());
        let work = new_work!(workqueue::system_highpri(), "srio_link")?;
        let init = pin_init!(Self {
            dev: dev.into(),
            port,
            log,
            first,
            epoch: Instant::now(),
            up: Atomic::new(false),
            work,
            errors <- new_spinlock_irq!(errors),
            settings <- new_spinlock_irq!(settings),
            machine <- new_mutex!(None),
        });
        Arc::pin_init(init, GFP_KERNEL)
    }

    /// Whether clients may use the link.
    #[inline]
    pub(crate) fn is_up(&self) -> bool {
        srio_support::lock::read_once(&self.up)
    }

    /// The width of the link, if it has trained.
    pub(crate) fn width(&self) -> Option<Width> {
        self.port.width()
    }

    /// The rate of each lane, if it is known.
    pub(crate) fn rate_mbaud(&self) -> Option<u32> {
        self.port.lane_rate()
    }

    /// The longest that hardware takes to end a request: its time-to-live, then its time-out.
    pub(crate) fn request_timeout(&self) -> Delta {
        let settings = self.settings();
        let micros = settings.get(Setting::TimeToLive) + settings.get(Setting::ResponseTimeout);
        Delta::from_micros(micros.into())
    }

    fn settings(&self) -> Settings {
        let own = *self.settings.lock();
        match &self.first {
            Some(first) => own.sharing(&first.settings.lock()),
            None => own,
        }
    }

    fn index(&self) -> u8 {
        self.port.layout().index
    }

    fn now(&self) -> Micros {
        self.epoch.elapsed().as_micros_ceil().unsigned_abs()
    }
}
