// SPDX-License-Identifier: GPL-2.0

//! Messages, doorbells and maintenance.

use anyhow::Result;
use srio_vm::Driver;

use crate::figure::{Figures, rounded};
use crate::rig::{Rig, Run};
use crate::row::{FLAT, Row, Target::*};
use crate::unit_limit;

pub const RUNS: &[Run] = &[
    Run {
        rows: &[
            Row::new("send-64", "instructions", TimesMainline(0.5)),
            Row::new("send-4096", "instructions", TimesMainline(1.1)),
        ],
        measure: |rig| rig.run("measure send_calls"),
    },
    Run {
        rows: &[
            Row::new("receive", "instructions", TimesMainline(1.25)),
            Row::new("maintenance-read", "instructions", Reported),
            Row::new("maintenance-read-alternating", "instructions", Reported),
            Row::new("doorbell-send", "instructions", Reported),
        ],
        measure: |rig| rig.run("measure calls"),
    },
    Run {
        rows: &[
            Row::new("stream-send-64", "instructions", TimesMainline(0.35)),
            Row::new("stream-send-4096", "instructions", TimesMainline(0.8)),
            Row::new("message-goodput", "percent", AtLeast(95.0)),
        ],
        measure: send_streams,
    },
    Run {
        rows: &[
            Row::new("stream-receive-4096", "instructions", TimesMainline(1.1)),
            Row::new(
                "doorbell-receive-burst",
                "instructions",
                TimesMainline(0.33),
            ),
            Row::new("message-round-trip", "ns", TimesMainline(1.0)),
        ],
        measure: |rig| rig.run("measure receive_stream doorbell_burst round_trip"),
    },
    Run {
        rows: &[
            Row::new("user-stream-send-64", "instructions", TimesMainline(0.25)),
            Row::new("user-stream-send-4096", "instructions", TimesMainline(0.25)),
            Row::new(
                "user-stream-receive-4096",
                "instructions",
                TimesMainline(0.25),
            ),
            Row::new("user-round-trip", "instructions", TimesMainline(1.0)),
            Row::new("user-round-trip-interrupt", "instructions", Reported),
            Row::new("user-round-trip-plain", "instructions", Reported),
        ],
        measure: |rig| rig.run("measure user_streams user_round_trips"),
    },
    Run {
        rows: &[Row::new("user-irqs-off-worst", "us", AtMost(2000.0))],
        measure: |rig| match rig.driver {
            Driver::Mainline => Ok(Figures::new()),
            _ => rig.run("measure user_interrupts_off"),
        },
    },
    Run {
        rows: &[
            Row::new("tenfold-messages", "percent", FLAT),
            Row::new("tenfold-peers", "percent", FLAT),
        ],
        measure: |rig| rig.nodes(30).run("measure more_load"),
    },
];

fn send_streams(rig: Rig) -> Result<Figures> {
    let mut figures = rig.run("measure send_streams goodput")?;
    if let Some(goodput) = figures.get_mut("message-goodput")
        && let Some(rate) = goodput.value
    {
        let limit = unit_limit::measure()?;
        goodput.value = Some(rounded(100.0 * rate / limit));
        goodput.notes.push(format!("{rate:.0} of {limit:.0} MB/s"));
    }
    Ok(figures)
}
