// SPDX-License-Identifier: GPL-2.0

//! A sender that is slower than the wire, and that may or may not wait for each message.

use std::time::Instant;

use testkit::stat;

use crate::card::NODE1;
use crate::rig::Rig;
use crate::time::us;

const MESSAGES: usize = 600;

pub fn streaming() {
    let mut rig = Rig::new();
    let before = stat("host", "interrupts");
    let sent = Vec::from_iter((0..MESSAGES).map(|_| rig.send(NODE1, 64)));
    let ended = Instant::now();
    rig.client.flush().unwrap();
    let (tail, interrupts) = (ended.elapsed(), stat("host", "interrupts") - before);
    rig.assert_arrived(&sent);
    assert!(interrupts < MESSAGES as u64 / 10, "{interrupts} interrupts");
    assert!(tail < us(300), "the last slot took {tail:?}");
}

pub fn waiting() {
    let mut rig = Rig::new();
    // Several messages that end at one look must not pass for a stream.
    // The last two take about as long as a trial's first lap.
    for (window, work) in [(1, us(0)), (3, us(0)), (8, us(12)), (16, us(8))] {
        let (mut sent, mut waits) = (Vec::new(), Vec::new());
        for _ in 0..MESSAGES / window {
            for _ in 0..window {
                let began = Instant::now();
                while began.elapsed() < work {}
                sent.push(rig.send(NODE1, 64));
            }
            let began = Instant::now();
            rig.client.flush().unwrap();
            waits.push(began.elapsed());
        }
        rig.assert_arrived(&sent);
        waits.retain(|&wait| wait > us(30));
        assert!(waits.len() <= MESSAGES / 50, "{window}: {waits:?}");
        assert!(waits.iter().all(|&wait| wait < us(300)), "{waits:?}");
    }
}
