// SPDX-License-Identifier: GPL-2.0

//! The event log's records, written from `<linux/srio.h>` and sharing nothing with the driver.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::fd::AsRawFd;

use crate::device::result;

// Kinds of record.
pub const PORT_WRITE: u32 = 1;
pub const GAP: u32 = 2;
pub const LINK: u32 = 3;
pub const UNDELIVERED: u32 = 5;
pub const TAMPERING: u32 = 6;
pub const STUCK_PORT: u32 = 7;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(C)]
pub struct Record {
    pub seq: u64,
    pub time_ns: u64,
    pub kind: u32,
    pub flags: u32,
    pub words: [u32; 16],
}

impl Record {
    /// For a reader that was overtaken, how many records it missed.
    pub fn overwritten(&self) -> Option<u64> {
        let [high, low, cause, ..] = self.words;
        (self.kind == GAP && cause == 2).then(|| u64::from(high) << 32 | u64::from(low))
    }
}

/// One `read` into a buffer of `length` bytes.
pub fn read(file: &File, length: usize) -> io::Result<Vec<Record>> {
    let mut records = vec![Record::default(); length.div_ceil(size_of::<Record>())];
    // SAFETY: The buffer has at least `length` bytes, and any bytes make a `Record`.
    let read = unsafe { libc::read(file.as_raw_fd(), records.as_mut_ptr().cast(), length) };
    let read = result(read as i32)? as usize;
    assert_eq!(read % size_of::<Record>(), 0);
    records.truncate(read / size_of::<Record>());
    Ok(records)
}

/// Reads a non-blocking file to its end, `batch` records at a time.
pub fn drain(file: &File, batch: usize) -> Vec<Record> {
    let mut records = Vec::new();
    loop {
        match read(file, batch * size_of::<Record>()) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => return records,
            more => records.extend(more.expect("the event log")),
        }
    }
}
