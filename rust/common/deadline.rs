// SPDX-License-Identifier: GPL-2.0

//! How long things are waited for.

use kernel::{
    io::poll::read_poll_timeout,
    time::ClockSource, //
};
use srio_support::prelude::*;

/// How long a message or a doorbell is kept for a peer that has no room, or a link that is not up.
pub const PATIENCE: Delta = Delta::from_secs(1);

/// Above the longest time that the hardware can be set to wait for a response.
const STOP_LIMIT: Delta = Delta::from_secs(2);

/// A point on the monotonic clock.
#[derive(Clone, Copy, Eq, Ord, PartialEq, PartialOrd)]
pub struct Deadline(i64);

impl Deadline {
    /// Returns the point that is `delay` from now.
    #[inline]
    pub fn after(delay: Delta) -> Self {
        Self(Monotonic::ktime_get().saturating_add(delay.as_nanos()))
    }

    /// Returns the point that is `delay` after `start`.
    pub fn since(start: Instant<Monotonic>, delay: Delta) -> Self {
        Self::after(delay - start.elapsed())
    }

    /// Returns whether the clock has reached it.
    #[inline]
    pub fn has_passed(self) -> bool {
        Monotonic::ktime_get() >= self.0
    }
}

/// Returns how soon to look again at something that has taken `waited` so far.
#[inline]
pub fn next_look(waited: Delta) -> Delta {
    Delta::from_nanos((waited.as_nanos() >> 2).clamp(10_000, 2_000_000))
}

/// The same, and soon enough to see `limit` pass, although a sleep may last longer than asked.
#[inline]
pub fn next_look_before(limit: Delta, waited: Delta) -> Delta {
    let half_left = limit.as_nanos().saturating_sub(waited.as_nanos()) >> 1;
    Delta::from_nanos(next_look(waited).as_nanos().min(half_left.max(50_000)))
}

/// Sleeps until a unit has `stopped`, and returns whether it did.
pub fn wait_for_stop(mut stopped: impl FnMut() -> bool) -> bool {
    let interval = Delta::from_micros(200);
    read_poll_timeout(|| Ok(stopped()), |&stopped| stopped, interval, STOP_LIMIT).is_ok()
        || stopped()
}
