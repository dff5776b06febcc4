// SPDX-License-Identifier: GPL-2.0

//! How long an answer takes, and how long the rest of the system can be kept waiting.

use std::env;
use std::thread::sleep;
use std::time::Duration;

use testkit::simctl;

use crate::meter::{Cost, client, command, figure, note, open_mailbox, settle, soon};

pub const ROUND_TRIPS: u32 = 64;
/// The resolution of the time with interrupts off.
pub const WATCH_PERIOD_NS: u32 = 20_000;

/// The cost of a message and its echo.
pub fn echo() -> Cost {
    open_mailbox(1);
    simctl("set node1 echo on");
    let trips = (0..ROUND_TRIPS).map(|_| {
        settle();
        client("round-trip 64")
    });
    trips.sum::<Cost>().per(ROUND_TRIPS)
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

pub fn interrupts_off() {
    open_mailbox(1);
    let watch = |period_ns| client(&format!("watch-interrupts {period_ns}")).result;
    let steps = STEPS.iter().map(|&(what, event, commands)| {
        watch(WATCH_PERIOD_NS);
        match event.contains("count=") {
            true => soon(event),
            false => drop(simctl(event)),
        }
        // Most of these are meant to fail.
        commands.iter().for_each(|line| drop(command(line)));
        // Long enough for the controller to give up what it still has.
        sleep(Duration::from_millis(150));
        (watch(0), what)
    });
    let (ns, what) = steps.max().expect("no steps");
    let row = env::var("ROW").unwrap_or("irqs-off-worst".into());
    figure(&row, ns as f64 / 1e3);
    note(&row, &format!("worst in {what}"));
}
