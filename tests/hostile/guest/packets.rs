// SPDX-License-Identifier: GPL-2.0

//! Packets that no working peer sends.

use std::time::Duration;

use testkit::system::{counter, logged};
use testkit::{Client, check_traffic, errno, scan, sh, simctl, wait_for};

use crate::load::Load;

pub fn malformed() {
    let lines = || sh("dmesg").lines().count();
    let (load, before) = (Load::start(), lines());
    simctl("after 0 hostile node3 0 count=2000 gap=30000 seed=1");
    load.run(60);
    load.finish();
    assert_ne!(counter("unsolicited_response"), 0);
    assert!(logged(&["port 0: notification"]));
    assert!(lines() - before < 50, "the log is not throttled");
    check_traffic(1, 0);
}

/// A doorbell from id 0x1234, where ids have 8 bits and clients index tables with them.
pub fn wide_source() {
    scan();
    let client = Client::open();
    client.listen_for_doorbells(5, 5).unwrap();
    simctl("raw node1 001a0000123400010005");
    wait_for("its count", || counter("transport_size") == 1);
    let delivery = client.next_doorbell(Duration::from_millis(100));
    assert_eq!(errno(delivery), libc::EAGAIN);
}
