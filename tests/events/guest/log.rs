// SPDX-License-Identifier: GPL-2.0

//! A reader of `/dev/srioN`.

use std::fs::File;
use std::io;
use std::os::unix::fs::OpenOptionsExt;

use srio_uapi::{Atomic, IOC_ATOMIC, IOC_SEEK, Info};
use testkit::device::ioctl;
use testkit::record::{self, Record};
use testkit::system::first_port_id;

/// How many port-writes have been stored.
pub fn taken(info: Info) -> u64 {
    info.by_interrupt + info.by_polling
}

pub fn path() -> String {
    format!("/dev/srio{}", first_port_id())
}

pub struct Log(pub File);

impl Log {
    /// Opens for reading, at the log's start, with the `O_` flags given.
    pub fn open(flags: i32) -> Self {
        Self(
            File::options()
                .read(true)
                .custom_flags(flags)
                .open(path())
                .unwrap(),
        )
    }

    pub fn at_end(flags: i32) -> Self {
        let log = Self::open(flags);
        log.seek(log.info().unwrap().next_seq).unwrap();
        log
    }

    pub fn info(&self) -> io::Result<Info> {
        record::info(&self.0)
    }

    pub fn seek(&self, mut seq: u64) -> io::Result<i32> {
        // SAFETY: The request's own type, which holds no address.
        unsafe { ioctl(&self.0, IOC_SEEK, &mut seq) }
    }

    pub fn atomic(&self, mut request: Atomic) -> io::Result<i32> {
        // SAFETY: The request's own type, which holds no local address.
        unsafe { ioctl(&self.0, IOC_ATOMIC, &mut request) }
    }

    /// One `read` into a buffer of `length` bytes.
    pub fn read_bytes(&self, length: usize) -> io::Result<Vec<Record>> {
        record::read(&self.0, length)
    }

    pub fn read(&self, most: usize) -> io::Result<Vec<Record>> {
        self.read_bytes(most * size_of::<Record>())
    }

    /// Reads a non-blocking file to its end.
    pub fn drain(&self) -> Vec<Record> {
        record::drain(&self.0, 1000)
    }
}
