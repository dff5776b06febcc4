// SPDX-License-Identifier: GPL-2.0

//! Tells a dense stream of messages, which is better fetched by a timer than by interrupts.

use kernel::time::ClockSource;
use srio_hal::prelude::*;

/// A stream brings this many messages in the longest wait, or the wait would save nothing.
const DENSITY: u32 = 4;
/// How many dense messages in a row make a stream. A sender that waits for each answer looks like one
/// until it is kept waiting, so each such mistake doubles the number.
const PROOF: core::ops::RangeInclusive<u32> = 8..=4096;

pub(super) struct Stream {
    longest_ns: u32,
    /// How many messages a wait should gather.
    goal: u32,
    last_ns: i64,
    streak: u32,
    proof: u32,
    /// How long the next messages are left to gather.
    pub(super) wait: Option<Delta>,
}

impl Stream {
    /// `longest_us` is at most 1000, and there are at most 256 `frames`.
    pub(super) fn new(longest_us: u32, frames: u32) -> Self {
        Self {
            longest_ns: longest_us * 1000,
            goal: frames / 4,
            last_ns: 0,
            streak: 0,
            proof: *PROOF.start(),
            wait: None,
        }
    }

    /// The program is about to wait for an answer, or is looking for itself.
    #[inline]
    pub(super) fn interrupt(&mut self) {
        (self.streak, self.wait) = (0, None);
    }

    /// Notes that `found` messages have come since the last call.
    pub(super) fn note(&mut self, found: u32) {
        let now_ns = Monotonic::ktime_get();
        let elapsed_ns = now_ns.wrapping_sub(core::mem::replace(&mut self.last_ns, now_ns));
        let spacing_ns = u32::try_from(elapsed_ns)
            .ok()
            .and_then(|ns| ns.checked_div(found));
        let spacing_ns = spacing_ns.filter(|&ns| ns < self.longest_ns / DENSITY);
        if self.wait.is_some() {
            self.proof = match found {
                0 | 1 => (self.proof * 2).min(*PROOF.end()),
                _ => *PROOF.start(),
            };
        }
        self.streak = spacing_ns.map_or(0, |_| self.streak.saturating_add(found));
        self.wait = spacing_ns
            .filter(|_| self.streak >= self.proof)
            .map(|ns| Delta::from_nanos((ns * self.goal).min(self.longest_ns).into()));
    }
}
