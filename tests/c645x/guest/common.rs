// SPDX-License-Identifier: GPL-2.0

//! The chip's files, and numbered messages.

use std::path::PathBuf;
use std::time::Duration;
use std::{fs, io};

use testkit::sim::field;
use testkit::system::{PORTS, first_port_id};
use testkit::{Client, pattern, simctl};

/// How long to wait for what must not come.
pub const SILENCE: Duration = Duration::from_millis(200);

pub fn file(name: &str) -> PathBuf {
    format!("{PORTS}/rapidio{}/c645x/{name}", first_port_id()).into()
}

pub fn set(name: &str, text: &str) -> io::Result<()> {
    fs::write(file(name), text)
}

/// Sends `count` messages of `length` bytes, numbered from `first`.
pub fn send_numbered(client: &Client, id: u16, first: u32, count: u32, length: usize) {
    client.flood(id, &pattern(first, length), count).unwrap();
}

/// The numbers of the messages that have reached `node` since the last call, in their order.
pub fn arrivals(node: &str) -> Vec<u32> {
    let log = simctl(&format!("received {node}"));
    let messages = log.lines().filter(|line| line.starts_with("message"));
    let number = |line| u32::from_str_radix(&field(line, "head")[..8], 16).unwrap();
    messages.map(number).collect()
}

/// Runs `check` with endpoints that do not echo, and whose logs are empty.
pub fn without_echoes(check: impl FnOnce()) {
    let nodes = ["node1", "node2", "node3"];
    for node in nodes {
        simctl(&format!("set {node} echo off"));
        arrivals(node);
    }
    check();
    for node in nodes {
        simctl(&format!("set {node} echo on"));
    }
}
