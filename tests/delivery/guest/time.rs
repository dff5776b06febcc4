// SPDX-License-Identifier: GPL-2.0

//! Durations, and commands that the simulator runs later.

use std::time::Duration;

pub const fn ms(count: u64) -> Duration {
    Duration::from_millis(count)
}

pub const fn us(count: u64) -> Duration {
    Duration::from_micros(count)
}

/// Has the simulator run `command` later.
pub fn after(delay: Duration, command: &str) {
    testkit::simctl(&format!("after {} {command}", delay.as_nanos()));
}
