// SPDX-License-Identifier: GPL-2.0

//! The port of `testkit/module/stub.c`. Each load uses up one of the core's eight port ids.

use std::fs;
use std::path::PathBuf;
use std::thread;

use testkit::system::{DEVICES, attribute, port_ids, try_scan};
use testkit::{sh, wait_for};

const STALL_AT: &str = "/sys/kernel/debug/rio_stub/stall_at";

pub struct Stub {
    pub id: u8,
}

impl Stub {
    pub fn load(parameters: &str) -> Self {
        sh(&format!("modprobe rio_stub {parameters}"));
        Self {
            id: *port_ids().last().unwrap(),
        }
    }

    /// Returns the folder of the switch.
    pub fn scan(&self) -> PathBuf {
        try_scan(self.id).unwrap();
        format!("{DEVICES}/{:02x}:s:1ffff", self.id).into()
    }

    pub fn port_write(&self) {
        fs::write("/sys/kernel/debug/rio_stub/port_write", "1").unwrap();
    }

    /// Runs `second` while `first` is held up in a read of the switch's register at `offset`.
    pub fn interleave(&self, offset: u32, first: impl FnOnce() + Send, second: impl FnOnce()) {
        fs::write(STALL_AT, offset.to_string()).unwrap();
        thread::scope(|scope| {
            scope.spawn(first);
            wait_for("the stall", || attribute(STALL_AT) == "0");
            second();
        });
    }

    pub fn unload(&self) {
        sh("rmmod rio_stub");
    }
}
