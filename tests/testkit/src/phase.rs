// SPDX-License-Identifier: GPL-2.0

//! Spreads repeated measurements over the phases of the timers that can meet them.

use std::thread::sleep;
use std::time::{Duration, Instant};

/// The 4 ms tick and the link's 10 ms poll both repeat in this time.
pub const CYCLE: Duration = Duration::from_millis(20);

/// One of several measurements.
#[derive(Clone, Copy)]
pub struct Phase {
    index: u32,
    count: u32,
}

impl Phase {
    /// For what can be done only once in a boot. `$PHASE` is `INDEX/COUNT`.
    pub fn of_this_boot() -> Self {
        let text = std::env::var("PHASE").unwrap_or("0/1".into());
        let numbers = text.split_once('/').expect("INDEX/COUNT");
        let [index, count] = <[_; 2]>::from(numbers).map(|it| it.parse().expect("a number"));
        Self { index, count }
    }

    /// This measurement's part of `period`. The parts are evenly spaced.
    pub fn of(self, period: Duration) -> Duration {
        period * (2 * self.index + 1) / (2 * self.count)
    }
}

/// Sleeps for at least `rest` before each item, and then until its phase of the [`CYCLE`]. A count
/// that shares no factor with 10 meets each of the two timers evenly too.
pub fn phases(count: u32, rest: Duration) -> impl Iterator<Item = Phase> {
    let origin = Instant::now();
    (0..count).map(move |index| {
        let phase = Phase { index, count };
        let cycles = (origin.elapsed() + rest)
            .as_nanos()
            .div_ceil(CYCLE.as_nanos());
        let start = CYCLE * cycles as u32 + phase.of(CYCLE);
        sleep(start.saturating_sub(origin.elapsed()));
        phase
    })
}
