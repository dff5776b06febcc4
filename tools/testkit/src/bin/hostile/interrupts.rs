// SPDX-License-Identifier: GPL-2.0

//! Interrupts that have no cause.

use testkit::system::{logged, statistic};
use testkit::{Controller, check_traffic, simctl, stat};

use crate::load::Load;

/// Runs traffic under `fault`, which may slow it down but not lose any.
fn loses_nothing(fault: &str) {
    let failures = || ["messages_failed", "doorbells_failed", "transfers_failed"].map(statistic);
    let (load, before) = (Load::start(), failures());
    simctl(fault);
    load.run(20);
    load.finish();
    check_traffic(3, 0);
    assert_eq!(failures(), before, "under `{fault}`");
    simctl("hardware sound");
    check_traffic(3, 0);
}

pub fn stuck() {
    loses_nothing("hardware stuck");
    // The C645x's line triggers on an edge, so a stuck one is only silent.
    if Controller::present() == Controller::Mpc8548 {
        assert_ne!(statistic("stuck_interrupts"), 0);
        assert!(logged(&["interrupt srio-", "is stuck"]));
    }
}

pub fn spurious() {
    let reads = stat("host", "register_reads");
    loses_nothing("hardware spurious 200000 1");
    assert!(stat("host", "register_reads") - reads > 5000, "none came");
}
