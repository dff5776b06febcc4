// SPDX-License-Identifier: GPL-2.0

//! rionet, whose peers are endpoints that echo.

use std::net::UdpSocket;
use std::thread;
use std::time::Duration;

use testkit::system::{DEVICES, list, statistic};
use testkit::{scan, sh, simctl, stat, wait_for};

const JOIN: u16 = 0x1000;
const EVERYONE: &str = "10.0.0.255";

fn load() {
    scan();
    sh("modprobe rionet; ip address add 10.0.0.1/24 brd + dev eth0");
}

/// Raises the interface, and has every endpoint join.
fn up() {
    sh("ip link set eth0 up");
    let devices = list(DEVICES);
    let endpoints = devices.iter().filter(|path| !path.join("routes").exists());
    for node in 1..=endpoints.count() {
        simctl(&format!("doorbell node{node} host {JOIN}"));
    }
    thread::sleep(Duration::from_millis(100));
}

fn down() {
    sh("ip link set eth0 down");
}

fn send(address: &str) {
    let socket = UdpSocket::bind("0.0.0.0:0").unwrap();
    socket.set_broadcast(true).unwrap();
    socket.send_to(b"hello", (address, 9)).unwrap();
}

fn assert_node1_gets(what: &str, address: &str) {
    let before = stat("node1", "messages_received");
    send(address);
    wait_for(what, || stat("node1", "messages_received") > before);
}

pub fn down_twice() {
    load();
    for _ in 0..2 {
        up();
        down();
    }
    up();
    assert_node1_gets("a frame", EVERYONE);
    sh("rmmod rionet");
}

/// Needs more than 64 peers, so that counting them twice exceeds the ring.
pub fn broadcast_after_down() {
    load();
    up();
    assert_node1_gets("the first broadcast", EVERYONE);
    down();
    up();
    assert_node1_gets("the second broadcast", EVERYONE);
    sh("rmmod rionet");
}

pub fn down_under_flood() {
    load();
    up();
    let before = statistic("messages_received");
    thread::scope(|scope| {
        let flood =
            scope.spawn(|| simctl("message node1 host 0 64 count=1000 gap=500000 retries=0"));
        wait_for("the flood", || statistic("messages_received") > before);
        down();
        assert!(!flood.is_finished(), "the flood was too short");
    });
    sh("rmmod rionet");
}

pub fn address_beyond_the_ids() {
    load();
    up();
    sh("arp -s 10.0.0.2 00:01:00:01:00:01; arp -s 10.0.0.3 00:01:00:01:01:01");
    let before = stat("node1", "messages_received");
    send("10.0.0.3");
    assert_node1_gets("a frame", "10.0.0.2");
    sh("rmmod rionet");
    assert_eq!(stat("node1", "messages_received"), before + 1);
}
