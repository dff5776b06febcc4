// SPDX-License-Identifier: GPL-2.0

//! Two ports share one controller, in `tests/fabrics/two-ports.toml`.

use std::thread::{scope, sleep};

use libc::EIO;
use testkit::mport::ENDPOINT;
use testkit::mport::register::{BASE_ID, COMPONENT_TAG};
use testkit::sim::peek;
use testkit::system::{DEVICES, list, try_scan};
use testkit::traffic::assert_holds;
use testkit::{pattern, simctl};

use crate::card::{Card, NODE1};
use crate::rig::{Kind, Rig, until};
use crate::tampering::time_to_bus_error;
use crate::time::{ms, us};
use testkit::mapping::Window;

const CARDS: [Card; 2] = [NODE1, Card::new("node-b", 2)];
const POLL: &str = "link_settings/poll_interval_ms";

/// The cards get distinct ids, so that a packet on the wrong port reaches nobody.
fn rigs() -> [Rig; 2] {
    if list(DEVICES).is_empty() {
        (0..2).for_each(|port| try_scan(port).unwrap());
        CARDS[1].run("poke", &format!("{BASE_ID} 0x20002"));
        simctl("poke switch-b 0x70 2");
        simctl("poke switch-b 0x74 1");
    }
    [0, 1].map(|port| Rig::on(port, &[CARDS[usize::from(port)]]))
}

/// Resets the controller while the second port seldom looks, and runs `meanwhile`.
fn reset_unevenly(rigs: &mut [Rig; 2], fault: &str, meanwhile: impl FnOnce(&mut [Rig; 2])) {
    let (usual, resets) = (rigs[1].show(POLL), rigs.each_ref().map(Rig::resets));
    rigs[1].store(POLL, "500");
    sleep(ms(25));
    simctl("reset host");
    simctl(fault);
    until("the reset to be noticed", || rigs[0].resets() > resets[0]);
    meanwhile(rigs);
    rigs[1].store(POLL, &usual);
    for ((rig, card), resets) in rigs.iter_mut().zip(CARDS).zip(resets) {
        rig.await_reset(resets + 1);
        rig.assert_works(card);
        rig.assert_receives(card);
        assert_eq!(rig.resets(), resets + 1);
    }
}

/// What the first port does once it is up again is not undone for the second.
pub fn one_restoration() {
    reset_unevenly(&mut rigs(), "time", |[rig, _]| {
        until("the link", || rig.is_up());
        NODE1.send("message", "0 0 512 seed=1 count=8");
        NODE1.delay(rig.timeout / 2);
        let began = std::time::Instant::now();
        while began.elapsed() < ms(550) {
            assert_eq!(rig.attempt(Kind::Write, NODE1), 0);
        }
        NODE1.behave();
        for seed in 1..=8 {
            assert_holds(&rig.client.receive(ms(100)).unwrap(), &pattern(seed, 512));
        }
    });
}

/// The second port's window does not open before its time-outs are back.
pub fn no_early_window() {
    let mut rigs = rigs();
    let window = Window::outbound(&rigs[1].port, (2, 0), 4096).unwrap();
    reset_unevenly(&mut rigs, "link host:1 down", |_| {
        let took = time_to_bus_error(&window);
        assert!(took < ms(200), "{took:?}");
        simctl("link host:1 up");
    });
    CARDS[1].fill(0, 4096, 1);
    assert!(window.contents() == pattern(1, 4096));
}

pub fn one_tag() {
    let rigs = rigs();
    for (port, tag) in [(0, 0x1111), (1, 0x2222)] {
        rigs[port].port.set_component_tag(tag).unwrap();
        let resets = rigs.each_ref().map(Rig::resets);
        simctl("reset host");
        for (rig, resets) in rigs.iter().zip(resets) {
            rig.await_reset(resets + 1);
        }
        assert_eq!(peek("host", COMPONENT_TAG), tag, "set through port {port}");
    }
}

/// Both ports make requests at once, and one card refuses them.
pub fn own_results() {
    let mut rigs = rigs();
    for refuser in CARDS {
        refuser.run("answer", "error 100");
        scope(|scope| {
            for (rig, card) in rigs.iter_mut().zip(CARDS) {
                card.delay(us(100 + 70 * u64::from(card.id)));
                let expected = if card == refuser { EIO } else { 0 };
                let kinds = [Kind::RegisterWrite, Kind::RegisterRead, Kind::Atomic];
                scope.spawn(move || {
                    for kind in kinds.into_iter().cycle().take(90) {
                        assert_eq!(rig.attempt(kind, card), expected, "{kind:?} on {card:?}");
                    }
                });
            }
        });
        CARDS.into_iter().for_each(Card::behave);
    }

    // A write that the second port drops is no success either.
    simctl("link host:1 down");
    assert_ne!(rigs[1].attempt(Kind::RegisterWrite, CARDS[1]), 0);
    rigs[0].assert_works(NODE1);
    simctl("link host:1 up");
    // The write may still land as the link trains, which would spoil a value poked for the read.
    until("the link", || {
        let read = rigs[1].port.read(CARDS[1].id, ENDPOINT, COMPONENT_TAG);
        read.inspect(|&tag| assert_eq!(tag, peek(CARDS[1].name, COMPONENT_TAG)))
            .is_ok()
    });
    assert_eq!(rigs[1].attempt(Kind::RegisterRead, CARDS[1]), 0);
}
