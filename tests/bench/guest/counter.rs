// SPDX-License-Identifier: GPL-2.0

//! The emulator's instruction counter, as a program reads it: with one load.

use std::fs::{self, File};
use std::os::fd::AsRawFd;

use testkit::system::number;

/// `sim/qemu/device/meter.c` describes its registers.
const ADDRESS: i64 = 0xf000_1000;
const SAMPLE_PERIOD: &str = "/sys/module/rio_bench/parameters/sample_period";

pub struct Counter {
    registers: *mut u32,
    sample_period: u32,
}

impl Counter {
    pub fn open() -> Self {
        let memory = File::options()
            .read(true)
            .write(true)
            .open("/dev/mem")
            .unwrap();
        let (access, fd) = (libc::PROT_READ | libc::PROT_WRITE, memory.as_raw_fd());
        // SAFETY: The kernel picks the address, so the mapping replaces nothing.
        let page = unsafe {
            libc::mmap64(
                std::ptr::null_mut(),
                4096,
                access,
                libc::MAP_SHARED,
                fd,
                ADDRESS,
            )
        };
        assert_ne!(page, libc::MAP_FAILED);
        let period = fs::read_to_string(SAMPLE_PERIOD).unwrap();
        Self {
            registers: page.cast(),
            sample_period: number(period.trim()) as u32,
        }
    }

    /// Profiles `work`, and returns the instructions of the whole guest meanwhile.
    pub fn measure(&self, work: impl FnOnce()) -> u32 {
        let (count, period) = (self.registers, self.registers.wrapping_add(1));
        // SAFETY: Both registers are in the page, which stays mapped.
        unsafe {
            period.write_volatile(self.sample_period);
            let before = count.read_volatile();
            work();
            let after = count.read_volatile();
            period.write_volatile(0);
            after.wrapping_sub(before)
        }
    }
}
