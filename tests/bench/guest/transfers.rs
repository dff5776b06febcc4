// SPDX-License-Identifier: GPL-2.0

//! Transfers, through dmaengine and through `RIO_TRANSFER`.

use testkit::transfer::{Method, scattered};
use testkit::{Mport, scan, stat};

use crate::meter::{Cost, client, command, figure, settle, silences};

const LENGTH: usize = 16 << 20;
/// Of the samples of each short transfer.
const QUARTER: usize = 6;

/// Prints the rate in MB/s, and the instructions for each KiB.
fn report(name: &str, transfer: impl FnMut() -> Cost) {
    let cost = Cost::over_phases(3, transfer);
    let per_kib = cost.per((LENGTH >> 10) as u32);
    per_kib.report_instructions(&format!("{name}-cost"));
    figure(&format!("{name}-goodput"), LENGTH as f64 * 1e3 / cost.ns);
}

/// A posted write succeeds once it is sent, so the node's count must show that it arrived.
fn posted(write: impl FnOnce() -> Cost) -> Cost {
    let before = stat("node1", "nwrites_received");
    let cost = write();
    settle();
    let packets = stat("node1", "nwrites_received") - before;
    assert!(packets >= LENGTH as u64 / 256, "{packets} packets arrived");
    cost
}

/// Its time is that from issue to callback.
fn by_engine(line: &str) -> Cost {
    let cost = client(line);
    Cost {
        ns: cost.result as f64,
        ..cost
    }
}

pub fn long_transfers() {
    scan();
    report("dma", || by_engine(&format!("dma-write {LENGTH}")));
    report("dma-read", || by_engine(&format!("dma-read {LENGTH}")));
    report("dma-posted", || {
        posted(|| by_engine(&format!("dma-write {LENGTH} 1")))
    });

    // Otherwise the cost would depend on which pages happen to be free.
    let (port, data) = (Mport::open(), scattered(&vec![1; LENGTH]));
    let write = |data, method| Cost::of(|| port.write_memory((1, 0), data, method).unwrap());
    // The first transfer of a file takes a channel.
    write(&data[..1], Method::LastNwriteR);
    report("dma-ioctl-acknowledged", || {
        write(&data, Method::LastNwriteR)
    });
    report("dma-ioctl", || posted(|| write(&data, Method::Nwrite)));
}

/// The time from issue to callback of each size: the mean of the middle half of its samples, for a
/// timer may interrupt one.
pub fn short_transfers() {
    scan();
    let mut lines = String::new();
    for size in (4..=128).step_by(4) {
        for (kind, unacknowledged) in [("read", 0), ("write", 1)] {
            let line = format!("dma-{kind} {size} {unacknowledged}");
            let time = |()| command(&line).expect(&line).result;
            let mut times = Vec::from_iter(silences(4 * QUARTER as u32).map(time));
            times.sort_unstable();
            let middle: u64 = times[QUARTER..3 * QUARTER].iter().sum();
            lines += &format!("figure {kind}-{size} {}\n", middle / (2 * QUARTER as u64));
        }
    }
    print!("{lines}");
}
