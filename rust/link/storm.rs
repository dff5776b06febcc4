// SPDX-License-Identifier: GPL-2.0

//! Masks a source of error interrupts that fires too often.

use crate::{
    regs::{self, status},
    Audit, Capture, Micros, Port, Registers, Setting, Settings,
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
            Self::Retry => capture.retry_alarm != 0,
        }
    }

    pub(crate) fn mask(self, port: &dyn Port) {
        match self {
            Self::Logical => port.set(regs::LT_ENABLE, 0),
            Self::Threshold => port.set(regs::THRESHOLDS, 0),
            Self::Retry => port.set_retry_threshold(0),
        }
    }

    pub(crate) fn unmask(self, port: &dyn Port, settings: &Settings) {
        match self {
            Self::Logical => port.set(regs::LT_ENABLE, logical_enables(port, settings)),
            Self::Threshold => {
                // A threshold fires only as the counter reaches it, so start from below.
                port.set(regs::RATE, settings.leak_bias() << 24);
                port.set(regs::THRESHOLDS, thresholds(settings));
            }
            Self::Retry => port.set_retry_threshold(settings.get(Setting::RetryThreshold)),
        }
    }
}

fn logical_enables(port: &dyn Port, settings: &Settings) -> u32 {
    let known = crate::errors::mask(port.vendor_errors()) | !crate::errors::VENDOR_BITS;
    settings.get(Setting::InterruptErrors) & known
}

fn thresholds(settings: &Settings) -> u32 {
    (settings.get(Setting::FailedThreshold) << 24)
        | (settings.get(Setting::DegradedThreshold) << 16)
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
    pub(crate) fn count(&mut self, port: &dyn Port, now: Micros) -> bool {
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

    /// Unmasks the source if something other than a storm has changed its register.
    ///
    /// The `first` port answers for the logical errors. Either port may mask the retry alarm, so
    /// neither can tell what that should be.
    pub(crate) fn audit(
        &self,
        port: &dyn Port,
        settings: &Settings,
        first: bool,
        audit: &mut Audit,
    ) {
        let (register, mask, value) = match self.source {
            _ if self.is_masked() => return,
            Source::Logical if first => {
                let enables = logical_enables(port, settings);
                // A chip need not implement every bit, but each has these two.
                let needed = crate::errors::ERROR_RESPONSE | crate::errors::RESPONSE_TIMEOUT;
                (regs::LT_ENABLE, needed | !enables, enables)
            }
            Source::Threshold => (regs::THRESHOLDS, 0xffff_0000, thresholds(settings)),
            Source::Logical | Source::Retry => return,
        };
        if !audit.check(
            port.layout().offset(register),
            port.get(register),
            mask,
            value,
        ) {
            self.source.unmask(port, settings);
        }
    }

    /// Unmasks the source once its time is up.
    pub(crate) fn expire(&mut self, port: &dyn Port, settings: &Settings, now: Micros) {
        if self.is_masked() && now >= self.period_end {
            self.interrupts = 0;
            self.source.unmask(port, settings);
        }
    }
}
