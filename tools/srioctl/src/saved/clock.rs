// SPDX-License-Identifier: GPL-2.0

//! Wall-clock times, from a board whose clock may be set long after it has booted.

use jiff::{SignedDuration, Timestamp};
use rustix::time::{ClockId, clock_gettime};
use serde::{Deserialize, Serialize};
use std::{collections::HashMap, time::Duration};

/// A smaller change corrects drift, and says nothing about the times before it.
const LEAST_STEP: SignedDuration = SignedDuration::from_secs(10);

/// One moment on both clocks.
#[derive(Clone, Copy, Deserialize, Serialize)]
pub struct Moment {
    pub wall_time: Timestamp,
    /// `CLOCK_MONOTONIC`, as in the driver's records.
    pub time_ns: u64,
}

impl Moment {
    pub fn now() -> Self {
        let uptime = Duration::try_from(clock_gettime(ClockId::Monotonic)).unwrap_or_default();
        Self {
            wall_time: Timestamp::now(),
            time_ns: uptime.as_nanos() as u64,
        }
    }

    /// Another moment of the same boot, by the wall clock as it is set at this one.
    pub fn at(self, time_ns: u64) -> Self {
        let shift = SignedDuration::from_nanos_i128(i128::from(time_ns) - i128::from(self.time_ns));
        Self {
            wall_time: shifted(self.wall_time, shift),
            time_ns,
        }
    }

    /// By how much the wall clock has been set since `earlier`.
    pub fn step_since(self, earlier: Self) -> Option<SignedDuration> {
        let expected = earlier.at(self.time_ns).wall_time;
        Some(self.wall_time.duration_since(expected)).filter(|step| step.abs() >= LEAST_STEP)
    }
}

pub fn shifted(time: Timestamp, by: SignedDuration) -> Timestamp {
    time.saturating_add(by).unwrap_or(time)
}

/// Adds up the steps of the wall clock in each boot.
#[derive(Default)]
pub struct Steps(HashMap<String, (Moment, SignedDuration)>);

impl Steps {
    pub fn note(&mut self, boot: &str, moment: Moment) {
        let start = (moment, SignedDuration::ZERO);
        let (last, sum) = self.0.entry(boot.into()).or_insert(start);
        *sum = sum.saturating_add(moment.step_since(*last).unwrap_or_default());
        *last = moment;
    }

    pub fn sum(&self, boot: &str) -> SignedDuration {
        self.0.get(boot).map(|&(_, sum)| sum).unwrap_or_default()
    }
}
