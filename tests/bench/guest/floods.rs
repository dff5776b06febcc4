// SPDX-License-Identifier: GPL-2.0

//! What a spinning process keeps of the CPU under a flood. Each flood needs a guest of its own.

use std::hint::black_box;
use std::thread::sleep;
use std::time::{Duration, Instant};

use testkit::system::{attribute, number};
use testkit::{scan, simctl, stat};

use crate::meter::{Cost, LEAD, client, open_mailbox, profiled_figure, settle, soon};
use crate::port_writes::{REAL_TAG, UNKNOWN_TAG, handled};
use crate::system::start_rionet;

/// Time for a driver to use up what it allows a mere burst.
const ONSET: Duration = Duration::from_millis(30);
const WINDOW: Duration = Duration::from_millis(80);
/// The simulator ends the flood, since a driver may hold the CPU through all of it.
const LIFE: Duration = Duration::from_millis(125);
const CALIBRATION: Duration = Duration::from_millis(20);
const PORT_WRITE_SPACING_NS: u128 = 1000;

/// Spins until `length` after `start`, and returns the rate of its turns. They count for less
/// towards both ends, so that it does not matter where those fall among a driver's rests.
fn spin(start: Instant, length: Duration) -> f64 {
    let mut weights = 0;
    loop {
        (0..1000).for_each(|turn| _ = black_box(turn));
        let spent = start.elapsed();
        let Some(left) = length.checked_sub(spent) else {
            return weights as f64 / length.as_secs_f64().powi(2);
        };
        weights += u64::from(spent.min(left).subsec_micros());
    }
}

/// `delivered` counts what has reached the client that `flood` is aimed at.
fn share(sender: &str, flood: &str, delivered: impl Fn() -> u64) {
    let undisturbed = spin(Instant::now(), CALIBRATION);
    let (start, before) = (Instant::now() + LEAD, delivered());
    // Once its ring has been full, mainline's driver takes interrupts for ever.
    for end in ["link node1 down", "interrupts host hold"] {
        simctl(&format!("after {} {end}", LIFE.as_nanos()));
    }
    soon(flood);
    spin(start, ONSET);
    let (mut rate, at_onset) = (0.0, delivered());
    Cost::of(|| rate = spin(start + ONSET, WINDOW));

    let sent = stat(sender, "packets_sent");
    settle();
    let goes_on = stat(sender, "packets_sent") > sent && delivered() > at_onset;
    let held_the_cpu_to_its_end = start.elapsed() + LEAD >= LIFE;
    assert!(goes_on || held_the_cpu_to_its_end, "the flood ended early");
    sleep(LIFE.saturating_sub(start.elapsed()));
    assert!(delivered() > before, "the flood reached no client");
    profiled_figure("flood-share", 100.0 * rate / undisturbed);
}

fn from_node1(kind: &str, arguments: &str, delivered: impl Fn() -> u64) {
    let flood = format!("{kind} node1 host {arguments} count=10000000");
    share("node1", &flood, delivered);
}

fn messages(arguments: &str) {
    open_mailbox(1);
    from_node1("message", arguments, || client("count-messages").result);
}

pub fn short_messages() {
    messages("0 64");
}

pub fn long_messages() {
    messages("0 4096");
}

pub fn doorbells() {
    scan();
    from_node1("doorbell", "0", || client("count-doorbells").result);
}

pub fn rionet_frames() {
    start_rionet();
    let count = |name| number(&attribute(format!("/sys/class/net/eth0/statistics/{name}")));
    from_node1("message", "0 64", || {
        count("rx_packets") + count("rx_dropped")
    });
}

fn port_writes(tag: &str) {
    scan();
    let count = LIFE.as_nanos() / PORT_WRITE_SPACING_NS;
    let flood = format!("port-writes {count} {PORT_WRITE_SPACING_NS} {tag}");
    share("switch", &flood, handled);
}

pub fn unknown_port_writes() {
    port_writes(UNKNOWN_TAG);
}

pub fn real_port_writes() {
    port_writes(REAL_TAG);
}
