// SPDX-License-Identifier: GPL-2.0

//! What an administrator sees: scanning, memory, and stock rionet.

use std::fs;
use std::net::UdpSocket;

use testkit::system::{DEVICES, list, number};
use testkit::{scan, sh, simctl, stat, wait_for};

use crate::meter::{Cost, await_phase, client, figure, settle};

const PAGE_KIB: f64 = 4.0;
const DEAD_PEERS: u32 = 16;
const DATAGRAMS: u32 = 2000;
const DATAGRAM: [u8; 4000] = [0x5a; 4000];

pub fn enumeration() {
    await_phase();
    let cost = Cost::of(scan);
    assert_eq!(list(DEVICES).len(), 4, "devices found");
    cost.report("enumeration", cost.ns / 1e3);
}

/// Free memory would not do: pages wait on lists of each CPU's, where it does not count them.
fn pages_in_use() -> f64 {
    let counters = fs::read_to_string("/proc/vmstat").expect("vmstat");
    let sum = |prefix| -> u64 {
        let counters = counters.lines().filter_map(|line| line.split_once(' '));
        let matching = counters.filter(|(name, _)| name.starts_with(prefix));
        matching.map(|(_, value)| number(value)).sum()
    };
    sum("pgalloc_") as f64 - sum("pgfree") as f64
}

pub fn footprint() {
    scan();
    for (name, open) in [
        ("outbound-mailbox-memory", "open-outbox"),
        ("inbound-mailbox-memory", "open-inbox"),
    ] {
        // The first reading allocates what every reading needs.
        pages_in_use();
        let before = pages_in_use();
        client(open);
        figure(name, (pages_in_use() - before) * PAGE_KIB);
    }
}

pub fn rionet_open() {
    scan();
    sh("modprobe rionet");
    for node in 1..=DEAD_PEERS {
        simctl(&format!("mute node{node} on"));
    }
    await_phase();
    let cost = Cost::of(|| drop(sh("ip link set eth0 up")));
    cost.report("rionet-open-16-dead-peers", cost.ns / 1e3);
}

pub fn start_rionet() {
    scan();
    // The node echoes rionet's greeting, and so passes for a peer.
    sh("modprobe rionet; ip addr add 10.0.0.1/24 dev eth0; ip link set eth0 up");
    sh("usleep 100000; arp -s 10.0.0.2 00:01:00:01:00:01");
    simctl("set node1 echo off");
}

pub fn rionet_throughput() {
    start_rionet();
    let socket = UdpSocket::bind("10.0.0.1:0").expect("bind");
    socket.connect("10.0.0.2:9").expect("connect");

    let before = stat("node1", "messages_received");
    let cost = Cost::of(|| {
        for _ in 0..DATAGRAMS {
            socket.send(&DATAGRAM).expect("send");
        }
    });
    settle();
    wait_for("every datagram", || {
        stat("node1", "messages_received") - before == DATAGRAMS.into()
    });
    let cost = cost.per(DATAGRAMS);
    cost.report("rionet-throughput", DATAGRAM.len() as f64 * 1e3 / cost.ns);
}
