// SPDX-License-Identifier: GPL-2.0

//! Messages, out and in. The kernel client itself checks each callback's context and step, and
//! that buffers come back in order.

use std::thread;

use testkit::client::{ENTRIES, LARGEST_MESSAGE};
use testkit::sim::count;
use testkit::system::{logged, statistic};
use testkit::traffic::{assert_holds, echo_message, message_lengths};
use testkit::{Client, PATIENCE, errno, pattern, simctl, stat, wait_for};

use crate::common::SILENCE;

/// Sends each length with its own data, and checks the echoes. A few are in flight at a time.
fn echo_lengths(client: &Client, id: u16, lengths: &[usize]) {
    for batch in lengths.chunks(16) {
        let messages: Vec<_> = batch
            .iter()
            .map(|&len| pattern(len as u32 + u32::from(id), len))
            .collect();
        for message in &messages {
            client.send(id, message).unwrap();
        }
        for message in &messages {
            assert_holds(&client.receive(PATIENCE).unwrap(), message);
        }
    }
    client.flush().unwrap();
}

pub fn numbers() {
    let owner = Client::on_mailbox(1);
    let other = Client::open();
    for mailbox in [1, 4, u32::MAX] {
        assert_ne!(
            errno(other.open_tx(mailbox, ENTRIES)),
            0,
            "mailbox {mailbox}"
        );
        assert_ne!(
            errno(other.open_rx(mailbox, ENTRIES)),
            0,
            "mailbox {mailbox}"
        );
    }
    for entries in [0, 1, 100, 1 << 30] {
        assert_eq!(
            errno(other.open_tx(0, entries)),
            libc::EINVAL,
            "{entries} entries"
        );
    }
    other.open_tx(0, 2).unwrap();
    other.open_rx(0, 2).unwrap();
    for seed in 0..5 {
        echo_message(&other, 1, &pattern(seed, 64));
        echo_message(&owner, 1, &pattern(!seed, 64));
    }
}

/// Each refusal uses up a slot, so 300 go round the ring twice.
pub fn edge_lengths() {
    let client = Client::on_mailbox(0);
    let before = stat("node1", "messages_received");
    for length in [0, 1, 7, LARGEST_MESSAGE + 1] {
        let message = pattern(1, length);
        for _ in 0..300 {
            assert_eq!(
                errno(client.send(1, &message)),
                libc::EINVAL,
                "{length} bytes"
            );
        }
        echo_lengths(&client, 1, &[8, LARGEST_MESSAGE]);
    }
    assert_eq!(stat("node1", "messages_received"), before + 8);
}

pub fn every_length() {
    echo_lengths(&Client::on_mailbox(0), 1, &message_lengths(8));
}

/// Long messages pass through every slot of both directions, then short ones.
pub fn tails_are_scrubbed() {
    let client = Client::on_mailbox(0);
    for length in [LARGEST_MESSAGE, 9, LARGEST_MESSAGE, 2049] {
        echo_lengths(&client, 1, &[length; 2 * ENTRIES as usize + 1]);
    }
}

pub fn two_at_once() {
    thread::scope(|scope| {
        for (mailbox, id) in [(0, 1), (1, 2)] {
            let client = Client::on_mailbox(mailbox);
            let lengths = Vec::from_iter((8..=LARGEST_MESSAGE).step_by(11));
            scope.spawn(move || echo_lengths(&client, id, &lengths));
        }
    });
}

/// A client cannot tell a step of a whole ring from none.
pub fn whole_ring_in_one_interrupt() {
    let client = Client::on_mailbox(0);
    simctl("set node1 echo off");
    for _ in 0..3 {
        let all_sent = stat("node1", "messages_received") + u64::from(ENTRIES);
        simctl("interrupts host hold");
        client.flood(1, &pattern(0, 64), ENTRIES).unwrap();
        wait_for("a ring of messages", || {
            stat("node1", "messages_received") == all_sent
        });
        simctl("interrupts host release");
        client.flush().unwrap();
    }
    simctl("set node1 echo on");
    assert_eq!(client.status().completed, 3 * ENTRIES);
    echo_message(&client, 1, &pattern(1, 64));
}

/// What the ring has no room for is refused at the sender, and nothing else is lost.
pub fn full_receive_ring() {
    let client = Client::on_mailbox(0);
    echo_message(&client, 1, &pattern(0, 8));
    for burst in [ENTRIES, 1000] {
        simctl("interrupts host hold");
        let sent = simctl(&format!("message node1 host 0 256 count={burst} retries=0"));
        simctl("interrupts host release");
        let accepted = count(&sent, "done");
        assert_eq!(
            accepted + count(&sent, "retry") + count(&sent, "error"),
            burst.into(),
            "{sent}"
        );
        assert!(accepted >= u64::from(ENTRIES - 1), "{sent}");

        for seed in 0..accepted as u32 {
            assert_holds(&client.receive(PATIENCE).unwrap(), &pattern(seed, 256));
        }
        assert_eq!(errno(client.receive(SILENCE)), libc::EAGAIN);
        echo_message(&client, 1, &pattern(burst, 64));
    }
}

/// A peer that never answers, or answers ERROR, or RETRY for ever, costs only its own messages.
pub fn failed_sends() {
    let client = Client::on_mailbox(1);
    let faults = [
        ("mute node2 on", "mute node2 off"),
        ("answer node2 error 100", "answer node2 error 0"),
        ("answer node2 retry 100", "answer node2 retry 0"),
    ];
    let timed_out = statistic("messages_timed_out");
    for (fault, repair) in faults {
        let failed = statistic("messages_failed");
        simctl(fault);
        for (seed, id) in (0..).zip([1, 2, 3, 2, 2, 1]) {
            client.send(id, &pattern(seed, 512)).unwrap();
        }
        // Order holds only for each peer.
        let mut echoes = [(); 3].map(|()| client.receive(PATIENCE).unwrap());
        echoes.sort_by_key(|echo| echo[3]);
        for (echo, seed) in echoes.iter().zip([0, 2, 5]) {
            assert_holds(echo, &pattern(seed, 512));
        }
        client.flush().unwrap();
        assert_eq!(statistic("messages_failed"), failed + 3, "after `{fault}`");
        simctl(repair);
        echo_message(&client, 2, &pattern(9, 512));
    }
    assert_eq!(statistic("messages_timed_out"), timed_out + 3);
    assert!(logged(&["message to 0x0002 mailbox 1 failed"]));
}
