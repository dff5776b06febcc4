// SPDX-License-Identifier: GPL-2.0

//! Bursts of port-writes.

use crate::rig::Run;
use crate::row::{FLAT, Row, Target::*};

/// Room for a whole burst, and a gap record after each port-write.
const LOG: &str = "event_records=131072";

pub const RUNS: &[Run] = &[
    Run {
        rows: &[Row::benefit(
            "port-write-kept-at-1000",
            "percent",
            AtLeast(99.0),
        )],
        measure: |rig| rig.param(LOG).run("measure port_writes::unknown_tag_kept"),
    },
    Run {
        rows: &[Row::cost(
            "port-write-lossless-spacing",
            "ns",
            TimesMainline(1.0),
        )],
        measure: |rig| {
            rig.param(LOG)
                .run("measure port_writes::unknown_tag_spacing")
        },
    },
    Run {
        rows: &[Row::cost("tenfold-port-writes", "percent", FLAT)],
        measure: |rig| rig.param(LOG).run("measure port_write_cost"),
    },
    Run {
        rows: &[Row::benefit("real-tag-kept-at-1000", "percent", Reported)],
        measure: |rig| rig.param(LOG).run("measure port_writes::real_tag_kept"),
    },
    Run {
        rows: &[Row::cost("real-tag-lossless-spacing", "ns", Reported)],
        measure: |rig| rig.param(LOG).run("measure port_writes::real_tag_spacing"),
    },
];
