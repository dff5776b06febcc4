// SPDX-License-Identifier: GPL-2.0

//! The timer by which a side of a mailbox looks at hardware that may not interrupt.

use srio_hal::prelude::*;
use srio_support::timer::Timer;

use super::program::Program;

/// The hardware is looked at this often even if it never interrupts.
pub(super) const WATCHDOG: Delta = Delta::from_millis(100);
/// Its interval for a program that polls, whatever is asked for: starting it costs as much as a send.
const STEADY: Delta = Delta::from_millis(1);
const NEVER: Delta = Delta::from_nanos(i64::MAX);

/// Dropping it waits for the closure, and may sleep.
pub(super) struct Alarm {
    timer: Arc<Timer>,
    /// What the timer was last started with, or `NEVER` once it has expired.
    delay: Delta,
    is_steady: bool,
    _attached: Attached,
}

impl Alarm {
    /// Fails with `EBUSY` if `timer` is in use, as it is while its side is open.
    pub(super) fn new(
        timer: &Arc<Timer>,
        program: Option<&Program<'_>>,
        expired: impl Fn() + Send + Sync + 'static,
    ) -> Result<Self> {
        Ok(Self {
            _attached: timer.attach(expired)?,
            timer: timer.clone(),
            delay: NEVER,
            is_steady: program.is_some_and(|it| it.is_polled),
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
        if self.is_steady && self.delay != NEVER {
            return;
        }
        self.delay = if self.is_steady { STEADY } else { delay };
        self.timer.start(self.delay);
    }

    pub(super) fn note_expiry(&mut self) {
        self.delay = NEVER;
    }
}
