// SPDX-License-Identifier: GPL-2.0

//! Lets time pass between two looks at the hardware.

use kernel::{
    processor::cpu_relax,
    time::delay::fsleep, //
};
use srio_common::next_look;
use srio_hal::prelude::*;

/// A healthy device answers sooner than a sleep would end.
pub(super) const SPIN: Delta = Delta::from_micros(20);

/// After this long with no answer, recovery is asked to look at the link.
pub(super) const NUDGE: Delta = Delta::from_micros(200);

pub(super) struct Waiter {
    /// The time of the first pause. Most requests need none, and so need not read the clock.
    began: Option<Instant<Monotonic>>,
    pub(super) may_sleep: bool,
    /// The time since then, as it was before the latest look.
    pub(super) waited: Delta,
}

impl Waiter {
    #[inline]
    pub(super) fn new(may_sleep: bool) -> Self {
        Self {
            began: None,
            may_sleep,
            waited: Delta::ZERO,
        }
    }

    pub(super) fn pause(&mut self) {
        self.pause_for(next_look);
    }

    /// The same, where `sleep` gives the length of a sleep from the time so far.
    pub(super) fn pause_for(&mut self, sleep: impl FnOnce(Delta) -> Delta) {
        if self.may_sleep && self.waited > SPIN {
            fsleep(sleep(self.waited));
        } else {
            cpu_relax();
        }
        let now = Instant::now();
        self.waited = now - *self.began.get_or_insert(now);
    }
}
