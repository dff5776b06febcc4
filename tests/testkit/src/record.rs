// SPDX-License-Identifier: GPL-2.0

//! The event log's records.

use std::fs::File;
use std::io::{self, ErrorKind, Read};

use srio_uapi::{GAP_OVERWRITTEN, Gap, IOC_INFO, Info};
use zerocopy::IntoBytes;

use crate::device::ioctl;

pub use srio_uapi::{
    EVENT_GAP as GAP, EVENT_LINK as LINK, EVENT_PORT_WRITE as PORT_WRITE,
    EVENT_STUCK_PORT as STUCK_PORT, EVENT_TAMPERING as TAMPERING, EVENT_UNDELIVERED as UNDELIVERED,
    Event as Record,
};

/// For a reader that was overtaken, how many records it missed.
pub fn overwritten(record: &Record) -> Option<u64> {
    let gap = Gap::from_words(record.words);
    (record.kind == GAP && gap.cause == GAP_OVERWRITTEN).then_some(gap.missed)
}

pub fn info(file: &File) -> io::Result<Info> {
    let mut info = Info::default();
    // SAFETY: The request's own type, which holds no address.
    unsafe { ioctl(file, IOC_INFO, &mut info) }.map(|_| info)
}

/// One `read` into a buffer of `length` bytes.
pub fn read(mut file: &File, length: usize) -> io::Result<Vec<Record>> {
    let mut records = vec![Record::default(); length.div_ceil(size_of::<Record>())];
    let read = file.read(&mut records.as_mut_bytes()[..length])?;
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
