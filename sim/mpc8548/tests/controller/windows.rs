// SPDX-License-Identifier: GPL-2.0
//! Loads and stores through outbound windows, and a peer's through inbound ones.

use sim_fabric::{BusError, pattern};
use sim_mpc8548::map::region::APERTURE;

use crate::bench::{Bench, LTLEDCSR};

const ROWAR1: u64 = 0x1_0c30;

/// Window 1 leads from the start of the aperture to address 0 of the node.
pub fn with_window(options: &str, attributes: u32) -> Bench {
    let mut bench = Bench::new(options);
    bench.write(&[
        (0x1_0c20, 1 << 22),
        (0x1_0c28, 0x8_0000),
        (ROWAR1, attributes),
    ]);
    bench
}

#[test]
fn a_maintenance_load_takes_time_and_finds_its_bytes() {
    let mut bench = with_window("", 0x8007_7015);
    bench.store(APERTURE, 0x6c, 0x1122_3344);
    assert_eq!(bench.load(APERTURE, 0x6c, 4), Ok(0x1122_3344));
    assert_eq!(bench.load(APERTURE, 0x6e, 2), Ok(0x3344));
    assert_eq!(bench.load(APERTURE, 0x6d, 1), Ok(0x22));
    assert!(bench.fabric.now() > 0);
    bench.violated(&[]);
}

#[test]
fn a_failed_load_is_a_bus_error_with_its_cause() {
    for (fault, cause) in [
        ("mute node on", 0x0100_0000),
        ("answer node error 100", 0x8000_0000),
    ] {
        let mut bench = with_window("", 0x8004_4015);
        bench.run(fault);
        assert_eq!(bench.load(APERTURE, 0, 4), Err(BusError));
        assert_eq!(bench.read(LTLEDCSR), cause);
        bench.violated(&[]);
    }
}

#[test]
fn only_the_time_to_live_ends_a_load_that_cannot_leave() {
    let mut bench = with_window("", 0x8007_7015);
    bench.write(&[(0x1_0124, 100 << 8)]);
    bench.run("link host down");
    assert_eq!(bench.load(APERTURE, 0, 4), Err(BusError));
    assert_eq!(bench.read(0x1_0140) & 0x4, 0x4, "the port is draining");
    bench.violated(&[]);

    bench.write(&[(0x1_0124, 0), (0x1_0140, 0x8010)]);
    assert_eq!(bench.load(APERTURE, 0, 4), Err(BusError));
    bench.violated(&["for ever"]);
}

#[test]
fn an_agent_sends_nothing_until_master_enable_is_set() {
    let mut bench = with_window("agent = true", 0x8004_4015);
    bench.store(APERTURE, 0, 0x1234);
    bench.wait();
    assert_eq!(bench.count("stats host", "packets_sent"), 0);
    bench.write(&[(0x13c, 0x4000_0000)]);
    assert_eq!(bench.load(APERTURE, 0, 4), Ok(0x1234));
}

#[test]
fn atomics_return_the_old_value() {
    let mut bench = with_window("", 0x8004_4015);
    bench.store(APERTURE, 4, 0x0001_00ff);
    for (kind, old) in [
        (0xc, 0xff),
        (0xd, 0x100),
        (0xe, 0xff),
        (0xf, 0xffff),
        (0x4, 0),
    ] {
        bench.write(&[(ROWAR1, 0x8000_4015 | kind << 16)]);
        assert_eq!(bench.load(APERTURE, 6, 2), Ok(old));
    }
    assert_eq!(bench.load(APERTURE, 4, 4), Ok(0x0001_0000));
}

#[test]
fn each_segment_has_its_own_type_and_destination() {
    let mut bench = with_window("", 0x8047_7015);
    bench.write(&[(0x1_0c34, 0x0044_0001)]);
    bench.run("store node 0x68 0000abcd");
    assert_eq!(bench.load(APERTURE, 0x68, 4), Ok(0xffff));
    assert_eq!(bench.load(APERTURE, 0x20_0068, 4), Ok(0xabcd));
}

#[test]
fn a_target_must_be_aligned_to_the_whole_window() {
    for (attributes, target, offset, legal) in [
        (0x8004_4015, 0x40_0000, 0, true),
        (0x8004_4016, 0x40_0000, 0, false),
        (0x8044_4016, 0x40_0000, 0, false),
        (0x8044_4016, 0x80_0000, 0, true),
        (0x8004_4015, 0x1_0000, 0x1_0140, false),
        (0x8007_7015, 0x1_0000, 0x1_0140, true),
        (0x8007_7015, 0x1_0000, 0x140, false),
    ] {
        let mut bench = with_window("", attributes);
        bench.write(&[(0x1_0c20, 1 << 22 | target >> 12)]);
        assert!(bench.load(APERTURE, offset, 4).is_ok());
        bench.violated(if legal { &[] } else { &["is misaligned"] });
    }
}

#[test]
fn a_peer_reaches_what_is_mapped_and_no_further() {
    let mut bench = Bench::new("");
    bench.write(&[
        (0x1_0dc0, 0x20),
        (0x1_0dc8, 0x1000),
        (0x1_0dd0, 0x80f5_500b),
    ]);
    assert_eq!(
        bench.count("write node host 0x1000100 256 kind=nwrite_r", "done"),
        1
    );
    assert_eq!(
        bench.bytes(0x2_0100, 256),
        pattern(0, 0).take(256).collect::<Vec<_>>()
    );
    assert_eq!(bench.count("read node host 0x1000ff8 16", "error"), 1);
    assert_eq!(bench.read(LTLEDCSR), 0x80);
    assert_eq!(bench.count("read node host 0x200000 8", "error"), 1);
    bench.violated(&[]);

    let mut bench = Bench::new("default_window_reaches_memory = true");
    assert_eq!(bench.count("read node host 0x200000 8", "done"), 1);
}

#[test]
fn a_peer_reaches_the_registers_unless_they_are_blocked() {
    let mut bench = Bench::new("");
    bench.run("maint-write node host 0 0x6c 5");
    assert!(
        bench
            .run("read node host 0xc006c 4")
            .contains("data=00000005")
    );
    bench.write(&[(0x1_0004, 0x2000_0000)]);
    bench.run("write node host 0xc006c 4 seed=9 kind=nwrite_r");
    assert_eq!(bench.read(0x6c), 5);
}
