// SPDX-License-Identifier: GPL-2.0

//! The time that a link takes to heal.

use crate::rig::Run;
use crate::row::{Row, Target, Target::*};

const PROMPT: Target = AtMost(10_000.0);

/// Each fault gets a guest of its own, since mainline's driver does not survive them all.
macro_rules! runs {
    ($($fault:literal: $target:expr),* $(,)?) => {
        &[$(Run {
            rows: &[Row::cost(concat!("recovery-", $fault), "us", $target)],
            measure: |rig| rig.run(concat!("PHASES=21 FAULT=", $fault, " healing recovery_times")),
        }),*]
    };
}

pub const RUNS: &[Run] = runs!(
    "link-pulled-1ms": TimesMainline(1.5),
    "link-pulled-5s": PROMPT,
    "ackid-mismatch": PROMPT,
    "both-ends-stopped": PROMPT,
    "bit-errors": PROMPT,
    "endless-retries": PROMPT,
    "lost-acknowledges": PROMPT,
    "lost-lane": PROMPT,
    "partner-reset": PROMPT,
);
