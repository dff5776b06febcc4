// SPDX-License-Identifier: GPL-2.0

//! `/dev/srioN`.

use std::fs::File;
use std::io;

use srio_uapi::{ATOMIC_INCREMENT, Reason};
use testkit::device::Remote;
use testkit::device::{atomic, open_srio};
use testkit::record::{Record, drain};

pub use srio_uapi::{UNDELIVERED_DOORBELL as DOORBELL, UNDELIVERED_MESSAGE as MESSAGE};

// Reasons, as words of a record.
pub const TIMED_OUT: u32 = Reason::TimedOut as u32;
pub const REJECTED: u32 = Reason::Rejected as u32;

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
        atomic(&self.file, at, ATOMIC_INCREMENT, 4, 0)
    }
}
