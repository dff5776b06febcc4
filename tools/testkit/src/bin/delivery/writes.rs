// SPDX-License-Identifier: GPL-2.0

//! A write that succeeds has arrived, every byte.

use libc::EIO;
use testkit::transfer::Method;
use testkit::{errno, pattern, stat};

use crate::card::{NODE1, crc32};
use crate::rig::Rig;
use crate::{after, ms, us};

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

/// Each write gets its own result, though others join the engine's chain before its ERROR comes.
pub fn queued_behind_a_failure() {
    let rig = Rig::new();
    for (refused, method) in (0..3).zip(ACKNOWLEDGED.into_iter().rev()) {
        NODE1.fill(0, 0x8000, 0);
        let block = |index: u32| (u64::from(index) * 0x1000, pattern(index + 1, 256));
        let start = |index| {
            if index == refused {
                std::thread::sleep(ms(1));
                NODE1.delay_once(rig.timeout * 4 / 5);
                NODE1.run("answer", "error 100 count=1");
            }
            let (address, data) = block(index);
            rig.port.start_write((1, address), data, method)
        };
        let writes: Vec<_> = (0..8).map(start).collect();
        for (index, write) in (0..).zip(writes) {
            let (result, (address, data)) = (errno(write.wait()), block(index));
            let outcome = (result, NODE1.holds(address, &data));
            let expected = if index == refused {
                (EIO, false)
            } else {
                (0, true)
            };
            assert_eq!(outcome, expected, "write {index}, with {refused} refused");
        }
    }
}
