// SPDX-License-Identifier: GPL-2.0

//! What a peer that never stops sending leaves of the CPU.

use anyhow::Result;

use crate::figure::{Figure, Figures};
use crate::rig::{Rig, Run};
use crate::row::{Row, Target::AtLeast};
use crate::table::short;

const ROW: &str = "flood-share";

/// Each flood, and its name in the guest.
const FLOODS: [(&str, &str); 6] = [
    ("64-byte messages", "short_messages"),
    ("4 KiB messages", "long_messages"),
    ("doorbells", "doorbells"),
    ("rionet frames", "rionet_frames"),
    ("port-writes with an unknown tag", "unknown_port_writes"),
    ("port-writes with a real tag", "real_port_writes"),
];

pub const RUNS: &[Run] = &[Run {
    rows: &[Row::benefit(ROW, "percent", AtLeast(20.0))],
    measure: worst_flood,
}];

fn worst_flood(rig: Rig) -> Result<Figures> {
    let (mut floods, mut shares) = (Vec::new(), Vec::new());
    for (what, check) in FLOODS {
        let mut figures = rig.clone().run(&format!("measure floods::{check}"))?;
        let figure = figures.remove(ROW).unwrap_or_default();
        shares.push(match figure.sound_value() {
            Some(share) => format!("{what} {}%", short(share)),
            None => format!("{what} {}", figure.notes.join(", ")),
        });
        floods.push((what, figure));
    }
    // A flood that the driver does not survive is worse than any that it does.
    let rank = |figure: &Figure| figure.sound_value().unwrap_or(-1.0);
    floods.sort_by(|a, b| rank(&a.1).total_cmp(&rank(&b.1)));
    let (what, mut worst) = floods.swap_remove(0);
    worst.notes = vec![format!("worst under {what}"), shares.join("; ")];
    Ok([(ROW.into(), worst)].into())
}
