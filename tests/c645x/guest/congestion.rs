// SPDX-License-Identifier: GPL-2.0

//! Xoff and Xon, and the flow table. These need virtual time, as the driver gives up after 1 s.

use std::time::{Duration, Instant};

use testkit::client::ENTRIES;
use testkit::mport::ENDPOINT;
use testkit::mport::register::IDENTITY;
use testkit::sim::{count, field};
use testkit::system::{attribute, logged, statistic};
use testkit::traffic::echo_message;
use testkit::{Client, Mport, errno, pattern, sh, simctl, stat, wait_for};

use crate::common::{arrivals, file, send_numbered, set, without_echoes};

/// Keeps the flow to `id` stopped for the time of `check`.
fn while_stopped(id: u16, check: impl FnOnce()) {
    simctl("set host xoff_timeouts 0");
    simctl(&format!("flow-control node{id} host xoff"));
    simctl("sleep 10000");
    check();
    simctl(&format!("flow-control node{id} host xon"));
    simctl("set host xoff_timeouts 3");
}

/// The line of `flows` for an id as it is shown there.
fn flow(id: &str) -> String {
    let flows = attribute(file("flows"));
    let line = flows.lines().find(|line| field(line, "id") == id);
    line.unwrap_or_else(|| panic!("no {id} in {flows}")).into()
}

pub fn others_pass_a_stopped_flow() {
    let (client, port) = (Client::on_mailbox(0), Mport::open());
    let failed = statistic("messages_failed");
    echo_message(&client, 2, &pattern(0, 8));
    client.flush().unwrap();

    without_echoes(|| {
        while_stopped(2, || {
            let before = stat("node1", "messages_received");
            send_numbered(&client, 2, 0, 3, 64);
            send_numbered(&client, 1, 0, ENTRIES - 3, 64);
            wait_for("the rest of the ring", || {
                stat("node1", "messages_received") == before + u64::from(ENTRIES - 3)
            });
            assert_eq!(arrivals("node1"), Vec::from_iter(0..ENTRIES - 3));

            port.doorbell(1, 1).unwrap();
            port.read(2, ENDPOINT, IDENTITY)
                .expect("maintenance ignores Xoff");

            simctl("sleep 20000000");
            assert_eq!(arrivals("node2"), []);
            assert_eq!(client.status().completed, 1 + ENTRIES - 3);
            let (stopped, open) = (flow("0x0002"), flow("0x0001"));
            assert_eq!(count(&stopped, "queued"), 3);
            assert!(count(&stopped, "stalled_ms") >= 20);
            assert!(open.ends_with("queued=0 stalled_ms=0 xoffs=0"), "{open}");
            let status = sh("srioctl status");
            assert!(
                status.contains("0x0002") && status.contains("queued 3"),
                "{status}"
            );
        });
        client.flush().unwrap();
        assert_eq!(arrivals("node2"), [0, 1, 2]);
        while_stopped(2, || assert_eq!(errno(port.doorbell(2, 1)), libc::EAGAIN));
        assert!(count(&flow("0x0002"), "xoffs") > 0);
    });
    assert_eq!(statistic("messages_failed"), failed);
}

/// The switch's queue to a stalled node fills, and the Xon that follows its draining is lost.
pub fn lost_xon() {
    const COUNT: u32 = 20;
    let client = Client::on_mailbox(0);
    let stats =
        || ["xoffs_received", "xons_received", "xoff_expiries"].map(|key| stat("host", key));
    echo_message(&client, 2, &pattern(0, 8));
    let (before, failed) = (stats(), statistic("messages_failed"));

    without_echoes(|| {
        simctl("set switch lose_xons 99");
        simctl("retry node2 on");
        simctl("after 400000 retry node2 off");
        let started = Instant::now();
        send_numbered(&client, 2, 0, COUNT, 4096);
        client.flush().unwrap();
        let waited = started.elapsed();
        simctl("set switch lose_xons 0");

        println!("the last message left after {waited:?}");
        assert!(waited > Duration::from_millis(200) && waited < Duration::from_secs(1));
        assert_eq!(arrivals("node2"), Vec::from_iter(0..COUNT));
    });
    let after = stats();
    assert!(
        after[0] > before[0] && after[1] == before[1] && after[2] > before[2],
        "{after:?}"
    );
    assert_eq!(statistic("messages_failed"), failed);
}

pub fn endless_xoff() {
    let client = Client::on_mailbox(0);
    echo_message(&client, 2, &pattern(0, 8));
    let failed = statistic("messages_failed");
    while_stopped(2, || {
        let started = Instant::now();
        send_numbered(&client, 2, 0, 5, 64);
        client.flush().unwrap();
        let waited = started.elapsed();
        // Three wait in turn, which proves the peer dead.
        assert!(
            waited.abs_diff(Duration::from_millis(3050)) <= Duration::from_millis(50),
            "{waited:?}"
        );
    });
    assert_eq!(statistic("messages_failed"), failed + 5);
    assert!(logged(&[
        "message to 0x0002 mailbox 0 failed: its flow stayed stopped"
    ]));
    echo_message(&client, 2, &pattern(9, 64));
}

/// Two mailboxes share a destination's queue, and one is closed.
pub fn close_while_stopped() {
    let (leaving, staying) = (Client::on_mailbox(0), Client::on_mailbox(1));
    echo_message(&staying, 2, &pattern(0, 8));
    without_echoes(|| {
        while_stopped(2, || {
            // The close lasts as long as the patience for two messages, which must be its own.
            send_numbered(&leaving, 2, 99, 1, 64);
            for number in 0..10 {
                send_numbered(&leaving, 2, 100 + number, 1, 64);
                send_numbered(&staying, 2, number, 1, 64);
            }
            drop(leaving);
            assert_eq!(count(&flow("0x0002"), "queued"), 10);
        });
        staying.flush().unwrap();
        assert_eq!(arrivals("node2"), Vec::from_iter(0..10));
    });
}

/// With every entry pinned, other destinations share the last, and keep their order on leaving it.
pub fn shared_entry() {
    let client = Client::on_mailbox(0);
    let pinned = || (0x20..0x2e).chain([3]).map(|id| id.to_string());
    pinned().for_each(|id| set("pin", &id).unwrap());
    assert_eq!(errno(set("pin", "1")), libc::EBUSY);

    without_echoes(|| {
        while_stopped(2, || {
            send_numbered(&client, 2, 0, 2, 64);
            send_numbered(&client, 1, 0, 2, 64);
            send_numbered(&client, 3, 0, 2, 64);
            simctl("sleep 1000000");
            assert_eq!(arrivals("node3"), [0, 1], "a pinned flow is spared");
            assert_eq!(count(&flow("0x0003"), "pinned"), 1);

            pinned().for_each(|id| set("unpin", &id).unwrap());
            send_numbered(&client, 1, 2, 2, 64);
            assert_eq!(count(&flow("others"), "queued"), 6);
        });
        client.flush().unwrap();
        send_numbered(&client, 1, 4, 2, 64);
        client.flush().unwrap();
        assert_eq!(arrivals("node1"), [0, 1, 2, 3, 4, 5]);
        assert_eq!(arrivals("node2"), [0, 1]);
    });
    assert_eq!(count(&flow("0x0001"), "pinned"), 0);
}

/// Two backlogs start together, and share the link as their weights say.
pub fn weights() {
    const EACH: u32 = ENTRIES / 2;
    let client = Client::on_mailbox(0);
    set("pin", "1 4").unwrap();
    set("pin", "0X2\r\n").unwrap();
    let now = || stat("host", "time_ns");
    let received = || ["node1", "node2"].map(|node| stat(node, "messages_received"));

    without_echoes(|| {
        let before = received();
        while_stopped(1, || {
            while_stopped(2, || {
                send_numbered(&client, 1, 0, EACH, 4096);
                send_numbered(&client, 2, 0, EACH, 4096);
                // The link has time for about 40 messages before both flows stop again.
                let opens = now() + 5_000_000;
                for (time, signal) in [(opens, "xon"), (opens + 150_000, "xoff")] {
                    for node in ["node1", "node2"] {
                        let delay = time - now();
                        simctl(&format!("after {delay} flow-control {node} host {signal}"));
                    }
                }
                simctl("sleep 10000000");
                let [heavy, light] = [0, 1].map(|node| received()[node] - before[node]);
                println!("weights 4 and 1 sent {heavy} and {light} messages");
                assert!(light > 0 && heavy > 2 * light);
            });
        });
        client.flush().unwrap();
    });
    for id in ["1", "2"] {
        set("unpin", id).unwrap();
    }
}

pub fn bad_settings() {
    let shown = || ["flows", "pacing_us"].map(|name| attribute(file(name)));
    let before = shown();
    let bad: [(&str, &[&str]); 3] = [
        (
            "pin",
            &[
                "\n", "x", "-1", "255", "65536", "9 0", "9 17", "9 256", "9 1 1",
            ],
        ),
        ("unpin", &["\n", "65536", "1 1"]),
        (
            "pacing_us",
            &["\n", "10001", "4294967296", "-1", "1.5", "1 2"],
        ),
    ];
    for (name, texts) in bad {
        for text in texts {
            assert_eq!(errno(set(name, text)), libc::EINVAL, "{text:?} in {name}");
        }
    }
    assert_eq!(errno(set("unpin", "1")), libc::ENOENT);
    assert_eq!(shown(), before);
}
