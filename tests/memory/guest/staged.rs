// SPDX-License-Identifier: GPL-2.0

//! Long transfers of scattered pages, which a second DMA channel copies. All need `--icount`.

use std::thread::sleep;
use std::time::{Duration, Instant};

use libc::EIO;
use testkit::transfer::{Method, Pending, scattered};
use testkit::{Mport, errno, pattern, simctl, stat};

use crate::common::{KIB, MIB, PAGE};
use crate::node;

const LENGTH: usize = 3 * MIB;
/// The transfer is not aligned, and crosses the 4 MiB that a channel's window covers.
const ADDRESS: u64 = 2 * MIB as u64 + 4;

fn blank() -> Vec<u8> {
    scattered(&vec![0; LENGTH])
}

fn start_read(port: &Mport, id: u16, buffer: Vec<u8>) -> Pending<'_> {
    port.start((id, ADDRESS), buffer, 0..LENGTH, None)
}

/// Writes to node 1, and returns whether the host's memory was written meanwhile.
fn write_in_order(port: &Mport, seed: u32) -> bool {
    let data = pattern(seed, LENGTH);
    let count = || {
        (
            stat("node1", "bytes_written"),
            stat("host", "memory_writes"),
        )
    };
    let (before, host_before) = count();
    let write = port.start_write((1, ADDRESS), scattered(&data), Method::Default);
    for _ in 0..8 {
        sleep(Duration::from_micros(250));
        // With no gap, what has been written ends there.
        let end = (count().0 - before) as usize;
        let last = node::load((1, ADDRESS + end as u64 - 4), 4);
        assert_eq!(last, node::hex(&data[end - 4..end]));
    }
    write.wait().unwrap();
    assert!(node::holds((1, ADDRESS), LENGTH, seed));
    count().1 - host_before > (MIB / PAGE) as u64
}

pub fn exact_and_in_order() {
    let port = Mport::open();
    assert!(write_in_order(&port, 1));
    assert!(start_read(&port, 1, blank()).wait().unwrap() == pattern(1, LENGTH));
}

/// Needs `dma_staging=0`.
pub fn turned_off() {
    assert!(!write_in_order(&Mport::open(), 2));
}

/// Another user takes the second channel while a read is in a buffer.
pub fn second_channel_is_taken() {
    let (port, other) = (Mport::open(), Mport::open());
    for (seed, micros) in [(3, 100), (4, 600)] {
        node::fill((1, ADDRESS), LENGTH, seed);
        let (first, second) = (blank(), pattern(seed + 10, MIB));
        let read = start_read(&port, 1, first);
        sleep(Duration::from_micros(micros));
        let write = other.start_write((2, 0), second, Method::Default);
        assert!(read.wait().unwrap() == pattern(seed, LENGTH));
        write.wait().unwrap();
        assert!(node::holds((2, 0), MIB, seed + 10));
    }
}

/// One bad packet fails its transfer alone, and no earlier transfer shows through a buffer.
pub fn errors() {
    let port = Mport::open();
    for (seed, micros) in [(5, 200), (6, 500), (7, 900), (8, 1200)] {
        node::fill((1, ADDRESS), LENGTH, seed);
        let method = (seed % 2 == 0).then_some(Method::Default);
        let bad = port.start((1, ADDRESS), blank(), 0..LENGTH, method);
        simctl(&format!("after {micros}000 answer node1 error 100 count=1"));
        let good = port.start_write((1, 0), pattern(seed, 64 * KIB), Method::Default);
        assert_eq!(errno(bad.wait()), EIO, "after {micros} us");
        good.wait().unwrap();
        assert!(node::holds((1, 0), 64 * KIB, seed));
    }
}

/// Whichever channel it meets, success means the right data.
pub fn local_memory_errors() {
    let port = Mport::open();
    for (seed, micros) in [(9, 50), (10, 150), (11, 550), (12, 650)] {
        let data = pattern(seed, LENGTH);
        let is_read = seed > 10;
        let transfer = if is_read {
            node::fill((1, ADDRESS), LENGTH, seed);
            start_read(&port, 1, blank())
        } else {
            port.start_write((1, ADDRESS), scattered(&data), Method::Default)
        };
        simctl(&format!("after {micros}000 memory-error host dma"));
        match transfer.wait() {
            Ok(found) => assert!(found == data && node::holds((1, ADDRESS), LENGTH, seed)),
            failure => assert_eq!(errno(failure), EIO),
        }
    }
    assert!(write_in_order(&port, 13));
}

pub fn slow_card_keeps_one_channel() {
    let (port, other) = (Mport::open(), Mport::open());
    let write = || other.write_memory((1, 0), &[1; 8], Method::Default);
    write().unwrap();
    simctl("delay node2 100");
    let read = start_read(&port, 2, blank());
    sleep(Duration::from_millis(2));
    let began = Instant::now();
    write().unwrap();
    assert!(began.elapsed() < Duration::from_micros(150));
    simctl("delay node2 0");
    read.wait().unwrap();
}
