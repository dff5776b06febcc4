// SPDX-License-Identifier: GPL-2.0

//! Turns the operations that have succeeded into a row of figures.

use crate::latency::{Latency, Micros, Times, nanoseconds, per_second};
use anyhow::Result;
use serde::Serialize;
use std::{
    fmt,
    time::{Duration, Instant},
};

pub const HEADING: &str = "  \
#bytes #iterations peak[MB/s] average[MB/s] rate[Mpps]   min[us]   p50[us]   p99[us] p99.9[us]   max[us]";

/// What a run is asked to do.
#[derive(Clone, Copy, Serialize)]
pub struct Plan {
    pub id: u16,
    pub method: &'static str,
    /// Of each operation.
    pub bytes: u32,
    /// How many are under way at once.
    pub depth: u32,
    /// Whether the device has answered each.
    pub acknowledged: bool,
    #[serde(skip)]
    pub count: u32,
}

#[derive(Serialize)]
pub struct Row {
    #[serde(flatten)]
    plan: Plan,
    pub iterations: u64,
    pub failed: u64,
    elapsed_ns: u64,
    peak_bytes_per_second: u64,
    bytes_per_second: u64,
    operations_per_second: u64,
    latency_ns: Option<Latency>,
}

impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [peak, average, rate] = [
            self.peak_bytes_per_second,
            self.bytes_per_second,
            self.operations_per_second,
        ]
        .map(|rate| rate as f64 / 1e6);
        write!(f, "{:8} {:11} ", self.plan.bytes, self.iterations)?;
        write!(f, "{peak:10.2} {average:13.2} {rate:10.6}")?;
        let mut times = self
            .latency_ns
            .iter()
            .flat_map(|it| [it.min, it.p50, it.p99, it.p99_9, it.max]);
        times.try_for_each(|time| write!(f, " {:>9}", Micros(time)))
    }
}

pub struct Meter {
    plan: Plan,
    times: Times,
    failed: u64,
    started: Instant,
    ended: Instant,
    /// The start of the stretch that may set a new peak, and the count at that time.
    stretch: (Instant, u64),
    peak: u64,
}

impl Meter {
    pub fn start(plan: Plan) -> Result<Self> {
        let (times, now) = (Times::new()?, Instant::now());
        Ok(Self {
            plan,
            times,
            failed: 0,
            started: now,
            ended: now,
            stretch: (now, 0),
            peak: 0,
        })
    }

    pub fn succeeded(&mut self, latency: Duration) {
        self.times.add(latency);
    }

    pub fn failed(&mut self) {
        self.failed += 1;
    }

    /// All that has been counted had ended by `now`.
    pub fn mark(&mut self, now: Instant) {
        let (since, done) = (self.stretch.0, self.times.count() - self.stretch.1);
        // Completions come in batches, so a short stretch could beat the line's rate.
        if done >= u64::from((self.plan.count / 10).max(8 * self.plan.depth)) {
            let bytes = done * u64::from(self.plan.bytes);
            self.peak = self.peak.max(per_second(bytes, now - since));
            self.stretch = (now, self.times.count());
        }
        self.ended = now;
    }

    /// Counts all as failed, since none is known to have arrived.
    pub fn disown(&mut self) -> Result<()> {
        self.failed += std::mem::replace(&mut self.times, Times::new()?).count();
        self.peak = 0;
        Ok(())
    }

    pub fn row(&self) -> Row {
        let (iterations, elapsed) = (self.times.count(), self.ended - self.started);
        let average = per_second(iterations * u64::from(self.plan.bytes), elapsed);
        Row {
            plan: self.plan,
            iterations,
            failed: self.failed,
            elapsed_ns: nanoseconds(elapsed),
            peak_bytes_per_second: self.peak.max(average),
            bytes_per_second: average,
            operations_per_second: per_second(iterations, elapsed),
            latency_ns: self.times.latency(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_takes_time_and_moves_no_bytes() {
        let plan = Plan {
            id: 1,
            method: "",
            bytes: 1000,
            depth: 1,
            acknowledged: true,
            count: 100,
        };
        let mut meter = Meter::start(plan).unwrap();
        let mut now = meter.started;
        for micros in [[4; 10], [1; 10]].concat() {
            now += Duration::from_micros(micros);
            meter.succeeded(Duration::from_micros(micros));
            meter.mark(now);
        }
        meter.failed();
        meter.mark(now + Duration::from_micros(50));
        let row = meter.row();
        assert_eq!((row.iterations, row.failed), (20, 1));
        assert_eq!(row.bytes_per_second, 200_000_000);
        assert_eq!(row.peak_bytes_per_second, 1_000_000_000);
    }
}
