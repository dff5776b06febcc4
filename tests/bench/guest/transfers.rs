// SPDX-License-Identifier: GPL-2.0

//! Transfers, through dmaengine and through `RIO_TRANSFER`.

use testkit::transfer::Method;
use testkit::{Mport, scan};

use crate::meter::{Cost, client, figure};

const LENGTH: usize = 16 << 20;

/// Prints the rate in MB/s, and the instructions for each KiB.
fn report(name: &str, cost: Cost, ns: f64) {
    let per_kib = cost.per((LENGTH >> 10) as u32);
    per_kib.report_instructions(&format!("{name}-cost"));
    figure(&format!("{name}-goodput"), LENGTH as f64 * 1e3 / ns);
}

pub fn long_transfers() {
    scan();
    for (name, command) in [("dma", "dma-write"), ("dma-read", "dma-read")] {
        let cost = client(&format!("{command} {LENGTH}"));
        report(name, cost, cost.result as f64);
    }

    let (port, data) = (Mport::open(), vec![1; LENGTH]);
    let write = |data| {
        port.write_memory((1, 0), data, Method::LastNwriteR)
            .unwrap()
    };
    // The first transfer of a file takes a channel.
    write(&data[..1]);
    let cost = Cost::of(|| write(&data));
    report("dma-ioctl", cost, cost.ns);
}

/// The time from issue to callback of each size, at best of three, for a timer may interrupt one.
pub fn short_transfers() {
    scan();
    for size in (4..=256).step_by(4) {
        for (kind, unacknowledged) in [("read", 0), ("write", 1)] {
            let times =
                (0..3).map(|_| client(&format!("dma-{kind} {size} {unacknowledged}")).result);
            figure(&format!("{kind}-{size}"), times.min().unwrap() as f64);
        }
    }
}
