// SPDX-License-Identifier: GPL-2.0

//! Masks a source of error interrupts that fires too often.

use crate::{
    regs::{self, status},
    Capture, Micros, Port, Registers, Setting, Settings,
};

/// The span over which interrupts are counted, and for which a source then stays masked.
const PERIOD: Micros = 100_000;

/// The interrupts that can be masked apart.
#[derive(Clone, Copy)]
pub(crate) enum Source {
    Logical,
    Threshold,
    Retry,
}

impl Source {
    pub(crate) const ALL: [Self; 3] = [Self::Logical, Self::Threshold, Self::Retry];

    /// The most interrupts in one period. A loop that reads an absent device stays below it.
    fn limit(self) -> u32 {
        match self {
            Self::Logical => 256,
            Self::Threshold | Self::Retry => 32,
        }
    }

    pub(crate) fn raised(self, capture: &Capture) -> bool {
        match self {
            Self::Logical => capture.lt_detect != 0,
            Self::Threshold => capture.status & (status::DEGRADED | status::FAILED) != 0,
            Self::Retry => capture.retry_alarm,
        }
    }

    pub(crate) fn mask(self, port: &(impl Port + ?Sized)) {
        match self {
            Self::Logical => port.set(regs::LT_ENABLE, 0),
            Self::Threshold => port.set(regs::THRESHOLDS, 0),
            Self::Retry => port.set_retry_threshold(0),
        }
    }

    pub(crate) fn unmask(self, port: &(impl Port + ?Sized), settings: &Settings) {
        match self {
            Self::Logical => {
                let known = crate::errors::mask(port.vendor_errors()) | !crate::errors::VENDOR_BITS;
                port.set(
                    regs::LT_ENABLE,
                    settings.get(Setting::InterruptErrors) & known,
                );
            }
            Self::Threshold => {
                let failed = settings.get(Setting::FailedThreshold);
                let degraded = settings.get(Setting::DegradedThreshold);
                // A threshold fires only as the counter reaches it, so start from below.
                port.set(regs::RATE, settings.leak_bias() << 24);
                port.set(regs::THRESHOLDS, (failed << 24) | (degraded << 16));
            }
            Self::Retry => port.set_retry_threshold(settings.get(Setting::RetryThreshold)),
        }
    }
}

/// The recent rate of one [`Source`].
pub(crate) struct Guard {
    pub(crate) source: Source,
    period_end: Micros,
    interrupts: u32,
}

impl Guard {
    pub(crate) fn new(source: Source) -> Self {
        Self {
            source,
            period_end: 0,
            interrupts: 0,
        }
    }

    fn is_masked(&self) -> bool {
        self.interrupts > self.source.limit()
    }

    /// Counts an interrupt, masks the source if that was too many, and returns whether a storm
    /// begins with it.
    pub(crate) fn count(&mut self, port: &(impl Port + ?Sized), now: Micros) -> bool {
        let was_masked = self.is_masked();
        if !was_masked && now >= self.period_end {
            self.period_end = now.saturating_add(PERIOD);
            self.interrupts = 0;
        }
        self.interrupts = self.interrupts.saturating_add(1);
        if !self.is_masked() {
            return false;
        }
        // Also when it was masked before: a change of settings unmasks everything.
        self.source.mask(port);
        if !was_masked {
            self.period_end = now.saturating_add(PERIOD);
        }
        !was_masked
    }

    /// Unmasks the source once its time is up.
    pub(crate) fn expire(&mut self, port: &(impl Port + ?Sized), settings: &Settings, now: Micros) {
        if self.is_masked() && now >= self.period_end {
            self.interrupts = 0;
            self.source.unmask(port, settings);
        }
    }
}
