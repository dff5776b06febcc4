// SPDX-License-Identifier: GPL-2.0

//! A device that takes 5 ms to answer is slow, not dead.

use testkit::system::{DEVICES, list};
use testkit::transfer::Method;
use testkit::{pattern, scan, simctl};

use crate::card::{Card, NODE1, NODE2, NODE3};
use crate::rig::{Kind, Rig, until};
use crate::time::ms;

fn exercise(rig: &mut Rig, card: Card) {
    rig.assert_works(card);
    rig.assert_receives(card);

    // These have more packets than can be outstanding.
    if rig.can(Kind::Write) {
        let data = pattern(7, 40_000);
        let at = (card.id, 0x2_0003);
        rig.port.write_memory(at, &data, Method::Default).unwrap();
        assert!(card.holds(at.1, &data));
        assert!(rig.port.start_read(at, data.len()).wait().unwrap() == data);
    }

    let before = rig.results("messages");
    let messages = rig.send_many(card, 12);
    assert_eq!(rig.failures("messages", before, messages.len()), 0);
    rig.assert_arrived(&messages);
}

/// Needs a fabric that has not been scanned.
pub fn behind_a_switch() {
    let cards = [NODE1, NODE2, NODE3];
    cards.iter().for_each(|card| card.delay(ms(5)));
    scan();
    assert_eq!(list(DEVICES).len(), 4, "devices found");
    exercise(&mut Rig::new(), NODE2);
    cards.into_iter().for_each(Card::behave);
}

/// Needs `node1` on the host's link, and slow from power-on.
pub fn link_partner() {
    let mut rig = Rig::on(0, &[NODE1]);
    until("the link", || rig.is_up());
    scan();
    assert_eq!(list(DEVICES).len(), 1, "devices found");
    exercise(&mut rig, NODE1);
    assert_eq!(rig.number("link_counters/failed_attempts"), 0);

    // Recovery has to be as patient.
    simctl("link host down");
    until("the link to drop", || !rig.is_up());
    simctl("ackid host 9");
    simctl("link host up");
    until("the link", || rig.is_up());
    exercise(&mut rig, NODE1);
}
