// SPDX-License-Identifier: GPL-2.0

//! Descriptor lists, in both directions.

use testkit::client::LARGEST_MESSAGE;
use testkit::sim::count;
use testkit::system::{logged, statistic};
use testkit::traffic::{assert_holds, echo_message};
use testkit::{Client, PATIENCE, errno, pattern, simctl, stat, wait_for};

use crate::common::{SILENCE, arrivals, send_numbered, without_echoes};

/// Each mailbox gets its own messages, of one segment and of several.
pub fn four_mailboxes() {
    let clients = [0, 1, 2, 3].map(Client::on_mailbox);
    for length in [8, 255, 256, 257, 2048, LARGEST_MESSAGE] {
        for (seed, client) in (0..).zip(&clients) {
            client.send(1, &pattern(seed, length)).unwrap();
        }
        for (seed, client) in (0..).zip(&clients) {
            assert_holds(&client.receive(PATIENCE).unwrap(), &pattern(seed, length));
        }
    }
    // Its low bits are those of mailbox 0.
    let sent = simctl("message node1 host 4 8 retries=0");
    assert_eq!(count(&sent, "error"), 1, "{sent}");
}

pub fn memory_runs_out() {
    let (first, second) = (Client::open(), Client::open());
    first.open_rx(0, 1024).unwrap();
    assert_eq!(errno(second.open_tx(1, 2)), libc::ENOSPC);
    assert!(logged(&["no room for 2 more entries"]));
    drop(first);
    echo_message(&Client::on_mailbox(1), 1, &pattern(0, 64));
}

/// The hardware misses every link that is added to a running queue.
pub fn end_of_queue_race() {
    const COUNT: u32 = 500;
    let failed = statistic("messages_failed");
    let races_in = |option: &str, traffic: &dyn Fn(&Client)| {
        let before = stat("host", "eoq_races");
        simctl(&format!("set host {option} on"));
        let client = Client::on_mailbox(0);
        traffic(&client);
        assert_eq!(errno(client.receive(SILENCE)), libc::EAGAIN);
        simctl(&format!("set host {option} off"));
        let races = stat("host", "eoq_races") - before;
        println!("{option}: {races} races in {COUNT} messages");
        races
    };

    without_echoes(|| {
        let races = races_in("force_eoq_race", &|client| {
            send_numbered(client, 1, 0, COUNT, 512);
            client.flush().unwrap();
        });
        assert!(races > u64::from(COUNT) / 4);
        assert_eq!(arrivals("node1"), Vec::from_iter(0..COUNT));
    });

    let races = races_in("force_rx_eoq_race", &|client| {
        for seed in 0..COUNT {
            echo_message(client, 1, &pattern(seed, 512));
        }
    });
    assert!(races > 0);
    assert_eq!(statistic("messages_failed"), failed);
}

/// A queue that ran dry takes messages again as soon as one entry is free.
pub fn starvation() {
    const RING: u32 = 8;
    let client = Client::open();
    client.open_rx(0, RING).unwrap();
    let mut next = 0;
    let mut offer = |length: usize| {
        let sent = simctl(&format!(
            "message node1 host 0 {length} seed={next} retries=0"
        ));
        let taken = count(&sent, "done") == 1;
        next += u32::from(taken);
        taken
    };

    // The client takes nothing until it is asked to.
    assert!((0..RING).all(|_| offer(64)));
    for seed in 0..3 * RING {
        assert!(!offer(64) && !offer(1024));
        assert_holds(&client.receive(PATIENCE).unwrap(), &pattern(seed, 64));
        assert!(offer(64), "after message {seed}");
    }
}

/// The peer asks for many retries. Needs virtual time.
pub fn refusals_keep_order() {
    let client = Client::on_mailbox(0);
    let failed = statistic("messages_failed");
    without_echoes(|| {
        simctl("answer node1 retry 100");
        send_numbered(&client, 1, 0, 100, 64);
        simctl("sleep 5000000");
        simctl("answer node1 retry 99");
        client.flush().unwrap();
        simctl("answer node1 retry 0");
        assert_eq!(arrivals("node1"), Vec::from_iter(0..100));
    });
    assert_eq!(statistic("messages_failed"), failed);
}

pub fn missing_segment() {
    let client = Client::on_mailbox(0);
    simctl("message node1 host 0 4096 segments=3");
    wait_for("the warning", || logged(&["dropped part of a message"]));
    echo_message(&client, 1, &pattern(1, LARGEST_MESSAGE));
}

/// Queues are torn down idle, with messages waiting, and in the middle of one.
pub fn close_under_traffic() {
    let faults = statistic("hardware_faults");
    for traffic in [None, Some("64 count=5"), Some("4096 segments=3")] {
        let client = Client::on_mailbox(0);
        if let Some(traffic) = traffic {
            simctl(&format!("message node1 host 0 {traffic}"));
        }
        drop(client);
        let sent = simctl("message node1 host 0 64 retries=0");
        assert_eq!(count(&sent, "done"), 0, "a closed mailbox takes nothing");
        echo_message(&Client::on_mailbox(0), 1, &pattern(7, LARGEST_MESSAGE));
    }
    assert_eq!(statistic("hardware_faults"), faults);
}
