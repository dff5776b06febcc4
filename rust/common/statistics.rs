// SPDX-License-Identifier: GPL-2.0

//! A controller's traffic counters, and the warnings that go with some of them.

use kernel::{
    fmt,
    sync::aref::ARef, //
};
use srio_support::{
    prelude::*,
    print::Decimal,
    sysfs::{
        Directory,
        Files,
        Mode, //
    }, //
};

macro_rules! counters {
    ($($counter:ident = $file:literal,)*) => {
        /// A file in `statistics/`. `Documentation/ABI` says what each one counts.
        #[derive(Clone, Copy)]
        #[expect(missing_docs)]
        pub enum Counter {
            $($counter,)*
        }

        const FILES: &[(Counter, &str)] = &[$((Counter::$counter, $file),)*];
    };
}

counters! {
    MaintenanceFailed = "maintenance_failed",
    MessagesSent = "messages_sent",
    MessagesFailed = "messages_failed",
    MessagesTimedOut = "messages_timed_out",
    MessagesReceived = "messages_received",
    MessagesLost = "messages_lost",
    DoorbellsSent = "doorbells_sent",
    DoorbellsFailed = "doorbells_failed",
    DoorbellsReceived = "doorbells_received",
    DoorbellsUnclaimed = "doorbells_unclaimed",
    DoorbellsDropped = "doorbells_dropped",
    TransfersDone = "transfers_done",
    TransfersFailed = "transfers_failed",
    TransfersByCpu = "transfers_by_cpu",
    PortWriteThrottles = "port_write_throttles",
    UnitRestarts = "unit_restarts",
    HardwareFaults = "hardware_faults",
    StuckInterrupts = "stuck_interrupts",
}

/// The counters that all ports of a controller add to.
pub struct Statistics {
    dev: ARef<Device>,
    counts: [Atomic<u64>; FILES.len()],
}

impl Statistics {
    /// Begins at zero.
    pub fn new(dev: &Device) -> Result<Arc<Self>> {
        let statistics = Self {
            dev: dev.into(),
            counts: [const { Atomic::new(0) }; FILES.len()],
        };
        Ok(Arc::new(statistics, GFP_KERNEL)?)
    }

    /// Returns the controller's device, to log with.
    pub fn dev(&self) -> &Device {
        &self.dev
    }

    /// Adds one to a counter.
    pub fn count(&self, counter: Counter) {
        self.add(counter, 1);
    }

    /// Adds to a counter. That takes a lock on 32-bit CPUs, so fast paths add in batches.
    #[inline]
    pub fn add(&self, counter: Counter, amount: u32) {
        if let Some(count) = self.counts.get(counter as usize).filter(|_| amount != 0) {
            count.add(u64::from(amount), Relaxed);
        }
    }

    /// Records that `unit` did something that working hardware does not.
    pub fn hardware_fault(&self, unit: &str, symptom: &str, value: u32) {
        self.count(Counter::HardwareFaults);
        dev_warn_ratelimited!(self.dev, "{unit}: {symptom} ({value:#010x})\n");
    }

    /// Records that `count` messages were dropped which their senders may take for delivered.
    pub fn lost_messages(&self, count: u32) {
        if count != 0 {
            self.add(Counter::MessagesLost, count);
            dev_warn_ratelimited!(
                self.dev,
                "dropped part of a message, or one that a reset had met\n"
            );
        }
    }

    /// Creates `statistics/` in a port's directory.
    pub fn publish(self: &Arc<Self>, port: &Directory) -> Result {
        let mut files = FILES
            .iter()
            .map(|&(counter, name)| (counter, name, Mode::ReadOnly));
        port.add(c"statistics", self, &mut files)
    }
}

impl Files for Statistics {
    type File = Counter;

    fn show(&self, counter: Counter, out: &mut dyn fmt::Write) -> fmt::Result {
        let count = self.counts.get(counter as usize).ok_or(fmt::Error)?;
        out.write_fmt(fmt!("{}", Decimal(count.load(Relaxed))))
    }

    fn store(&self, _: Counter, _: &str) -> Result {
        Err(EPERM)
    }
}
