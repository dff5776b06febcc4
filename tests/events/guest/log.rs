// SPDX-License-Identifier: GPL-2.0

//! `<linux/srio.h>`, written from the header and sharing nothing with the driver.

use std::fs::File;
use std::io;
use std::os::unix::fs::OpenOptionsExt;

use testkit::device::{Request, ioctl};
use testkit::record::{self, Record};
use testkit::system::first_port_id;

pub const POLLED: u32 = 1;

#[derive(Debug, Default)]
#[repr(C)]
pub struct Info {
    pub version: u32,
    pub capacity: u32,
    pub next_seq: u64,
    pub overwritten: u64,
    pub by_interrupt: u64,
    pub by_polling: u64,
    pub discards: u64,
    pub core_dropped: u64,
    pub core_rejected: u64,
    pub reserved: [u64; 4],
}

impl Info {
    pub fn taken(&self) -> u64 {
        self.by_interrupt + self.by_polling
    }
}

#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Atomic {
    pub address: u64,
    pub destid: u16,
    pub op: u8,
    pub size: u8,
    pub value: u32,
}

pub const INFO: Request = libc::_IOR::<Info>(0xb9, 0x40);
pub const SEEK: Request = libc::_IOW::<u64>(0xb9, 0x41);
pub const ATOMIC: Request = libc::_IOWR::<Atomic>(0xb9, 0x42);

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
        let mut info = Info::default();
        // SAFETY: The request's own type, which holds no address.
        unsafe { ioctl(&self.0, INFO, &mut info) }.map(|_| info)
    }

    pub fn seek(&self, mut seq: u64) -> io::Result<i32> {
        // SAFETY: The request's own type, which holds no address.
        unsafe { ioctl(&self.0, SEEK, &mut seq) }
    }

    pub fn atomic(&self, mut request: Atomic) -> io::Result<i32> {
        // SAFETY: The request's own type, which holds no local address.
        unsafe { ioctl(&self.0, ATOMIC, &mut request) }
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
