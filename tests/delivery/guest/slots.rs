// SPDX-License-Identifier: GPL-2.0

//! Cards that boot late. The switch has their routes, and keeps what is sent to their empty slots.

use std::thread::sleep;

use testkit::mport::ENDPOINT;
use testkit::record::UNDELIVERED;
use testkit::{pattern, simctl, stat};

use crate::card::{Card, NODE1};
use crate::late::match_loosely;
use crate::rig::{KINDS, Kind, Rig};
use crate::time::{after, ms, us};

/// One for each kind. Each has the number of its slot as a fixed id, and no link at first.
const LATE: [Card; KINDS.len()] = [
    Card::new("late4", 4),
    Card::new("late5", 5),
    Card::new("late6", 6),
    Card::new("late7", 7),
    Card::new("late8", 8),
    Card::new("late9", 9),
    Card::new("late10", 10),
];

const ROUTE_ID: u32 = 0x70;
const ROUTE_PORT: u32 = 0x74;

/// There is no scan, which would lock the empty slots out.
fn rack() -> Rig {
    for id in 0..=10 {
        simctl(&format!("poke switch {ROUTE_ID} {id}"));
        simctl(&format!("poke switch {ROUTE_PORT} {id}"));
    }
    Rig::on(0, &LATE)
}

/// Runs `check` for each kind, once a request of that kind has been given up in a card's slot.
fn after_a_call_in_vain(rig: &mut Rig, check: impl Fn(&mut Rig, Kind, Card)) {
    match_loosely("on");
    for (kind, card) in KINDS.into_iter().zip(LATE) {
        if !rig.can(kind) {
            continue;
        }
        match kind {
            // Of another register, or its answer would be right for the next read too.
            Kind::RegisterRead => assert!(rig.port.read(card.id, ENDPOINT, 0).is_err()),
            _ => assert_ne!(rig.attempt(kind, card), 0, "{kind:?}"),
        }
        sleep(rig.timeout * 14);
        check(rig, kind, card);
        rig.assert_works(card);
    }
}

/// The card answers the request that has waited for it, and misses the one that is under way.
pub fn boot_under_a_request() {
    after_a_call_in_vain(&mut rack(), |rig, kind, card| {
        card.run("mute", "on after=1");
        after(rig.timeout / 2, &format!("link {} up", card.name));
        assert_ne!(rig.attempt(kind, card), 0, "{kind:?}");
        assert!(stat(card.name, "packets_received") >= 2, "{kind:?}");
        card.behave();
    });
}

/// If each message took the answer to the one before, the last would pass for delivered.
pub fn boot_under_a_stream() {
    const COUNT: usize = 8;
    let (mut rig, card) = (rack(), LATE[0]);
    match_loosely("on");
    assert_ne!(rig.attempt(Kind::Message, card), 0);
    sleep(rig.timeout * 14);

    card.delay(us(200));
    card.run("mute", &format!("on after={COUNT}"));
    after(rig.timeout / 2, &format!("link {} up", card.name));
    let before = rig.results("messages");
    let sent = Vec::from_iter((0..COUNT).map(|_| rig.send(card, 64)));
    // The first was under way as the card booted, and the card missed the last.
    assert_eq!(rig.failures("messages", before, COUNT), 2);
    assert_eq!(rig.arrivals(&sent), sent[..COUNT - 1]);
    let records = rig.device.take(UNDELIVERED);
    let numbers = Vec::from_iter(records.iter().map(|&[_, _, _, _, number, ..]| number));
    assert_eq!(numbers, [1, COUNT as u32]);
}

/// No request fails once the card is there, and it gets all that another card had sent it.
pub fn boot_between_requests() {
    let mut rig = rack();
    let address = 0x10_0000;
    for Card { id, .. } in LATE {
        NODE1.send("write", &format!("{id} {address} 64 seed={id} kind=nwrite"));
    }
    after_a_call_in_vain(&mut rig, |rig, kind, card| {
        // Longer than the driver watches the switch after a failure.
        sleep(ms(1100));
        card.run("link", "up");
        sleep(ms(5));
        assert_eq!(rig.attempt(kind, card), 0, "{kind:?}");
        assert!(card.holds(address, &pattern(card.id.into(), 64)));
    });
    assert_eq!(stat("switch", "packets_dropped"), 0);
}

/// A RETRY shows that the card is there, so the doorbell's further tries need no look at the switch.
pub fn busy_after_silence() {
    let mut rig = Rig::new();
    NODE1.run("mute", "on");
    assert_ne!(rig.attempt(Kind::Doorbell, NODE1), 0);
    NODE1.behave();
    // Longer than the driver watches the switch after a failure.
    sleep(ms(1100));

    let packets = || {
        [
            stat("host", "packets_sent"),
            stat("node1", "packets_received"),
        ]
    };
    let before = packets();
    NODE1.run("answer", "retry 100");
    after(ms(200), "answer node1 retry 0");
    let results = rig.results("doorbells");
    let doorbell = rig.queue_doorbells(NODE1, 1);
    assert_eq!(rig.failures("doorbells", results, 1), 0);
    rig.assert_arrived(&doorbell);
    let [sent, tries] = [0, 1].map(|n| packets()[n] - before[n]);
    assert!(
        tries > 200 && sent < 2 * tries,
        "{sent} packets for {tries} tries"
    );
}
