// SPDX-License-Identifier: GPL-2.0

//! An endpoint, reached behind the driver's back.

use std::time::Duration;

use testkit::sim::count;
use testkit::simctl;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Card {
    pub name: &'static str,
    pub id: u16,
}

pub const NODE1: Card = Card::new("node1", 1);
pub const NODE2: Card = Card::new("node2", 2);
pub const NODE3: Card = Card::new("node3", 3);

impl Card {
    pub const fn new(name: &'static str, id: u16) -> Self {
        Self { name, id }
    }

    /// Runs a command of the simulator on this card.
    #[track_caller]
    pub fn run(self, verb: &str, arguments: &str) -> String {
        simctl(&format!("{verb} {} {arguments}", self.name))
    }

    /// The same for a traffic command, of which nothing may fail.
    #[track_caller]
    pub fn send(self, verb: &str, arguments: &str) {
        let tally = self.run(verb, arguments);
        let failures = ["error", "retry", "timeout"].map(|key| count(&tally, key));
        assert_eq!(failures, [0; 3], "{verb} {} {arguments}", self.name);
    }

    pub fn delay(self, time: Duration) {
        self.run("delay", &time.as_micros().to_string());
    }

    pub fn delay_once(self, time: Duration) {
        self.run("delay", &format!("{} count=1", time.as_micros()));
    }

    /// Ends every fault in its answers.
    pub fn behave(self) {
        self.delay(Duration::ZERO);
        self.run("answer", "error 0");
        self.run("mute", "off");
    }

    /// Stores `testkit::pattern(seed, length)`.
    pub fn fill(self, address: u64, length: usize, seed: u32) {
        self.run("fill", &format!("{address} {length} seed={seed}"));
    }

    pub fn word(self, address: u64) -> u32 {
        let text = self.run("memory", &format!("{address} 4"));
        u32::from_str_radix(text.trim(), 16).unwrap()
    }

    pub fn holds(self, address: u64, data: &[u8]) -> bool {
        self.checksum(address, data.len()) == crc32(data)
    }

    pub fn checksum(self, address: u64, length: usize) -> u32 {
        let text = self.run("checksum", &format!("{address} {length}"));
        u32::from_str_radix(text.trim(), 16).unwrap()
    }
}

pub fn crc32(data: &[u8]) -> u32 {
    static TABLE: [u32; 256] = {
        let (mut table, mut step) = ([0; 256], 0);
        while step < 256 * 8 {
            let crc = match step % 8 {
                0 => step as u32 / 8,
                _ => table[step / 8],
            };
            table[step / 8] = (crc >> 1) ^ ((crc & 1) * 0xedb8_8320);
            step += 1;
        }
        table
    };
    let step = |crc: u32, byte: &u8| TABLE[usize::from(crc as u8 ^ byte)] ^ (crc >> 8);
    !data.iter().fold(!0, step)
}
