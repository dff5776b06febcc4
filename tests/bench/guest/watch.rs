// SPDX-License-Identifier: GPL-2.0

//! What `srioctl watch --heal` takes from other programs while nothing happens.

use std::hint::black_box;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use testkit::sh;
use testkit::system::{DEVICES, list};

use crate::meter::figure;

/// Loops in a second.
fn spin(duration: Duration) -> f64 {
    let (start, mut loops) = (Instant::now(), 0u32);
    while start.elapsed() < duration {
        (0..10_000).for_each(|turn| _ = black_box(turn));
        loops += 1;
    }
    f64::from(loops) / start.elapsed().as_secs_f64()
}

pub fn watch_idle() {
    sh("srioctl up >/dev/null 2>&1");
    let devices = list(DEVICES);
    let switches = devices
        .iter()
        .filter(|path| path.join("hopcount").exists())
        .count();
    let alone = spin(Duration::from_millis(200));

    let mut watch = Command::new("srioctl");
    let watch = watch.args(["watch", "--heal"]).stdout(Stdio::piped());
    let mut watch = watch.spawn().expect("srioctl");
    let mut lines = BufReader::new(watch.stdout.take().expect("a pipe")).lines();
    let first = lines.next().expect("a line").expect("text");
    assert!(first.contains("started"), "{first}");
    // Long enough to take in its rarest chore, which is to read every device's settings again.
    let beside = spin(Duration::from_secs_f32(5.5 * (switches as f32).sqrt()));
    watch.kill().expect("kill");
    watch.wait().expect("wait");
    assert!(lines.next().is_none(), "the rack was not idle");
    let row = format!("watch-idle-{}", devices.len() + 1);
    figure(&row, 100.0 * (1.0 - beside / alone));
}
