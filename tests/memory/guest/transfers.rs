// SPDX-License-Identifier: GPL-2.0

//! Transfers that succeed.

use std::fs::File;
use std::os::unix::fs::FileExt;

use libc::{EIO, ENODEV};
use testkit::mport::{ENDPOINT, register};
use testkit::system::{pinned_pages, statistic};
use testkit::transfer::Method;
use testkit::{Mport, errno, pattern, simctl, stat, wait_for};

use crate::common::{KIB, MIB};
use crate::node;

const METHODS: [Method; 4] = [
    Method::Nwrite,
    Method::LastNwriteR,
    Method::AllNwriteR,
    Method::Default,
];

const GUARD: usize = 16;
const GUARD_BYTE: u8 = 0xa5;
const PAGE: usize = 4096;

/// Writes and reads back. The buffer starts `skew` bytes past the last double-word of a page.
fn round_trip(port: &Mport, address: u64, skew: usize, length: usize, method: Method) {
    let case = format!("{length} bytes at {address:#x}, skew {skew}, {method:?}");
    let seed = (address as u32 ^ (length as u32) << 8) + 0x0102_0304 * (skew as u32 + 1);
    let data = pattern(seed, length);
    let mut buffer = vec![GUARD_BYTE; length + 2 * PAGE + 2 * GUARD];
    let start = buffer.as_ptr().align_offset(PAGE) + PAGE - 8 + skew;
    let range = start..start + length;
    let (at, before) = ((1, address), (1, address - GUARD as u64));
    node::fill_with(before, length + 2 * GUARD, GUARD_BYTE);

    buffer.fill(!GUARD_BYTE);
    buffer[range.clone()].copy_from_slice(&data);
    let write = port.start(at, buffer, range.clone(), Some(method));
    let mut buffer = write.wait().expect(&case);

    // The read follows the write, so even an unacknowledged one has landed when it ends.
    buffer.fill(0);
    let buffer = port
        .start(at, buffer, range.clone(), None)
        .wait()
        .expect(&case);
    assert!(buffer[range.clone()] == data, "read: {case}");
    let mut outside = buffer[..range.start].iter().chain(&buffer[range.end..]);
    assert!(outside.all(|&byte| byte == 0), "local guards: {case}");

    assert!(node::holds(at, length, seed), "write: {case}");
    for guard in [before, (1, address + length as u64)] {
        let intact = node::hex(&[GUARD_BYTE; GUARD]);
        assert_eq!(node::load(guard, GUARD), intact, "remote guards: {case}");
    }
}

/// Every pair of alignments, across a page of ours and a 4 MiB boundary of theirs.
pub fn short() {
    let port = Mport::open();
    for (turn, length) in [1, 2, 3, 7, 8, 13, 300].into_iter().enumerate() {
        for (remote, local) in (0..8).flat_map(|remote| (0..8).map(move |local| (remote, local))) {
            let method = METHODS[(turn + remote + local) % METHODS.len()];
            round_trip(&port, (4 * MIB - 8 + remote) as u64, local, length, method);
        }
    }
}

fn at_each_alignment(base: usize, length: usize) {
    let port = Mport::open();
    for remote in 0..8 {
        let method = METHODS[(remote + length) % METHODS.len()];
        round_trip(
            &port,
            (base + remote) as u64,
            (3 * remote + length) % 8,
            length,
            method,
        );
    }
}

pub fn long() {
    for length in [
        63,
        64,
        65,
        255,
        256,
        257,
        4095,
        4096,
        4097,
        70_001,
        513 * KIB + 3,
    ] {
        at_each_alignment(4 * MIB - 64 * KIB, length);
    }
}

/// Needs nodes with more than 16 MiB.
pub fn longest() {
    at_each_alignment(PAGE, 16 * MIB);
}

pub fn methods() {
    const PACKETS: u64 = 64;
    let port = Mport::open();
    let data = pattern(1, PACKETS as usize * 256);
    let responses = |method| {
        let before = stat("node1", "packets_sent");
        port.write_memory((1, 0), &data, method).unwrap();
        port.read(1, ENDPOINT, register::IDENTITY).unwrap();
        stat("node1", "packets_sent") - before - 1
    };
    assert_eq!(responses(Method::Nwrite), 0);
    for method in [Method::AllNwriteR, Method::LastNwriteR, Method::Default] {
        assert!(responses(method) >= PACKETS, "{method:?}");
    }

    simctl("mute node1 on");
    for length in [4, data.len()] {
        for method in METHODS {
            let expected = if method == Method::Nwrite { 0 } else { EIO };
            let result = port.write_memory((1, 0), &data[..length], method);
            assert_eq!(errno(result), expected, "{method:?}");
        }
    }
    simctl("mute node1 off");
}

/// All three ways to wait, at once, from more files than there are channels.
pub fn modes() {
    const FILES: u32 = 20;
    const LENGTH: usize = 9001;
    let place = |file: u32, mode: u32| (1 + file as u16 % 2, u64::from(3 * file + mode) << 16 | 3);
    let data = |file, mode| pattern(100 * file + mode, LENGTH);
    let ports: Vec<_> = (0..FILES).map(|_| Mport::open()).collect();
    let done = statistic("transfers_done");

    std::thread::scope(|scope| {
        for (file, port) in (0..).zip(&ports) {
            scope.spawn(move || {
                let forgotten = data(file, 0);
                port.write_and_forget(place(file, 0), &forgotten, Method::Nwrite)
                    .unwrap();
                let write = port.start_write(place(file, 1), data(file, 1), Method::AllNwriteR);
                // A file's transfers keep their order.
                let reads = [0, 1].map(|mode| port.start_read(place(file, mode), LENGTH));
                for (mode, read) in (0..).zip(reads) {
                    assert!(read.wait().unwrap() == data(file, mode));
                }
                write.wait().unwrap();
            });
        }
    });
    for (file, port) in (0..).zip(&ports) {
        let mut found = vec![0; LENGTH];
        port.write_memory(place(file, 2), &data(file, 2), Method::Default)
            .unwrap();
        port.read_memory(place(file, 2), &mut found).unwrap();
        assert!(found == data(file, 2));
        assert!((0..3).all(|mode| node::holds(place(file, mode), LENGTH, 100 * file + mode)));
    }
    assert_eq!(statistic("transfers_done") - done, 6 * u64::from(FILES));
    wait_for("the last callback", || pinned_pages() == 0);
}

/// Needs `cpu_read_max=16 cpu_write_max=32`.
pub fn by_cpu() {
    // For a second after congestion the driver reads the switch's ports, by DMA too.
    std::thread::sleep(std::time::Duration::from_millis(1500));
    let port = Mport::open();
    let uses_cpu = |length, method| {
        let before = (statistic("transfers_by_cpu"), stat("host", "dma_bytes"));
        port.start((1, 0x1001), vec![1; length], 0..length, method)
            .wait()
            .unwrap();
        let by_cpu = statistic("transfers_by_cpu") > before.0;
        assert_eq!(stat("host", "dma_bytes") == before.1, by_cpu);
        by_cpu
    };
    assert!(uses_cpu(16, None) && !uses_cpu(17, None));
    assert!(uses_cpu(32, Some(Method::Nwrite)) && !uses_cpu(33, Some(Method::Nwrite)));
    assert!(!uses_cpu(4, Some(Method::LastNwriteR)));
    for length in 1..=33 {
        round_trip(
            &port,
            0xff0 + length as u64 % 5,
            length % 8,
            length,
            Method::Nwrite,
        );
    }
}

/// Needs `--icount`. A short transfer overtakes long ones, and those advance together.
pub fn fair_shares() {
    const LENGTH: usize = 8 * MIB;
    let data = vec![0x77; LENGTH];
    let places = [(1, 0), (1, LENGTH as u64), (2, 0), (2, LENGTH as u64)];
    let ports = places.map(|_| Mport::open());
    let reached = |(id, address), part| node::load((id, address + part as u64), 1) == "77";
    for place in places {
        node::fill_with(place, LENGTH, 0);
    }
    let done = statistic("transfers_done");

    for (port, place) in ports.iter().zip(places) {
        port.write_and_forget(place, &data, Method::Default)
            .unwrap();
    }
    Mport::open()
        .write_memory((3, 0), &data[..KIB], Method::Default)
        .unwrap();
    assert_eq!(statistic("transfers_done") - done, 1);

    wait_for("a long one", || statistic("transfers_done") - done > 1);
    assert!(places.into_iter().all(|place| reached(place, LENGTH / 4)));
    wait_for("the others", || statistic("transfers_done") - done == 5);
}

/// Needs 16-bit ids. Each half of the id decides between the nodes.
pub fn large_ids() {
    const ROUTE_ID: u32 = 0x70;
    const ROUTE_PORT: u32 = 0x74;
    let port = Mport::open();
    for (seed, id, node) in [(1, 0xfe01, 2), (2, 0x0202, 1), (3, 0x8001, 2), (4, 1, 1)] {
        port.write(0xffff, 0, ROUTE_ID, id.into()).unwrap();
        port.write(0xffff, 0, ROUTE_PORT, node.into()).unwrap();
        for length in [4, 10_000] {
            let data = pattern(seed, length);
            port.write_memory((id, 0x100), &data, Method::Default)
                .unwrap();
            assert!(node::holds((node, 0x100), length, seed), "{id:#x}");
            assert!(port.start_read((id, 0x100), length).wait().unwrap() == data);
        }
    }
}

fn physical_address(byte: &u8) -> u64 {
    const FRAME_NUMBER: u64 = (1 << 55) - 1;
    let (page, mut entry) = (std::ptr::from_ref(byte) as usize / PAGE, [0; 8]);
    let map = File::open("/proc/self/pagemap").unwrap();
    map.read_exact_at(&mut entry, 8 * page as u64).unwrap();
    (u64::from_ne_bytes(entry) & FRAME_NUMBER) * PAGE as u64
}

/// Needs RAM above 4 GiB.
pub fn high_memory() {
    const LENGTH: usize = MIB;
    let mut buffer = pattern(1, LENGTH);

    let port = Mport::open();
    port.write_memory((1, 0), &buffer, Method::Default).unwrap();
    assert!(node::holds((1, 0), LENGTH, 1));
    node::fill((1, 0), LENGTH, 2);
    port.read_memory((1, 0), &mut buffer).unwrap();
    assert!(buffer == pattern(2, LENGTH));
    assert_eq!(physical_address(&buffer[LENGTH / 2]) >> 32, 1);
}

/// Needs a device tree that gives the driver no channel.
pub fn unavailable() {
    let port = Mport::open();
    assert_eq!(port.properties().unwrap().flags, 0);
    assert_eq!(errno(port.read_memory((1, 0), &mut [0; 4])), ENODEV);
}
