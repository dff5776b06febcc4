// SPDX-License-Identifier: GPL-2.0

//! What a scan leaves in the fabric and in sysfs, and switches that are added without one.

mod switches;
mod sysfs;

use std::collections::BTreeSet;
use std::path::Path;

use testkit::mport::register::{BASE_ID, HOST_LOCK};
use testkit::sim::{count, peek};
use testkit::system::{DEVICES, PORTS, attribute, endpoint, list, number, try_scan};
use testkit::{Mport, check_traffic, scan, sh, simctl, wait_for};

use sysfs::common_attributes_match;

/// The devices of `tests/fabrics/levels.toml`.
const SWITCHES: [&str; 5] = ["top", "middle", "bottom", "side", "empty"];
const ENDPOINTS: [&str; 4] = ["near", "halfway", "far", "aside"];

const LEAST_FREE_STACK: u64 = 1024;

fn levels_are_enumerated() {
    scan();
    assert_eq!(
        list(DEVICES).len(),
        SWITCHES.len() + ENDPOINTS.len(),
        "the loop adds no device"
    );

    let large_ids = Mport::open().properties().unwrap().sys_size == 1;
    let id_of = |node| (peek(node, BASE_ID) >> if large_ids { 0 } else { 16 }) as u16;
    let nodes = || ENDPOINTS.into_iter().chain(["host"]);
    assert_eq!(
        nodes().map(id_of).collect::<BTreeSet<_>>().len(),
        nodes().count(),
        "unique ids"
    );

    for from in ENDPOINTS {
        check_traffic(id_of(from), 0);
        for to in ENDPOINTS.into_iter().filter(|&to| to != from) {
            let reply = simctl(&format!("maint-read {from} {to} 255 {BASE_ID}"));
            assert_eq!(
                count(&reply, "value"),
                peek(to, BASE_ID).into(),
                "{from} to {to}"
            );
        }
    }
    for node in nodes().chain(SWITCHES) {
        assert_eq!(peek(node, HOST_LOCK), 0xffff, "{node} is still locked");
    }
}

/// The kernel logs each new low as a task exits, so run this after the scanning process has.
fn stack_has_room() {
    let log = sh("dmesg");
    let free = log.lines().filter_map(|line| {
        line.split_once("used greatest stack depth: ")?
            .1
            .strip_suffix(" bytes left")
    });
    let least = free
        .map(number)
        .min()
        .expect("the kernel does not measure stacks");
    println!("{least} bytes of stack were never used");
    assert!(least > LEAST_FREE_STACK);
}

/// Each file of the kernel's sysfs-bus-rapidio and sysfs-class-rapidio, on the backplane.
fn sysfs_matches_the_backplane() {
    let name = |device: &Path| device.file_name().unwrap().to_string_lossy().into_owned();
    scan();
    let devices = list(DEVICES);
    assert_eq!(devices.len(), 4);
    let switch = devices
        .iter()
        .find(|device| name(device).contains(":s:"))
        .unwrap();
    common_attributes_match(switch, "switch");

    let mut next = vec!["null".to_owned(); 18];
    for id in 1..=3 {
        let device = endpoint(id);
        common_attributes_match(&device, &format!("node{id}"));
        assert_eq!(peek(&format!("node{id}"), BASE_ID) >> 16, id.into());
        assert_eq!(attribute(device.join("lprev")), name(switch));
        next[usize::from(id)] = name(&device);
    }
    for (file, expected) in [
        ("lprev", "root"),
        ("lnext", &next.join("\n")),
        ("destid", "0x0001"),
        ("hopcount", "0x00"),
        ("routes", "0000 00\n0001 01\n0002 02\n0003 03"),
        ("errlog", ""),
    ] {
        assert_eq!(attribute(switch.join(file)), expected, "{file}");
    }
    assert_eq!(attribute(format!("{PORTS}/rapidio0/port_destid")), "0x0000");
    assert_eq!(attribute(format!("{PORTS}/rapidio0/sys_size")), "0");
}

/// The core frees the network of added devices with the last of them.
fn scan_follows_an_added_device() {
    let port = Mport::open();
    port.add_device(0xff, 1, 0x77, "card").unwrap();
    port.read_local(BASE_ID).unwrap();
    port.delete_device("card").unwrap();
    wait_for("a scan", || try_scan(0).is_ok());
    check_traffic(1, 0);
}

testkit::checks!(
    scan_follows_an_added_device,
    levels_are_enumerated,
    stack_has_room,
    sysfs_matches_the_backplane,
    switches::an_added_switch_is_whole,
    switches::bad_requests_are_refused,
    switches::added_switches_and_endpoints_mix,
    switches::readers_outlast_added_switches,
    switches::readers_outlast_scanned_switches,
);
