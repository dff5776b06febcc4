// SPDX-License-Identifier: GPL-2.0

//! A card whose link is down keeps the answers that it owes, and sends them when the link returns.

use std::thread::sleep;

use testkit::mport::ENDPOINT;
use testkit::stat;

use crate::card::NODE1;
use crate::late::match_loosely;
use crate::rig::{KINDS, Kind, Rig, until};
use crate::time::{after, ms};

/// Leaves the card with no link, and with the answer to a request that has long been given up.
fn cut_off_with_an_answer(rig: &mut Rig, kind: Kind) {
    let taken = stat(NODE1.name, "packets_received");
    NODE1.delay(rig.timeout / 2);
    after(rig.timeout / 4, "link node1 down");
    match kind {
        // Of another register, or its answer would be right for the next read too.
        Kind::RegisterRead => assert!(rig.port.read(NODE1.id, ENDPOINT, 0).is_err()),
        _ => assert_ne!(rig.attempt(kind, NODE1), 0, "{kind:?}"),
    }
    assert!(stat(NODE1.name, "packets_received") > taken, "{kind:?}");
    NODE1.behave();
    // The answer's life is over, and the switch's port has been emptied.
    sleep(rig.timeout * 14 + ms(150));
}

/// The link returns under the next request, which the card misses.
pub fn end_under_a_request() {
    let mut rig = Rig::new();
    match_loosely("on");
    for kind in KINDS {
        cut_off_with_an_answer(&mut rig, kind);
        let answers = stat(NODE1.name, "packets_sent");
        NODE1.run("mute", "on");
        after(rig.timeout / 2, "link node1 up");
        assert_ne!(rig.attempt(kind, NODE1), 0, "{kind:?}");
        until("the kept answer", || {
            stat(NODE1.name, "packets_sent") > answers
        });
        NODE1.behave();
        rig.assert_works(NODE1);
    }
    match_loosely("off");
}

/// No request fails once the link is back.
pub fn end_between_requests() {
    let mut rig = Rig::new();
    for kind in KINDS {
        cut_off_with_an_answer(&mut rig, kind);
        NODE1.run("link", "up");
        sleep(ms(1));
        assert_eq!(rig.attempt(kind, NODE1), 0, "{kind:?}");
    }
}
