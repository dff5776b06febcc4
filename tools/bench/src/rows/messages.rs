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
            Row::cost("send-64", "instructions", TimesMainline(0.5)),
            Row::cost("send-4096", "instructions", TimesMainline(1.1)),
        ],
        measure: |rig| rig.run("measure send_calls"),
    },
    Run {
        rows: &[
            Row::cost("receive", "instructions", TimesMainline(1.25)),
            Row::cost("maintenance-read", "instructions", Reported),
            Row::cost("maintenance-read-alternating", "instructions", Reported),
            Row::cost("doorbell-send", "instructions", Reported),
        ],
        measure: |rig| rig.run("measure calls"),
    },
    Run {
        rows: &[
            Row::cost("stream-send-64", "instructions", TimesMainline(0.35)),
            Row::cost("stream-send-4096", "instructions", TimesMainline(0.8)),
            Row::benefit("message-goodput", "percent", AtLeast(95.0)),
        ],
        measure: send_streams,
    },
    Run {
        rows: &[
            Row::cost("stream-receive-4096", "instructions", TimesMainline(1.1)),
            Row::cost(
                "doorbell-receive-burst",
                "instructions",
                TimesMainline(0.33),
            ),
            Row::cost("message-round-trip", "ns", TimesMainline(1.0)),
        ],
        measure: |rig| rig.run("measure receive_stream doorbell_burst round_trip"),
    },
    Run {
        rows: &[
            Row::cost("user-stream-send-64", "instructions", TimesMainline(0.25)),
            Row::cost("user-stream-send-4096", "instructions", TimesMainline(0.25)),
            Row::cost(
                "user-stream-receive-4096",
                "instructions",
                TimesMainline(0.25),
            ),
            Row::cost("user-round-trip", "instructions", TimesMainline(1.0)),
            Row::cost("user-round-trip-interrupt", "instructions", Reported),
            Row::cost("user-round-trip-plain", "instructions", Reported),
        ],
        measure: |rig| rig.run("measure user_streams user_round_trips"),
    },
    Run {
        rows: &[Row::cost("user-irqs-off-worst", "us", AtMost(2000.0))],
        measure: |rig| match rig.driver {
            Driver::Mainline => Ok(Figures::new()),
            _ => rig.over_phases(7, "measure user_interrupts_off"),
        },
    },
    Run {
        rows: &[
            Row::cost("tenfold-messages", "percent", FLAT),
            Row::cost("tenfold-peers", "percent", FLAT),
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
