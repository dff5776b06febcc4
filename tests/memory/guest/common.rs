// SPDX-License-Identifier: GPL-2.0

//! Sizes, and an unbind under an open file.

use std::fs;

use testkit::system::{DRIVER, port_file};
use testkit::{Mport, sh, wait_for};

pub const KIB: usize = 1 << 10;
pub const MIB: usize = 1 << 20;

/// The first RapidIO address that neither controller can send.
pub const ADDRESS_LIMIT: u64 = 1 << 34;

/// Unbinds the driver, runs `meanwhile` once that waits for `port` to close, and binds it again.
pub fn unbind_under(port: Mport, meanwhile: impl FnOnce(Mport)) {
    let device = fs::canonicalize(port_file("device")).unwrap();
    let name = device.file_name().unwrap().to_str().unwrap();
    sh("dmesg -c");
    std::thread::scope(|scope| {
        scope.spawn(|| fs::write(format!("{DRIVER}/unbind"), name).unwrap());
        wait_for("the unbind", || {
            testkit::system::logged(&["waiting for", "rio_mport"])
        });
        meanwhile(port);
    });
    fs::write(format!("{DRIVER}/bind"), name).unwrap();
    testkit::scan();
}
