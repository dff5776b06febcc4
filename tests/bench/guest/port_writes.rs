// SPDX-License-Identifier: GPL-2.0

//! Bursts of port-writes from the switch.

use std::mem::MaybeUninit;
use std::ops::Range;
use std::thread::sleep;
use std::time::Duration;

use testkit::{device, record, scan, simctl};

use crate::meter::{Cost, LEAD, client, is_srio, no_figure, note, soon, take_profile};
use crate::streams::report_growth;

const BURST: u32 = 65_536;
const TICK_NS: u64 = 4_000_000;
/// How many ticks a spacing is tried on.
const TICKS: u64 = 800;
const TICKS_AT_ONCE: u64 = 100;
/// How far a short burst reaches to each side of its tick.
const MARGIN_NS: u64 = 40_000;
const SEARCHED_NS: Range<u32> = 4409..8505;
const STEP_NS: usize = 32;
/// How many whole bursts are tried at one spacing, as long as none loses more than `BAD_LUCK`.
const TRIES: u32 = 6;
const BAD_LUCK: u32 = 4;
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

fn monotonic_ns() -> u64 {
    let mut time = MaybeUninit::uninit();
    // SAFETY: The call writes only its last argument, and has then filled it.
    let time = unsafe {
        assert_eq!(
            libc::clock_gettime(libc::CLOCK_MONOTONIC, time.as_mut_ptr()),
            0
        );
        time.assume_init()
    };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

/// How many are lost of short bursts across each of the next ticks, each at another phase.
fn lost_at_ticks(spacing_ns: u32, tag: &str) -> u64 {
    let (spacing, before) = (u64::from(spacing_ns), kept());
    let count = 2 * MARGIN_NS / spacing;
    let first = (monotonic_ns() / TICK_NS + 3) * TICK_NS;
    for tick in 0..TICKS_AT_ONCE {
        let start = first + tick * TICK_NS
            - MARGIN_NS
            - spacing * (tick * 37 % TICKS_AT_ONCE) / TICKS_AT_ONCE;
        let command = format!("port-writes {count} {spacing} {tag}");
        simctl(&format!("after {} {command}", start - monotonic_ns()));
    }
    sleep(Duration::from_nanos(
        first + TICKS_AT_ONCE * TICK_NS - monotonic_ns(),
    ));
    TICKS_AT_ONCE * count - (kept() - before)
}

/// Whether the tick would spare most whole bursts, each of which meets about 80 ticks.
fn outlasts_ticks(spacing_ns: u32, tag: &str) -> bool {
    let mut lost = 0;
    (0..TICKS / TICKS_AT_ONCE).all(|_| {
        lost += lost_at_ticks(spacing_ns, tag);
        lost <= TICKS / 200
    })
}

/// The tick decides what is lost of a whole burst, which meets too few of its phases for the result
/// to repeat. So the search aims at ticks, and whole bursts confirm what it finds.
fn report_lossless_spacing(name: &str, tag: &str) {
    scan();
    // None of these divides the tick's period, so a whole burst meets it at ever new phases.
    let spacings = Vec::from_iter(SEARCHED_NS.step_by(STEP_NS));
    let index = spacings.partition_point(|&ns| !outlasts_ticks(ns, tag));
    let mut ns = spacings.get(index).copied().unwrap_or(SEARCHED_NS.end);
    while ns <= WIDEST_NS {
        let bursts = (0..TRIES).map(|_| burst(BURST, ns, tag));
        let mut hopeful = bursts.take_while(|burst| burst.kept + BAD_LUCK >= BURST);
        if let Some(burst) = hopeful.find(|burst| burst.kept == BURST) {
            return burst.cost.report(name, ns);
        }
        ns += match SEARCHED_NS.contains(&ns) {
            true => 2 * STEP_NS as u32,
            false => ns / 8,
        };
    }
    no_figure(name, &format!("loses some even at {WIDEST_NS} ns"));
}

pub fn unknown_tag_kept() {
    report_kept("port-write-kept-at-1000", UNKNOWN_TAG);
}

pub fn unknown_tag_spacing() {
    report_lossless_spacing("port-write-lossless-spacing", UNKNOWN_TAG);
}

pub fn real_tag_kept() {
    report_kept("real-tag-kept-at-1000", REAL_TAG);
}

pub fn real_tag_spacing() {
    report_lossless_spacing("real-tag-lossless-spacing", REAL_TAG);
}

pub fn port_write_cost() {
    report_growth("tenfold-port-writes", 2000, |count| {
        burst(count, 50_000, UNKNOWN_TAG).cost
    });
}
