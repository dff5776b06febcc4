// SPDX-License-Identifier: GPL-2.0

//! A write that succeeds has arrived, every byte.

use libc::EIO;
use testkit::transfer::Method;
use testkit::{errno, pattern, stat};

use crate::card::{NODE1, crc32};
use crate::rig::{Kind, Rig};
use crate::time::{after, ms, us};

const ACKNOWLEDGED: [Method; 3] = [Method::Default, Method::LastNwriteR, Method::AllNwriteR];

/// The link needs about a millisecond for this much.
const LONG: usize = 1 << 20;

/// The first and the last packets would arrive, but not some between them.
pub fn holes() {
    let mut rig = Rig::new();
    let data = pattern(1, LONG);
    let whole = crc32(&data);
    for method in ACKNOWLEDGED {
        for (fault, repair) in [
            ("mute node1 on", "mute node1 off"),
            ("answer node1 error 100 count=1", "answer node1 error 0"),
        ] {
            // The write after a time-out waits for a look at the switch, and would miss the fault.
            assert_eq!(rig.attempt(Kind::Write, NODE1), 0);
            NODE1.fill(0, LONG, 2);
            after(us(600), fault);
            after(us(650), repair);
            let result = errno(rig.port.write_memory((1, 0), &data, method));
            assert!(NODE1.holds(0, &data[..256]), "{fault} came too soon");
            let is_whole = NODE1.checksum(0, LONG) == whole;
            assert_eq!((result, is_whole), (EIO, false), "{method:?}, {fault}");
        }
    }
    rig.assert_works(NODE1);
}

/// A receiver that stops for a while loses nothing.
pub fn stalls() {
    let rig = Rig::new();
    let data = pattern(3, LONG);
    let whole = crc32(&data);
    for method in ACKNOWLEDGED {
        NODE1.fill(0, LONG, 4);
        after(us(600), "retry node1 on");
        after(us(600) + ms(5), "retry node1 off");
        let retries = stat("switch", "link_retries");
        let result = errno(rig.port.write_memory((1, 0), &data, method));
        assert_eq!((result, NODE1.checksum(0, LONG)), (0, whole), "{method:?}");
        assert!(stat("switch", "link_retries") > retries);
    }
}

/// Only a write that waits for no answer can succeed on a card that gives none.
pub fn posted_by_name() {
    let rig = Rig::new();
    NODE1.run("mute", "on");
    for length in [8, 4096] {
        let write = |method| errno(rig.port.write_memory((1, 0), &vec![1; length], method));
        assert_eq!(write(Method::Nwrite), 0);
        assert_eq!(ACKNOWLEDGED.map(write), [EIO; 3]);
    }
    NODE1.behave();
}

/// A window of 8 MiB ignores bit 22 of its target.
pub fn odd_four_mebibytes() {
    const BIT: u64 = 1 << 22;
    const LENGTH: usize = 0x3000;
    let rig = Rig::new();
    let addresses = [BIT, BIT - 0x1000, 2 * BIT - 0x1001, 3 * BIT + 0x12_3458];
    for (seed, address) in (10..).zip(addresses) {
        let data = pattern(seed, LENGTH);
        let at = (1, address);
        rig.port.write_memory(at, &data, Method::Default).unwrap();
        assert!(NODE1.holds(address, &data), "a write at {address:#x}");
        NODE1.fill(address, LENGTH, !seed);
        let read = rig.port.start_read(at, LENGTH).wait().unwrap();
        assert!(read == pattern(!seed, LENGTH), "a read at {address:#x}");
    }
}

/// Each write gets its own result, though others have joined the engine's chain by the time that
/// its last packet is refused.
pub fn queued_behind_a_failure() {
    const END: u64 = 1 << 20;
    const LENGTH: usize = 0x4000;
    let rig = Rig::new();
    NODE1.run("set", &format!("memory {END}"));
    NODE1.delay(rig.timeout / 50);
    let block = |index: u32| match index % 4 {
        1 => (END + 256 - LENGTH as u64, None),
        _ => (
            u64::from(index) * LENGTH as u64,
            Some(pattern(index, LENGTH)),
        ),
    };
    let start = |(address, data): &(u64, Option<Vec<u8>>)| {
        let data = data.clone().unwrap_or_else(|| vec![1; LENGTH]);
        rig.port
            .start_write((1, *address), data, Method::AllNwriteR)
    };
    let blocks: Vec<_> = (0..16).map(block).collect();
    let writes: Vec<_> = blocks.iter().map(start).collect();
    for (write, (address, data)) in writes.into_iter().zip(blocks) {
        let expected = if data.is_some() { 0 } else { EIO };
        assert_eq!(errno(write.wait()), expected, "the write at {address:#x}");
        assert!(data.is_none_or(|data| NODE1.holds(address, &data)));
    }
    NODE1.behave();
    NODE1.run("set", "memory 0x1000000");
}
