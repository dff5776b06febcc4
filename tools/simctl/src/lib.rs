// SPDX-License-Identifier: GPL-2.0

//! Runs commands of the simulator from inside the guest.
//!
//! A command goes through a page of registers that belongs to the simulated board, so it works
//! whatever state the driver and the link are in.

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::OpenOptionsExt;
use std::time::Duration;
use std::{ptr, thread};

const PAGE_ADDRESS: libc::off64_t = 0xf000_0000;
const PAGE_SIZE: usize = 4096;

/// Reading this register lends out a slot, a register for one command, and gives its offset.
const CLAIM: usize = 0;
/// Written to a slot after the arguments. Read from it while the command has yet to finish.
const RUNNING: u32 = 0x100;
/// Read from a slot after the output, with the exit status in the low byte.
const FINISHED: u32 = 0x200;

const FIRST_PAUSE: Duration = Duration::from_millis(1);
const LONGEST_PAUSE: Duration = Duration::from_millis(16);

pub struct Channel(*mut u32);

// SAFETY: The page stays mapped, and the board lends each command a register of its own.
unsafe impl Sync for Channel {}
// SAFETY: As above.
unsafe impl Send for Channel {}

impl Channel {
    pub fn open() -> io::Result<Self> {
        let memory = File::options()
            .read(true)
            .write(true)
            .custom_flags(libc::O_SYNC)
            .open("/dev/mem")?;
        let access = libc::PROT_READ | libc::PROT_WRITE;
        let fd = memory.as_raw_fd();
        // SAFETY: The kernel picks the address, so the mapping replaces nothing.
        match unsafe {
            libc::mmap64(
                ptr::null_mut(),
                PAGE_SIZE,
                access,
                libc::MAP_SHARED,
                fd,
                PAGE_ADDRESS,
            )
        } {
            libc::MAP_FAILED => Err(io::Error::last_os_error()),
            page => Ok(Self(page.cast())),
        }
    }

    fn at(&self, offset: usize) -> *mut u32 {
        self.0.wrapping_add(offset % PAGE_SIZE / size_of::<u32>())
    }

    fn read(&self, offset: usize) -> u32 {
        // SAFETY: `at` gives an aligned address within the page, which is never unmapped.
        unsafe { self.at(offset).read_volatile() }
    }

    fn write(&self, offset: usize, value: u32) {
        // SAFETY: As in `read`.
        unsafe { self.at(offset).write_volatile(value) }
    }

    /// Returns the command's exit status and output.
    pub fn run(
        &self,
        arguments: impl IntoIterator<Item = impl AsRef<[u8]>>,
    ) -> io::Result<(u8, Vec<u8>)> {
        let slot = match self.read(CLAIM) {
            0 => return Err(io::Error::other("too many commands are running")),
            offset => offset as usize,
        };
        for argument in arguments {
            for &byte in argument.as_ref().iter().chain(&[0]) {
                self.write(slot, byte.into());
            }
        }
        self.write(slot, RUNNING);

        let mut output = Vec::new();
        let mut pause = FIRST_PAUSE;
        loop {
            match self.read(slot) {
                RUNNING => {
                    thread::sleep(pause);
                    pause = LONGEST_PAUSE.min(pause * 2);
                }
                word if word & FINISHED != 0 => return Ok((word as u8, output)),
                byte => output.push(byte as u8),
            }
        }
    }
}
