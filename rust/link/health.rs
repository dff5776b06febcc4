// SPDX-License-Identifier: GPL-2.0

//! Collects and counts a port's errors, and tells recovery of those that concern it.

use crate::{
    errors::{self, ErrorKind},
    regs::status,
    storm::{Guard, Source},
    Audit, Capture, Micros, Port, Settings,
};

/// The most kinds of error that a port has: the standard ones, and eight of its vendor's.
pub const MAX_KINDS: usize =
    errors::STATUS.len() + errors::RETRY.len() + errors::PHYSICAL.len() + errors::LOGICAL.len() + 8;

/// Every kind of error of a chip with the table `vendor`, in the order of [`Health::counts`].
pub fn all_kinds(vendor: &'static [ErrorKind]) -> impl Iterator<Item = &'static ErrorKind> {
    let tables = Capture::default().tables(vendor);
    tables.into_iter().flat_map(|(table, _)| table)
}

/// Errors that bear on whether the link works, since [`Recovery`](crate::Recovery) last looked.
#[derive(Clone, Copy, Default, Eq, PartialEq)]
pub struct Alarms {
    /// The controller has been reset, and programmed again but for the settings.
    pub reset: bool,
    /// Hardware has given up.
    pub port_error: bool,
    /// The error rate has reached the failed threshold.
    pub failed: bool,
    /// The partner has asked for too many retries in a row.
    pub retries: bool,
    /// A packet has been refused for its ackID, which may have stopped the partner's output.
    pub refused: bool,
    /// Something happened that a broken link would explain, but that has harmless causes too.
    pub doubt: bool,
}

/// The error history of a port.
pub struct Health {
    first: bool,
    counts: [u32; MAX_KINDS],
    storms: u32,
    last: Option<Capture>,
    alarms: Alarms,
    guards: [Guard; 3],
}

impl Health {
    /// A clean history. The `first` port of a controller also gets its logical errors.
    pub fn new(first: bool) -> Self {
        Self {
            first,
            counts: [0; MAX_KINDS],
            storms: 0,
            last: None,
            alarms: Alarms::default(),
            guards: Source::ALL.map(Guard::new),
        }
    }

    /// Serves the error interrupt: captures, clears, and masks a source that storms.
    pub fn interrupt(&mut self, port: &dyn Port, now: Micros) -> Option<Capture> {
        let capture = self.collect(port)?;
        for guard in &mut self.guards {
            if guard.source.raised(&capture) && guard.count(port, now) {
                self.storms = self.storms.wrapping_add(1);
            }
        }
        Some(capture)
    }

    /// Collects the errors that do not interrupt, and unmasks what has been masked long enough.
    pub fn poll(&mut self, port: &dyn Port, settings: &Settings, now: Micros) -> Option<Capture> {
        let capture = self.collect(port);
        for guard in &mut self.guards {
            guard.expire(port, settings, now);
        }
        capture
    }

    /// Keeps the error interrupts as `settings` have them.
    pub fn audit(&self, port: &dyn Port, settings: &Settings, audit: &mut Audit) {
        for guard in &self.guards {
            guard.audit(port, settings, self.first, audit);
        }
    }

    /// Captures, clears and counts the errors that the port has now.
    pub fn collect(&mut self, port: &dyn Port) -> Option<Capture> {
        let capture = Capture::take(port, self.first)?;

        let tables = capture.tables(port.vendor_errors()).into_iter();
        let seen = tables.flat_map(|(table, bits)| table.iter().map(move |kind| kind.mask & bits));
        for (count, bit) in self.counts.iter_mut().zip(seen) {
            *count = count.wrapping_add(u32::from(bit != 0));
        }

        self.alarms.port_error |= capture.status & status::PORT_ERROR != 0;
        self.alarms.failed |= capture.status & status::FAILED != 0;
        self.alarms.retries |= capture.retry_alarm != 0;
        // A partner whose output has stopped shows no more than this.
        self.alarms.refused |= capture.port_detect & errors::PACKET_ACKID != 0;
        self.alarms.doubt |=
            self.alarms.refused || capture.lt_detect & errors::RESPONSE_TIMEOUT != 0;
        self.last = Some(capture);
        Some(capture)
    }

    /// Returns the alarms and lowers them.
    pub fn take_alarms(&mut self) -> Alarms {
        core::mem::take(&mut self.alarms)
    }

    /// How many captures held each of [`all_kinds`]. Hardware keeps one bit for a kind, so errors
    /// of a kind between two captures count once.
    pub fn counts(&self) -> &[u32] {
        &self.counts
    }

    /// How often a source was masked for interrupting too much.
    pub fn storms(&self) -> u32 {
        self.storms
    }

    /// The latest capture.
    pub fn last(&self) -> Option<Capture> {
        self.last
    }
}
