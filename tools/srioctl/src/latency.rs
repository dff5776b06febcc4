// SPDX-License-Identifier: GPL-2.0

//! The spread of any number of times, and rates.

use anyhow::Result;
use hdrhistogram::Histogram;
use serde::Serialize;
use std::{fmt, time::Duration};

/// Longer times count as this.
const LONGEST: Duration = Duration::from_secs(3600);

pub fn nanoseconds(time: Duration) -> u64 {
    time.as_nanos().try_into().unwrap_or(u64::MAX)
}

pub fn per_second(amount: u64, time: Duration) -> u64 {
    let rate = (u128::from(amount) * 1_000_000_000).checked_div(time.as_nanos());
    rate.unwrap_or(0).try_into().unwrap_or(u64::MAX)
}

/// Nanoseconds, shown as microseconds.
pub struct Micros(pub u64);

impl fmt::Display for Micros {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{}.{:02}", self.0 / 1000, self.0 % 1000 / 10))
    }
}

/// Keeps three digits of each time, in constant memory.
pub struct Times(Histogram<u32>);

#[derive(Serialize)]
pub struct Latency {
    pub min: u64,
    pub mean: u64,
    pub max: u64,
    pub deviation: u64,
    pub p50: u64,
    pub p90: u64,
    pub p99: u64,
    pub p99_9: u64,
}

impl Times {
    pub fn new() -> Result<Self> {
        Ok(Self(Histogram::new_with_max(nanoseconds(LONGEST), 3)?))
    }

    pub fn add(&mut self, time: Duration) {
        self.0.saturating_record(nanoseconds(time));
    }

    pub fn count(&self) -> u64 {
        self.0.len()
    }

    /// In nanoseconds.
    pub fn latency(&self) -> Option<Latency> {
        let times = &self.0;
        (!times.is_empty()).then(|| Latency {
            min: times.min(),
            mean: times.mean().round() as u64,
            max: times.max(),
            deviation: times.stdev().round() as u64,
            p50: times.value_at_quantile(0.5),
            p90: times.value_at_quantile(0.9),
            p99: times.value_at_quantile(0.99),
            p99_9: times.value_at_quantile(0.999),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_are_right_to_three_digits() {
        let mut times = Times::new().unwrap();
        assert!(times.latency().is_none());
        (1..=10_000).for_each(|micros| times.add(Duration::from_micros(micros)));
        let it = times.latency().unwrap();
        let found = [it.min, it.p50, it.mean, it.p90, it.p99, it.p99_9, it.max];
        for (found, micros) in found
            .into_iter()
            .zip([1, 5000, 5000, 9000, 9900, 9990, 10_000])
        {
            assert!(found.abs_diff(1000 * micros) <= micros, "{found} {micros}");
        }
    }
}
