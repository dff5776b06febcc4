// SPDX-License-Identifier: GPL-2.0

//! Long runs of messages and doorbells, counting everything that the CPU does meanwhile.

use testkit::stat;

use crate::meter::{Cost, client, note, open_mailbox, soon, take_profile};

pub const OPERATIONS: u32 = 10_000;
pub const LARGEST: u32 = 4096;
/// A longer one fills mainline's ring, and the figure is then the cost of its printing about that.
const DOORBELL_BURST: u32 = 500;

/// The cost of each of `count` messages, which go to the first `peers` nodes in turn.
pub fn send(name: &str, length: u32, count: u32, peers: u32) -> Cost {
    let delivered = || -> u64 {
        let nodes = (1..=peers).map(|node| format!("node{node}"));
        nodes.map(|node| stat(&node, "messages_received")).sum()
    };
    open_mailbox(peers);
    client(&format!("use-peers {peers}"));
    let before = delivered();
    let cost = client(&format!("send-stream {length} {count}"));
    assert_eq!(delivered() - before, count.into(), "{name}: messages lost");
    if cost.result != 0 {
        note(name, &format!("never completed the last {}", cost.result));
    }
    cost.per(count)
}

pub fn send_streams() {
    for (name, length) in [("stream-send-64", 64), ("stream-send-4096", LARGEST)] {
        send(name, length, OPERATIONS, 1).report_instructions(name);
    }
}

/// In MB/s. The host knows the unit's limit.
pub fn goodput() {
    let cost = send("message-goodput", LARGEST, OPERATIONS / 5, 1);
    cost.report("message-goodput", f64::from(LARGEST) * 1e3 / cost.ns);
}

/// The cost of each message of a stream that comes in.
pub fn receive() -> Cost {
    open_mailbox(1);
    soon(&format!(
        "message node1 host 0 {LARGEST} count={OPERATIONS}"
    ));
    let cost = client(&format!("receive-stream {OPERATIONS}"));
    cost.per(OPERATIONS)
}

pub fn receive_stream() {
    receive().report_instructions("stream-receive-4096");
}

pub fn doorbell_burst() {
    open_mailbox(1);
    let bursts = (0..OPERATIONS / DOORBELL_BURST).map(|_| {
        soon(&format!("doorbell node1 host 0 count={DOORBELL_BURST}"));
        client(&format!("receive-doorbells {DOORBELL_BURST}"))
    });
    let cost = bursts.sum::<Cost>().per(OPERATIONS);
    cost.report_instructions("doorbell-receive-burst");
}

/// Prints the cost of an operation at ten times the load, as a percentage of its cost at `load`.
pub fn report_growth(name: &str, load: u32, cost: impl Fn(u32) -> Cost) {
    let usual = cost(load);
    take_profile();
    let tenfold = cost(10 * load);
    tenfold.report(name, 100.0 * tenfold.instructions / usual.instructions);
}

/// Needs 30 peers.
pub fn more_load() {
    report_growth("tenfold-messages", OPERATIONS / 4, |count| {
        // The shorter a stream, the more it matters whether a timer falls within it.
        let phases = if count < OPERATIONS { 9 } else { 1 };
        Cost::over_phases(phases, || send("tenfold-messages", 64, count, 1))
    });
    report_growth("tenfold-peers", 3, |peers| {
        send("tenfold-peers", 64, OPERATIONS / 4, peers)
    });
}
