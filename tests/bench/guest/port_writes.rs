// SPDX-License-Identifier: GPL-2.0

//! Bursts of port-writes from the switch.

use std::thread::sleep;
use std::time::Duration;

use testkit::{device, record, scan};

use crate::meter::{Cost, LEAD, client, is_srio, no_figure, note, soon, take_profile};
use crate::streams::report_growth;

const BURST: u32 = 65_536;
/// The search for a lossless spacing tries short bursts first: one that loses any rules it out.
const TRIAL: u32 = 2048;
const STEP_NS: u32 = 250;
const WIDEST_NS: u32 = 128_000;
/// Time for the core to work off what is queued for it.
const AFTERMATH: Duration = Duration::from_millis(30);

/// With this the core finds no device, and does no maintenance.
pub const UNKNOWN_TAG: &str = "tag=0xdead";
pub const REAL_TAG: &str = "";

pub fn handled() -> u64 {
    client("count-port-writes").result
}

/// How many are in srio's log, or have reached a handler from mainline's driver, which has none.
fn kept() -> u64 {
    if !is_srio() {
        return handled();
    }
    let log = device::open("/dev/srio0").expect("/dev/srio0");
    let info = record::info(&log).expect("info");
    assert!(info.capacity >= 2 * BURST, "the log cannot hold a burst");
    info.by_interrupt + info.by_polling
}

struct Burst {
    kept: u32,
    handled: u32,
    /// For each one sent.
    cost: Cost,
}

fn burst(count: u32, spacing_ns: u32, tag: &str) -> Burst {
    scan();
    take_profile();
    let before = (kept(), handled());
    soon(&format!("port-writes {count} {spacing_ns} {tag}"));
    // Waking to ask the simulator would itself lose some.
    let duration = Duration::from_nanos(spacing_ns.into()) * count;
    let cost = Cost::of(|| sleep(LEAD + duration + AFTERMATH));
    Burst {
        kept: (kept() - before.0) as u32,
        handled: (handled() - before.1) as u32,
        cost: cost.per(count),
    }
}

fn report_kept(name: &str, tag: &str) {
    let burst = burst(BURST, 1000, tag);
    let percent = |count: u32| 100.0 * f64::from(count) / f64::from(BURST);
    burst.cost.report(name, percent(burst.kept));
    if burst.handled != burst.kept {
        let share = percent(burst.handled);
        note(name, &format!("{share:.1}% also reached an mport handler"));
    }
}

fn report_lossless_spacing(name: &str, tag: &str) {
    let spacings: Vec<_> = (STEP_NS..=WIDEST_NS).step_by(STEP_NS as usize).collect();
    let mut index = spacings.partition_point(|&ns| burst(TRIAL, ns, tag).kept < TRIAL);
    // A long burst meets rarer delays than a short one does.
    while let Some(&ns) = spacings.get(index) {
        let burst = burst(BURST, ns, tag);
        if burst.kept == BURST {
            return burst.cost.report(name, ns);
        }
        index += 1 + index / 8;
    }
    no_figure(name, &format!("loses some even at {WIDEST_NS} ns"));
}

pub fn port_writes_unknown() {
    report_kept("port-write-kept-at-1000", UNKNOWN_TAG);
    report_lossless_spacing("port-write-lossless-spacing", UNKNOWN_TAG);
}

pub fn port_writes_known() {
    report_kept("real-tag-kept-at-1000", REAL_TAG);
    report_lossless_spacing("real-tag-lossless-spacing", REAL_TAG);
}

pub fn port_write_cost() {
    report_growth("tenfold-port-writes", 2000, |count| {
        burst(count, 50_000, UNKNOWN_TAG).cost
    });
}
