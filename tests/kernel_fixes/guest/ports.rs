// SPDX-License-Identifier: GPL-2.0

//! Master ports and their scans.

use testkit::mport::register::COMPONENT_TAG;
use testkit::system::{DEVICES, attribute, list, logged, number, try_scan};
use testkit::{Mport, simctl, wait_for};

use crate::stub::Stub;

pub fn properties_follow_the_link() {
    const FOUR_LANES: u8 = 2;
    let port = Mport::open();
    let width = || port.properties().unwrap().link_width;
    assert_eq!(width(), FOUR_LANES);
    simctl("lane host lost");
    wait_for("the width to drop", || width() != FOUR_LANES);
    simctl("lane host ok");
    simctl("narrow host 0");
    wait_for("the width to return", || width() == FOUR_LANES);
}

/// Needs more than 255 endpoints, and 8-bit ids.
pub fn ids_run_out() {
    let scanned = try_scan(0);
    let mut devices = list(DEVICES);
    devices.retain(|path| !path.join("routes").exists());
    let ids = devices
        .iter()
        .map(|path| number(&attribute(path.join("destid"))));
    let ids = Vec::from_iter(ids);
    let highest = ids.iter().max().unwrap();
    assert!(*highest < 0xff, "an endpoint has the id {highest:#x}");
    assert_eq!(ids, Vec::from_iter(1..0xff));
    assert!(scanned.is_err() && logged(&["out of destination IDs"]));
}

pub fn removal_during_a_scan() {
    let before = list(DEVICES);
    let stub = Stub::load("");
    stub.interleave(COMPONENT_TAG, || drop(stub.scan()), || stub.unload());
    assert_eq!(list(DEVICES), before);
}
