// SPDX-License-Identifier: GPL-2.0

//! What `srioctl watch --heal` takes of the CPU while nothing happens.

use std::io::{BufRead, BufReader};
use std::mem::MaybeUninit;
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::Duration;

use testkit::sh;
use testkit::system::{DEVICES, list};

use crate::meter::figure;

/// In the kernel too, where it polls for the answers to its requests.
fn cpu_seconds(process: &Child) -> f64 {
    let (mut clock, mut time) = (0, MaybeUninit::uninit());
    // SAFETY: Each call writes only its last argument, and the second has then filled it.
    let time = unsafe {
        assert_eq!(
            libc::clock_getcpuclockid(process.id() as _, &raw mut clock),
            0
        );
        assert_eq!(libc::clock_gettime(clock, time.as_mut_ptr()), 0);
        time.assume_init()
    };
    time.tv_sec as f64 + time.tv_nsec as f64 / 1e9
}

pub fn watch_idle() {
    sh("srioctl up >/dev/null 2>&1");
    let devices = list(DEVICES);
    let switches = devices
        .iter()
        .filter(|path| path.join("hopcount").exists())
        .count();

    let mut watch = Command::new("srioctl");
    let watch = watch.args(["watch", "--heal"]).stdout(Stdio::piped());
    let mut watch = watch.spawn().expect("srioctl");
    let mut lines = BufReader::new(watch.stdout.take().expect("a pipe")).lines();
    let first = lines.next().expect("a line").expect("text");
    assert!(first.contains("started"), "{first}");
    // Long enough to take in its rarest chore, which is to read every device's settings again.
    let seconds = 5.5 * (switches as f64).powf(0.75);
    let before = cpu_seconds(&watch);
    thread::sleep(Duration::from_secs_f64(seconds));
    let taken = cpu_seconds(&watch) - before;
    watch.kill().expect("kill");
    watch.wait().expect("wait");
    assert!(lines.next().is_none(), "the rack was not idle");
    let row = format!("watch-idle-{}", devices.len() + 1);
    figure(&row, 100.0 * taken / seconds);
}
