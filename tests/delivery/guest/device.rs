// SPDX-License-Identifier: GPL-2.0

//! `/dev/srioN`, as `linux/srio.h` defines it.

use std::fs::File;
use std::io;

use testkit::device::{atomic, open_srio};
use testkit::record::{Record, drain};
use testkit::transfer::Remote;

// What was not delivered.
pub const MESSAGE: u32 = 1;
pub const DOORBELL: u32 = 2;

// Why not.
pub const TIMED_OUT: u32 = 1;
pub const REJECTED: u32 = 2;

/// The start of a record's payload.
pub type Words = [u32; 5];

pub struct Device {
    file: File,
    records: Vec<Record>,
}

impl Device {
    pub fn open(port_id: u8) -> Self {
        Self {
            file: open_srio(port_id),
            records: Vec::new(),
        }
    }

    /// Returns the records of `kind` that no earlier call has returned.
    pub fn take(&mut self, kind: u32) -> Vec<Words> {
        self.records.extend(drain(&self.file, 32));
        let taken = self.records.extract_if(.., |record| record.kind == kind);
        taken
            .map(|record| std::array::from_fn(|index| record.words[index]))
            .collect()
    }

    /// Increments a word, and returns what it held.
    pub fn increment(&self, at: Remote) -> io::Result<u32> {
        atomic(&self.file, at, 1, 4, 0)
    }
}
