// SPDX-License-Identifier: GPL-2.0

//! An answer completes only its own request, however late it comes.

use std::thread::{scope, sleep};
use std::time::Instant;

use libc::{EIO, ETIMEDOUT};
use testkit::mport::ENDPOINT;
use testkit::record::UNDELIVERED;
use testkit::{errno, sh, simctl, stat};

use crate::card::{Card, NODE1, NODE2};
use crate::device::REJECTED;
use crate::rig::{KINDS, Kind, Rig, sleep_until, until};
use crate::time::{after, ms, us};

/// Kinds whose responses have one format, and so could be taken for each other.
const FAMILIES: [&[Kind]; 3] = [
    &[Kind::RegisterRead, Kind::RegisterWrite],
    &[Kind::Doorbell, Kind::Atomic, Kind::Read, Kind::Write],
    &[Kind::Message],
];

/// With these on, only time tells two answers apart.
pub fn match_loosely(setting: &str) {
    simctl(&format!("set host answers_ignore_source {setting}"));
    simctl(&format!("set host transaction_ids_reused {setting}"));
}

/// Makes requests of which one is waiting at `due`, if the driver lets it. Their answers are the
/// opposite of the late one, so a mix-up changes the result.
fn follow(rig: &mut Rig, kind: Kind, card: Card, due: Instant, refuse: bool) -> Vec<i32> {
    card.delay(rig.timeout * 2 / 5);
    card.run("answer", if refuse { "error 100" } else { "error 0" });
    let mut results = vec![rig.attempt(kind, card)];
    sleep_until(due - rig.timeout / 5);
    while Instant::now() < due {
        results.push(rig.attempt(kind, card));
        sleep(us(50));
    }
    card.behave();
    results
}

fn round(rig: &mut Rig, [first, next]: [Kind; 2], card: Card, timeouts: u32, late_error: bool) {
    if !rig.can(first) || !rig.can(next) {
        return;
    }
    let delay = rig.timeout * timeouts + rig.timeout / 2;
    let what = format!("{first:?} after {delay:?} (error: {late_error}), {next:?} on {card:?}");
    // A write through the window is followed by a read, whose answer must not overtake.
    let count = 1 + u32::from(first == Kind::RegisterWrite);
    NODE1.run("delay", &format!("{} count={count}", delay.as_micros()));
    if late_error {
        NODE1.run("answer", "error 100 count=1");
    }
    let due = Instant::now() + delay;
    let result = rig.attempt(first, NODE1);
    NODE1.behave();
    assert!(result != 0 || !late_error, "{what}");
    if !matches!(first, Kind::Read | Kind::Write | Kind::Message) {
        assert_eq!(result, ETIMEDOUT, "{what}");
    }
    let expected = if late_error { 0 } else { EIO };
    for result in follow(rig, next, card, due, !late_error) {
        assert_eq!(result, expected, "{what}");
    }
    // Or a unit that is still held would spare the next round its test.
    sleep_until(due - delay + rig.timeout * 13);
}

pub fn answers() {
    let mut rig = Rig::new();
    let mut lateness = (1..=11).cycle();
    for setting in ["on", "off"] {
        match_loosely(setting);
        for family in FAMILIES {
            let pairs = family
                .iter()
                .flat_map(|&a| family.iter().map(move |&b| [a, b]));
            for pair in pairs.filter(|[a, b]| a == b || setting == "on") {
                // Where the source is not compared, the other card stands for both.
                let both = pair[0] == pair[1] && setting == "on";
                let cards = [if setting == "on" { NODE2 } else { NODE1 }, NODE1];
                for card in cards.into_iter().take(1 + usize::from(both)) {
                    for late_error in [false, true] {
                        round(&mut rig, pair, card, lateness.next().unwrap(), late_error);
                    }
                }
            }
        }
    }
}

/// Not for the window, where nothing but a later read tells that a write has ended.
pub fn overtaken_write() {
    let mut rig = Rig::new();
    NODE1.delay_once(rig.timeout * 2);
    NODE1.run("answer", "error 100 count=1");
    assert_eq!(rig.attempt(Kind::RegisterWrite, NODE1), ETIMEDOUT);
    rig.assert_works(NODE1);
}

/// The response to a message names only its mailbox, letter and segment.
pub fn overlapping_messages() {
    let mut rig = Rig::new();
    match_loosely("on");
    for (refuser, taker) in [(NODE1, NODE2), (NODE2, NODE1)] {
        for [first, second] in [[6, 3], [3, 6], [11, 1]] {
            NODE1.delay_once(rig.timeout * first);
            NODE2.delay_once(rig.timeout * second);
            refuser.run("answer", "error 100 count=1");
            let before = rig.results("messages");
            let sent = [NODE1, NODE2].map(|card| rig.send(card, 64));
            rig.failures("messages", before, 2);
            let failed = rig.device.take(UNDELIVERED);
            let failed: Vec<_> = failed.iter().map(|record| record[2] as u16).collect();
            assert_eq!(failed, [refuser.id], "after {first} and {second} time-outs");
            let taken = usize::from(taker == NODE2);
            assert_eq!(rig.arrivals(&sent), sent[taken..=taken]);
        }
    }
    match_loosely("off");
}

/// A reset makes the controller forget the request, but the card still answers it.
pub fn across_a_reset() {
    let mut rig = Rig::new();
    match_loosely("on");
    for (kind, timeouts) in KINDS.into_iter().zip([11, 5, 8, 11, 3, 11, 7]) {
        if !rig.can(kind) {
            continue;
        }
        let (delay, resets) = (rig.timeout * timeouts, rig.resets());
        NODE1.delay_once(delay);
        let due = Instant::now() + delay;
        scope(|scope| {
            scope.spawn(|| {
                sleep(ms(2));
                simctl("reset host");
            });
            rig.attempt(kind, NODE1);
        });
        let results = follow(&mut rig, kind, NODE2, due, true);
        assert!(!results.contains(&0), "{kind:?}");
        rig.await_reset(resets + 1);
        rig.assert_works(NODE1);
    }
    match_loosely("off");
}

/// A switch whose output has stopped keeps an answer until recovery, beyond any time-out.
pub fn held_by_the_switch() {
    let mut rig = Rig::new();
    match_loosely("on");
    for what in ["doorbells", "messages"] {
        let queue = |rig: &mut Rig| match what {
            "doorbells" => rig.queue_doorbells(NODE1, 1),
            _ => vec![rig.send(NODE1, 64)],
        };
        let before = rig.results(what);
        simctl("stop switch:0 output");
        let taken = queue(&mut rig);
        until("the first to arrive", || rig.arrivals(&taken) == taken);
        NODE1.run("answer", "error 100");
        queue(&mut rig);
        rig.failures(what, before, 2);
        let failures = rig.device.take(UNDELIVERED);
        assert!(
            matches!(failures[..], [_, _] | [[_, REJECTED, ..]]),
            "the second of two {what} was refused, but the failures are {failures:?}"
        );
        NODE1.behave();
        sleep(rig.timeout * 13);
        until("the link", || rig.is_up());
        rig.assert_works(NODE1);
    }
    match_loosely("off");
}

/// The switch keeps a request for as long as its card takes no packet.
pub fn held_for_a_stalled_card() {
    let mut rig = Rig::new();
    match_loosely("on");
    for kind in [Kind::RegisterRead, Kind::Atomic, Kind::Read] {
        for stall in [122, 126, 150].map(ms) {
            NODE1.run("retry", "on");
            after(stall, "retry node1 off");
            let end = Instant::now() + stall;
            match kind {
                // Of another register, or its answer would be right for the next read too.
                Kind::RegisterRead => assert!(rig.port.read(NODE1.id, ENDPOINT, 0).is_err()),
                _ => assert_ne!(rig.attempt(kind, NODE1), 0),
            }
            while Instant::now() < end {
                rig.attempt(kind, NODE1);
            }
            sleep(rig.timeout * 13);
            rig.assert_works(NODE1);
            // The driver forgets what it has seen of the switch.
            sleep(ms(1100));
        }
    }
    match_loosely("off");
}

/// `EIO` would say that the increment was not performed. Both requests have one format type.
pub fn atomic_beside_refused_reads() {
    let mut rig = Rig::new();
    let port = testkit::Mport::open();
    for card in [NODE2, NODE1] {
        NODE1.delay(rig.timeout / 2);
        NODE1.run("answer", "error 100 count=1");
        let read = port.start_read((1, 0), 256);
        sleep(us(100));
        card.delay_once(rig.timeout * 3);
        assert_eq!(rig.attempt(Kind::Atomic, card), ETIMEDOUT);
        assert_eq!(errno(read.wait()), EIO);
        NODE1.behave();
        sleep(rig.timeout * 13);
        // Until the card has been heard, a read waits for a look at the switch and is overtaken.
        rig.assert_works(NODE1);
    }
}

/// Freescale only, with no DMA channel for the driver. While its load waits, a process's load on
/// the other CPU can be refused. A simulated load stalls both CPUs, so a channel makes that read.
pub fn atomic_beside_a_refused_load() {
    const CHANNEL: u64 = 0xf_e002_1100;
    const NREAD_ON_PORT_0: u32 = 0x20c4_0000;
    const LOCAL_WRITE: u32 = 0x5_0000;
    const DIRECT: u32 = 0x4;
    const START: u32 = 0x1;
    let set = |offset: u64, value: u32| sh(&format!("devmem {} 32 {value}", CHANNEL + offset));
    let mut rig = Rig::new();
    set(0x10, NREAD_ON_PORT_0 | u32::from(NODE1.id) << 2);
    set(0x18, LOCAL_WRITE);
    set(0x20, 4);

    NODE1.delay(rig.timeout * 4 / 5);
    NODE1.run("answer", "error 100 count=1");
    let (requests, answers) = (
        stat("node1", "packets_received"),
        stat("node1", "packets_sent"),
    );
    set(0, DIRECT | START);
    NODE1.delay_once(rig.timeout * 3);
    assert_eq!(stat("node1", "packets_received"), requests + 1);
    assert_eq!(stat("node1", "packets_sent"), answers, "refused too soon");
    assert_eq!(rig.attempt(Kind::Atomic, NODE1), ETIMEDOUT);
    NODE1.behave();
    sleep(rig.timeout * 13);
    rig.assert_works(NODE1);
}
