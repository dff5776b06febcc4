// SPDX-License-Identifier: GPL-2.0

//! The time that a link takes to heal.

use crate::rig::Run;
use crate::row::{Row, Target::AtMost};

/// Each fault gets a guest of its own, since mainline's driver does not survive them all.
macro_rules! runs {
    ($($fault:literal),*) => {
        &[$(Run {
            rows: &[Row::new(concat!("recovery-", $fault), "us", AtMost(10_000.0))],
            measure: |rig| rig.run(concat!("FAULT=", $fault, " healing recovery_times")),
        }),*]
    };
}

pub const RUNS: &[Run] = runs!(
    "link-pulled-1ms",
    "link-pulled-5s",
    "ackid-mismatch",
    "both-ends-stopped",
    "bit-errors",
    "endless-retries",
    "lost-acknowledges",
    "lost-lane",
    "partner-reset"
);
