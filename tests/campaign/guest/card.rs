// SPDX-License-Identifier: GPL-2.0

//! A card's memory and log, seen behind the driver's back. Every byte to or from the simulator
//! is an access to a device, which is slow, so memory is compared by its checksum.

use testkit::sim::{count, field};
use testkit::simctl;

use crate::ledger::{Content, Item, Key, Lane, Receiver};
use crate::rig::{Card, MEMORY};

/// The size of each area.
pub const AREA: usize = 1 << 16;
/// Zero between rounds.
pub const WRITE_AREA: u64 = MEMORY;
/// Holds the card's own pattern.
pub const READ_AREA: u64 = MEMORY + AREA as u64;
pub const ATOMIC_AREA: u64 = MEMORY + 2 * AREA as u64;

/// zlib's, as the simulator uses.
pub fn crc32(bytes: &[u8]) -> u32 {
    static TABLE: [u32; 256] = {
        let (mut table, mut step) = ([0; 256], 0);
        while step < 256 * 8 {
            let old = if step % 8 == 0 {
                step as u32 / 8
            } else {
                table[step / 8]
            };
            table[step / 8] = (old >> 1) ^ ((old & 1) * 0xedb8_8320);
            step += 1;
        }
        table
    };
    !bytes.iter().fold(!0, |crc, byte| {
        TABLE[usize::from(crc as u8 ^ byte)] ^ (crc >> 8)
    })
}

pub fn hex(digits: &str) -> u32 {
    u32::from_str_radix(digits, 16).expect("hexadecimal")
}

impl Card {
    pub fn checksum(self, address: u64, length: usize) -> u32 {
        hex(simctl(&format!("checksum {self} {address} {length}")).trim())
    }

    pub fn load(self, address: u64, length: usize) -> Vec<u8> {
        let text = simctl(&format!("memory {self} {address} {length}"));
        (0..length)
            .map(|at| hex(&text[2 * at..][..2]) as u8)
            .collect()
    }

    pub fn fill(self, address: u64, length: usize, seed: u32) {
        simctl(&format!("fill {self} {address} {length} seed={seed}"));
    }

    pub fn clear(self, address: u64, length: usize) {
        simctl(&format!("fill {self} {address} {length} byte=0"));
    }

    /// The address of the first byte that is not that of any of `versions`.
    pub fn first_foreign_byte(self, address: u64, versions: &[&[u8]]) -> Option<u64> {
        let length = versions[0].len();
        let found = self.checksum(address, length);
        if versions.iter().any(|version| crc32(version) == found) {
            return None;
        }
        if length <= 128 {
            let foreign =
                |(at, byte): (usize, &u8)| versions.iter().all(|version| version[at] != *byte);
            let at = self
                .load(address, length)
                .iter()
                .enumerate()
                .position(foreign)?;
            return Some(address + at as u64);
        }
        [0..length / 2, length / 2..length]
            .into_iter()
            .find_map(|half| {
                let parts: Vec<_> = versions
                    .iter()
                    .map(|version| &version[half.clone()])
                    .collect();
                self.first_foreign_byte(address + half.start as u64, &parts)
            })
    }

    /// The messages and doorbells that it has taken since the last call.
    pub fn arrivals(self) -> Vec<Item> {
        let item = |line: &str| {
            let lane = |mailbox| Lane {
                source: Some(count(line, "source") as u16),
                receiver: Receiver::Card(self),
                mailbox,
            };
            match line.split(' ').next()? {
                "message" => Some(Item {
                    key: Key::Message(hex(&field(line, "head")[..8])),
                    lane: lane(Some(count(line, "mailbox") as u32)),
                    content: Content::Digest {
                        length: count(line, "length") as usize,
                        crc: hex(field(line, "crc32")),
                    },
                }),
                "doorbell" => Some(Item {
                    key: Key::Doorbell(count(line, "info") as u16),
                    lane: lane(None),
                    content: Content::None,
                }),
                _ => None,
            }
        };
        simctl(&format!("received {self}"))
            .lines()
            .filter_map(item)
            .collect()
    }
}
