// SPDX-License-Identifier: GPL-2.0

//! A second event lands at every point of the handling of a first, and then nothing follows that
//! could mask a lost wake-up. These need virtual time, in which a nanosecond is an instruction.

use std::time::Duration;

use testkit::traffic::{assert_holds, echo_message};
use testkit::{Client, pattern, simctl};

/// Longer than any delivery, and shorter than a driver's watchdog could be.
const PROMPTLY: Duration = Duration::from_millis(20);

/// From before the interrupt is taken until after a woken reader has emptied the queue.
fn gaps_ns() -> impl Iterator<Item = u32> {
    (0..8_000).step_by(7).chain((8_000..80_000).step_by(97))
}

pub fn doorbell_arrivals() {
    let client = Client::open();
    client.listen_for_doorbells(1, 2).unwrap();
    for gap in gaps_ns() {
        // The head start lets this program go to sleep first.
        simctl(&format!(
            "after 20000 doorbell node1 host 1 step=1 count=2 gap={gap}"
        ));
        for info in [1, 2] {
            let doorbell = client.next_doorbell(PROMPTLY);
            assert_eq!(
                doorbell.ok().map(|doorbell| doorbell.info),
                Some(info),
                "gap {gap}"
            );
        }
    }
}

pub fn message_arrivals() {
    let client = Client::on_mailbox(0);
    echo_message(&client, 1, &pattern(0, 8));
    for gap in gaps_ns() {
        simctl(&format!(
            "after 20000 message node1 host 0 8 count=2 gap={gap}"
        ));
        for seed in [0, 1] {
            let message = client
                .receive(PROMPTLY)
                .unwrap_or_else(|_| panic!("lost at gap {gap}"));
            assert_holds(&message, &pattern(seed, 8));
        }
    }
}

pub fn completions() {
    let client = Client::on_mailbox(0);
    for command in ["set node1 echo off", "set node2 echo off", "delay node1 20"] {
        simctl(command);
    }
    for gap in gaps_ns() {
        simctl(&format!("delay node2 {}.{:03}", gap / 1000, gap % 1000));
        let started = std::time::Instant::now();
        for id in [1, 2] {
            client.send(id, &[0; 8]).unwrap();
        }
        client.flush().unwrap();
        assert!(started.elapsed() < PROMPTLY, "lost at gap {gap}");
    }
    for command in [
        "set node1 echo on",
        "set node2 echo on",
        "delay node1 0",
        "delay node2 0",
    ] {
        simctl(command);
    }
}
