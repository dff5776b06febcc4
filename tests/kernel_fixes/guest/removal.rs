// SPDX-License-Identifier: GPL-2.0

//! Takes the port away. Unbinding keeps its id, where reloading the driver would use one up.

use std::process::Command;

use testkit::sh;
use testkit::system::DRIVER;

/// Runs `work`, which must close the port's files, beside a removal. Then brings the port back.
pub fn during_removal(work: impl FnOnce()) {
    let controller = sh(&format!("cd {DRIVER}; echo *.rapidio"));
    let tell = |verb| format!("echo {} >{DRIVER}/{verb}", controller.trim());
    // A thread would keep the files open after a panic, and so wait for itself.
    let mut shell = Command::new("sh");
    let mut removal = shell.args(["-c", &tell("unbind")]).spawn().unwrap();
    work();
    assert!(removal.wait().unwrap().success());
    sh(&tell("bind"));
}
