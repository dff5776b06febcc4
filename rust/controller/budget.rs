// SPDX-License-Identifier: GPL-2.0

//! The share of a CPU that a peer can make an interrupt handler use.

use srio_hal::prelude::*;

/// The most time that a handler can save up.
const CREDIT_MAX_NS: i64 = 300_000_000;
/// Time outside the handler earns this many times as much, so a flood without end leaves the rest
/// of the system about a quarter of a CPU.
const EARNING: u32 = 3;

pub(crate) struct Budget {
    credit_ns: i64,
    last_exit_ns: i64,
}

impl Budget {
    pub(crate) const FULL: Self = Self {
        credit_ns: CREDIT_MAX_NS,
        last_exit_ns: 0,
    };

    /// Accounts for one run of the handler. If the credit did not cover it, returns the rest that
    /// would have.
    #[inline]
    pub(crate) fn charge(&mut self, entered_ns: i64, now_ns: i64) -> Option<Delta> {
        let between = |from: i64, to: i64| to.wrapping_sub(from).clamp(0, CREDIT_MAX_NS);
        let earned_ns = i64::from(EARNING) * between(self.last_exit_ns, entered_ns);
        let left_ns = (self.credit_ns + earned_ns).min(CREDIT_MAX_NS) - between(entered_ns, now_ns);
        (self.credit_ns, self.last_exit_ns) = (left_ns.max(0), now_ns);
        // A debt is at most `CREDIT_MAX_NS`, and the CPU divides only 32 bits.
        (left_ns < 0).then(|| Delta::from_nanos((-left_ns as u32 / EARNING).into()))
    }
}
