// SPDX-License-Identifier: GPL-2.0

//! An endpoint's memory, reached behind the driver's back.

use testkit::device::Remote;
use testkit::sim::count;
use testkit::simctl;

/// Stores `testkit::pattern(seed, length)`.
pub fn fill((id, address): Remote, length: usize, seed: u32) {
    simctl(&format!("fill node{id} {address} {length} seed={seed}"));
}

pub fn fill_with((id, address): Remote, length: usize, byte: u8) {
    simctl(&format!("fill node{id} {address} {length} byte={byte}"));
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

pub fn store((id, address): Remote, bytes: &[u8]) {
    simctl(&format!("store node{id} {address} {}", hex(bytes)));
}

/// Returns hexadecimal digits.
pub fn load((id, address): Remote, length: usize) -> String {
    let text = simctl(&format!("memory node{id} {address} {length}"));
    text.split_whitespace().collect()
}

/// How many NWRITEs, NWRITE_Rs and SWRITEs it has carried out.
pub fn writes(id: u16) -> [u64; 3] {
    let stats = simctl(&format!("stats node{id}"));
    ["nwrites", "nwrite_rs", "swrites"].map(|kind| count(&stats, &format!("{kind}_received")))
}

pub fn writes_since(id: u16, before: [u64; 3]) -> [u64; 3] {
    let now = writes(id);
    std::array::from_fn(|kind| now[kind] - before[kind])
}

/// Whether the memory holds that pattern. This overwrites `node3`'s, to have one to compare with.
pub fn holds(at: Remote, length: usize, seed: u32) -> bool {
    let checksum = |(id, address)| simctl(&format!("checksum node{id} {address} {length}"));
    fill((3, 0), length, seed);
    checksum(at) == checksum((3, 0))
}
