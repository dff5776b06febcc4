// SPDX-License-Identifier: GPL-2.0

//! `<linux/srio.h>`, written from the header and sharing nothing with the driver.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::fd::AsRawFd;
use std::os::unix::fs::OpenOptionsExt;

use testkit::device::{Request, ioctl};
use testkit::system::first_port_id;

pub const PORT_WRITE: u32 = 1;
pub const GAP: u32 = 2;
pub const POLLED: u32 = 1;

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
        let mut records = vec![Record::default(); length.div_ceil(size_of::<Record>())];
        // SAFETY: The buffer has at least `length` bytes, and any bytes make a `Record`.
        let read = unsafe { libc::read(self.0.as_raw_fd(), records.as_mut_ptr().cast(), length) };
        let read = testkit::device::result(read as i32)? as usize;
        assert_eq!(read % size_of::<Record>(), 0);
        records.truncate(read / size_of::<Record>());
        Ok(records)
    }

    pub fn read(&self, most: usize) -> io::Result<Vec<Record>> {
        self.read_bytes(most * size_of::<Record>())
    }

    /// Reads a non-blocking file to its end.
    pub fn drain(&self) -> Vec<Record> {
        let mut records = Vec::new();
        loop {
            match self.read(1000) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => return records,
                more => records.extend(more.unwrap()),
            }
        }
    }
}
