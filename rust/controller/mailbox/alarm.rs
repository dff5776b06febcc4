// SPDX-License-Identifier: GPL-2.0

//! The timer by which a side of a mailbox looks at hardware that may not interrupt.

use srio_hal::prelude::*;
use srio_support::timer::Timer;

/// The hardware is looked at this often even if it never interrupts.
pub(super) const WATCHDOG: Delta = Delta::from_millis(100);
const NEVER: Delta = Delta::from_nanos(i64::MAX);

/// Dropping it waits for the closure, and may sleep.
pub(super) struct Alarm {
    timer: Arc<Timer>,
    /// What the timer was last started with, or `NEVER` once it has expired.
    delay: Delta,
    _attached: Attached,
}

impl Alarm {
    /// Fails with `EBUSY` if `timer` is in use, as it is while its side is open.
    pub(super) fn new(
        timer: &Arc<Timer>,
        expired: impl Fn() + Send + Sync + 'static,
    ) -> Result<Self> {
        Ok(Self {
            _attached: timer.attach(expired)?,
            timer: timer.clone(),
            delay: NEVER,
        })
    }

    /// Has it expire by then. It is restarted only if it has to be.
    #[inline]
    pub(super) fn ring_within(&mut self, delay: Delta) {
        if delay < self.delay {
            self.ring_after(delay);
        }
    }

    #[inline]
    pub(super) fn ring_after(&mut self, delay: Delta) {
        self.delay = delay;
        self.timer.start(delay);
    }

    pub(super) fn note_expiry(&mut self) {
        self.delay = NEVER;
    }
}
