// SPDX-License-Identifier: GPL-2.0

//! The interface with no library in between, for what a careful one would never do.

use std::fs::File;
use std::io;
use std::mem::offset_of;
use std::os::fd::{AsFd, AsRawFd, FromRawFd};
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

use srio_uapi::{self as abi, Completion, RING_ENTRIES, Rings, Submission};
use testkit::device::result;

pub const READ_WRITE: i32 = libc::PROT_READ | libc::PROT_WRITE;

/// Makes an ioctl whose argument holds no address, and is only read.
pub fn ioctl<T>(file: impl AsFd, request: u32, argument: *const T) -> io::Result<i32> {
    // SAFETY: The kernel checks the address, and writes nothing.
    result(unsafe { libc::ioctl(file.as_fd().as_raw_fd(), request as _, argument) })
}

/// Makes one that returns a file.
pub fn open<T>(port: impl AsFd, request: u32, argument: &T) -> io::Result<File> {
    // SAFETY: The descriptor is new.
    ioctl(port, request, argument).map(|fd| unsafe { File::from_raw_fd(fd) })
}

pub fn mailbox(number: u32, flags: u32, send_buffers: u32, receive_buffers: u32) -> abi::Mailbox {
    abi::Mailbox {
        number,
        flags,
        send_buffers,
        receive_buffers,
        ..Default::default()
    }
}

pub struct Mapping {
    start: *mut libc::c_void,
    size: usize,
}

// SAFETY: It is accessed only as atomics.
unsafe impl Sync for Mapping {}

impl Mapping {
    pub fn new(file: &File, offset: u32, size: usize, access: i32, kind: i32) -> io::Result<Self> {
        let fd = file.as_raw_fd();
        // SAFETY: The kernel picks the address, so the mapping replaces nothing.
        match unsafe { libc::mmap64(std::ptr::null_mut(), size, access, kind, fd, offset.into()) } {
            libc::MAP_FAILED => Err(io::Error::last_os_error()),
            start => Ok(Self { start, size }),
        }
    }

    pub fn words(&self) -> &[AtomicU32] {
        // SAFETY: The mapping has this size, and lasts as long as `self`.
        unsafe { std::slice::from_raw_parts(self.start.cast(), self.size / 4) }
    }

    pub fn make_writable(&self) -> io::Result<i32> {
        // SAFETY: More access takes nothing from any reference.
        result(unsafe { libc::mprotect(self.start, self.size, READ_WRITE) })
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: Nothing borrows it any more.
        unsafe { libc::munmap(self.start, self.size) };
    }
}

pub const SENDS_PRODUCED: usize = offset_of!(Rings, send.produced);
pub const SENDS_CONSUMED: usize = offset_of!(Rings, send.consumed);
pub const COMPLETIONS_PRODUCED: usize = offset_of!(Rings, completion.produced);
pub const COMPLETIONS_CONSUMED: usize = offset_of!(Rings, completion.consumed);
pub const ARRIVALS_PRODUCED: usize = offset_of!(Rings, receive.produced);
pub const ARRIVALS_CONSUMED: usize = offset_of!(Rings, receive.consumed);

pub struct RawRings {
    pub file: File,
    pub rings: Mapping,
}

impl RawRings {
    pub fn open(port: impl AsFd, request: abi::Mailbox) -> Self {
        let file = open(port, abi::IOC_OPEN_MAILBOX, &request).unwrap();
        let rings = Mapping::new(
            &file,
            abi::MAP_RINGS,
            size_of::<Rings>(),
            READ_WRITE,
            libc::MAP_SHARED,
        );
        Self {
            rings: rings.unwrap(),
            file,
        }
    }

    pub fn buffers(&self, offset: u32, count: u32, access: i32) -> io::Result<Mapping> {
        Mapping::new(
            &self.file,
            offset,
            count as usize * abi::MESSAGE_MAX,
            access,
            libc::MAP_SHARED,
        )
    }

    pub fn word(&self, offset: usize) -> &AtomicU32 {
        &self.rings.words()[offset / 4]
    }

    pub fn submit(&self, send: Submission) {
        let at = self.word(SENDS_PRODUCED).load(SeqCst) as usize % RING_ENTRIES;
        let words: [u32; 2] = zerocopy::transmute!(send);
        for (n, word) in words.into_iter().enumerate() {
            self.word(offset_of!(Rings, sends) + at * 8 + n * 4)
                .store(word, SeqCst);
        }
        self.word(SENDS_PRODUCED).fetch_add(1, SeqCst);
    }

    pub fn completion(&self, number: usize) -> Completion {
        let at = offset_of!(Rings, completions) + number % RING_ENTRIES * 8;
        zerocopy::transmute!([at, at + 4].map(|at| self.word(at).load(SeqCst)))
    }

    pub fn kick(&self) -> io::Result<i32> {
        ioctl::<()>(&self.file, abi::IOC_KICK, std::ptr::null())
    }
}
