// SPDX-License-Identifier: GPL-2.0

//! How long an answer takes, and how long the rest of the system can be kept waiting.

use std::env;
use std::thread::sleep;
use std::time::{Duration, Instant};

use testkit::phase::Phase;
use testkit::simctl;

use crate::meter::{
    Cost, await_phase, client, command, figure, note, open_mailbox, silences, soon, take_profile,
};

const ROUND_TRIPS: u32 = 512;
/// Counting register accesses takes far longer than a trip does.
const COUNTED_TRIPS: u32 = 32;
/// The resolution of the time with interrupts off.
const WATCH_PERIOD: Duration = Duration::from_micros(20);

/// The mean cost of `trip` after a silence. It is told whether to count accesses and interrupts.
pub fn mean_trip(mut trip: impl FnMut(bool) -> Cost) -> Cost {
    let counted = silences(COUNTED_TRIPS).map(|()| trip(true));
    let Cost {
        reads,
        writes,
        interrupts,
        ..
    } = counted.sum::<Cost>().per(COUNTED_TRIPS);
    take_profile();
    let timed = silences(ROUND_TRIPS).map(|()| trip(false));
    Cost {
        reads,
        writes,
        interrupts,
        ..timed.sum::<Cost>().per(ROUND_TRIPS)
    }
}

/// The cost of a message and its echo.
pub fn echo() -> Cost {
    open_mailbox(1);
    simctl("set node1 echo on");
    mean_trip(|counted| match counted {
        true => client("round-trip 64"),
        false => command("round-trip 64").expect("round-trip"),
    })
}

pub fn round_trip() {
    let cost = echo();
    cost.report("message-round-trip", cost.ns);
}

/// What happens, a command for the simulator, and commands for the module. A step finds the
/// fabric as the steps before it have left it.
const STEPS: &[(&str, &str, &[&str])] = &[
    ("sending", "time", &["send-stream 4096 1000"]),
    (
        "receiving",
        "message node1 host 0 4096 count=1000",
        &["receive-stream 1000"],
    ),
    (
        "receiving doorbells",
        "doorbell node1 host 0 count=500",
        &["receive-doorbells 500"],
    ),
    ("port-writes", "port-writes 4000 1000 tag=0xdead", &[]),
    ("a read from a dead peer", "mute node1 on", &["read 0 1"]),
    ("a write to a dead peer", "time", &["write 0 1"]),
    ("a doorbell to a dead peer", "time", &["ring 0"]),
    ("a message to a dead peer", "time", &["send 4096"]),
    ("a read on a pulled link", "link host down", &["read 1 1"]),
    ("restoring the link", "link host up", &[]),
];

/// The longest gap in a timer's ticks during `scene`, in nanoseconds.
pub fn longest_gap(phase: Phase, scene: impl FnOnce()) -> u64 {
    let watch = |period: Duration| client(&format!("watch-interrupts {}", period.as_nanos()));
    let delay = phase.of(WATCH_PERIOD);
    watch(WATCH_PERIOD);
    let started = Instant::now();
    while started.elapsed() < delay {}
    scene();
    watch(Duration::ZERO).result
}

pub fn interrupts_off() {
    open_mailbox(1);
    let phase = await_phase();
    let steps = STEPS.iter().map(|&(what, event, commands)| {
        let gap = longest_gap(phase, || {
            match event.contains("count=") {
                true => soon(event),
                false => drop(simctl(event)),
            }
            // Most of these are meant to fail.
            commands.iter().for_each(|line| drop(command(line)));
            // Long enough for the controller to give up what it still has.
            sleep(Duration::from_millis(150));
        });
        (gap, what)
    });
    let (ns, what) = steps.max().expect("no steps");
    let row = env::var("ROW").unwrap_or("irqs-off-worst".into());
    figure(&row, ns as f64 / 1e3);
    note(&row, &format!("worst in {what}"));
}
