// SPDX-License-Identifier: GPL-2.0

//! `/dev/srioN`, as `linux/srio.h` defines it.

use std::fs::File;
use std::io::{self, Read};
use std::time::Duration;

use testkit::device::{atomic, open, readable_within};
use testkit::transfer::Remote;

// Kinds of record.
pub const UNDELIVERED: u32 = 5;
pub const TAMPERING: u32 = 6;
pub const STUCK_PORT: u32 = 7;

// What was not delivered.
pub const MESSAGE: u32 = 1;
pub const DOORBELL: u32 = 2;

// Why not.
pub const TIMED_OUT: u32 = 1;
pub const REJECTED: u32 = 2;

const RECORD_SIZE: usize = 88;

/// The start of a record's payload.
pub type Words = [u32; 5];

pub struct Device {
    file: File,
    records: Vec<(u32, Words)>,
}

impl Device {
    pub fn open(port_id: u8) -> Self {
        Self {
            file: open(format!("/dev/srio{port_id}")).unwrap(),
            records: Vec::new(),
        }
    }

    /// Returns the records of `kind` that no earlier call has returned.
    pub fn take(&mut self, kind: u32) -> Vec<Words> {
        while readable_within(&self.file, Duration::ZERO) {
            let mut bytes = [0; RECORD_SIZE];
            self.file.read_exact(&mut bytes).unwrap();
            let word = |index: usize| u32::from_ne_bytes(bytes.as_chunks().0[index]);
            let words = std::array::from_fn(|index| word(6 + index));
            self.records.push((word(4), words));
        }
        let taken = self.records.extract_if(.., |record| record.0 == kind);
        taken.map(|record| record.1).collect()
    }

    /// Increments a word, and returns what it held.
    pub fn increment(&self, at: Remote) -> io::Result<u32> {
        atomic(&self.file, at, 1, 4, 0)
    }
}
