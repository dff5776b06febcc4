// SPDX-License-Identifier: GPL-2.0

//! Single calls on an idle controller, with interrupts off. No call gains from a batch.

use testkit::{simctl, stat};

use crate::meter::{Cost, client, open_mailbox, settle, try_client};

const CALLS: u32 = 64;

/// The handler's register accesses would count as the call's.
fn with_interrupts_held(call: impl FnOnce() -> Cost) -> Cost {
    simctl("interrupts host hold");
    let cost = call();
    simctl("interrupts host release");
    settle();
    cost
}

fn report_mean(name: &str, mut call: impl FnMut(u32) -> Cost) {
    let calls = (0..CALLS).map(|index| with_interrupts_held(|| call(index)));
    calls.sum::<Cost>().per(CALLS).report_instructions(name);
}

/// The same, for a call that must raise one of node1's counters.
fn report_delivered(name: &str, command: &str, counter: &str) {
    let before = stat("node1", counter);
    report_mean(name, |_| client(command));
    assert_eq!(stat("node1", counter) - before, CALLS.into(), "{name}");
}

pub fn send_calls() {
    open_mailbox(1);
    report_delivered("send-64", "send 64", "messages_received");
    report_delivered("send-4096", "send 4096", "messages_received");
}

pub fn calls() {
    open_mailbox(1);
    let fetch = || {
        simctl("message node1 host 0 4096");
        try_client("fetch")
    };
    // Once in a while a driver's own timer finds the message first.
    report_mean("receive", |_| fetch().or_else(|_| fetch()).expect("fetch"));
    report_mean("maintenance-read", |_| client("read 0"));
    report_mean("maintenance-read-alternating", |index| {
        client(&format!("read {}", 1 - index % 2))
    });
    report_delivered("doorbell-send", "ring 0", "doorbells_received");
}
