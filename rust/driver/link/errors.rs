// SPDX-License-Identifier: GPL-2.0

//! Takes the port's errors, in any context, and passes each on to all who need it.

use kernel::prelude::*;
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
use srio_support::{
    dev_warn_ratelimited,
    trace, //
};

use super::Link;

/// What the error interrupt shares with the rest.
pub(super) struct Errors {
    pub(super) health: Health,
    /// For each format type, a bit that says that a request got an ERROR response.
    refused: u16,
    /// The same for a request that got no response.
    timed_out: u16,
    /// What the kernel log has yet to be told. A console is too slow for an interrupt handler.
    unreported: Option<Capture>,
    degraded: bool,
    storms_reported: u32,
}

impl Errors {
    pub(super) fn new(first: bool) -> Self {
        Self {
            health: Health::new(first),
            refused: 0,
            timed_out: 0,
            unreported: None,
            degraded: false,
            storms_reported: 0,
        }
    }
}

impl Link {
    /// Serves the error interrupt. Returns whether the port had any error.
    pub(crate) fn interrupt(&self) -> bool {
        let now = self.now();
        let taken = self.collect(|health| health.interrupt(&*self.port, now));
        if taken {
            self.work.kick();
        }
        taken
    }

    /// Returns and forgets how the latest failed request of format `ftype` ended.
    ///
    /// It makes no difference whether the error interrupt has been taken, here or on another CPU.
    pub(crate) fn take_failure(&self, ftype: u32) -> Option<Error> {
        let owner = self.first.as_deref().unwrap_or(self);
        if owner.port.get(regs::LT_DETECT) != 0 {
            owner.collect(|health| health.collect(&*owner.port));
        }

        let bit = 1 << (ftype & 0xf);
        let (refused, timed_out) = {
            let mut errors = owner.errors.lock();
            let failures = (errors.refused & bit != 0, errors.timed_out & bit != 0);
            errors.refused &= !bit;
            errors.timed_out &= !bit;
            failures
        };
        if timed_out {
            self.errors.lock().health.doubt();
            self.work.kick();
            return Some(ETIMEDOUT);
        }
        refused.then_some(EIO)
    }

    /// Collects the errors that do not interrupt, and returns the alarms since the last call.
    pub(super) fn poll(&self, settings: &Settings) -> Alarms {
        let now = self.now();
        self.collect(|health| health.poll(&*self.port, settings, now));
        self.errors.lock().health.take_alarms()
    }

    /// Whether the controller reads as all ones, which would pass for every error at once.
    pub(super) fn is_dead(&self) -> bool {
        self.port.get(regs::STATUS) == u32::MAX
    }

    fn collect(&self, take: impl FnOnce(&mut Health) -> Option<Capture>) -> bool {
        if self.is_dead() {
            return false;
        }
        let mut errors = self.errors.lock();
        let Some(capture) = take(&mut errors.health) else {
            return false;
        };

        // An error that does not interrupt is not captured, and could be any request's.
        let formats = capture
            .logical_packet()
            .map_or(u16::MAX, |packet| 1 << packet.ftype);
        if capture.lt_detect & ERROR_RESPONSE != 0 {
            errors.refused |= formats;
        }
        if capture.lt_detect & RESPONSE_TIMEOUT != 0 {
            errors.timed_out |= formats;
        }
        // The drop locks the register, so that the time-out which follows leaves no trace.
        if capture.status & status::DROPPED != 0 {
            errors.timed_out = u16::MAX;
        }
        errors.degraded |= capture.status & status::DEGRADED != 0;
        // Recovery provokes errors of its own, and reports its outcome instead.
        if self.is_up() && capture.severity(self.port.vendor_errors()) > Severity::Recoverable {
            errors.unreported = Some(capture);
        }
        drop(errors);

        self.log.error(&capture);
        let Capture {
            status,
            port_detect,
            lt_detect,
            ..
        } = capture;
        trace::link_error(&self.dev, self.index(), status, port_detect, lt_detect);
        true
    }

    /// Tells the kernel log what has been collected.
    pub(super) fn report_errors(&self) {
        let mut errors = self.errors.lock();
        let capture = errors.unreported.take();
        let degraded = core::mem::take(&mut errors.degraded);
        let storms = errors.health.storms();
        let stormed = core::mem::replace(&mut errors.storms_reported, storms) != storms;
        drop(errors);

        let port = self.index();
        if let Some(capture) = capture {
            let description = capture.describe(self.port.vendor_errors());
            dev_warn_ratelimited!(
                self.dev,
                "port {}: {}\n",
                port,
                format_args!("{description}")
            );
        }
        if degraded {
            dev_warn_ratelimited!(
                self.dev,
                "port {}: link degraded: the error rate has reached degraded_threshold\n",
                port
            );
        }
        if stormed {
            dev_warn_ratelimited!(
                self.dev,
                "port {}: too many error interrupts; polling for a while\n",
                port
            );
        }
    }
}
