// SPDX-License-Identifier: GPL-2.0

//! The switch with only the standard registers.

use crate::Rig;
use crate::files::mistake;

/// The host on port 5, and nodes with ids 1 and 2 on ports 1 and 15.
fn file(id_bits: u8, keys: &str) -> String {
    format!(
        "version = 1
        id_bits = {id_bits}
        device = [
            {{ name = 'host', model = 'mpc8548e' }},
            {{ name = 'switch', model = 'standard-switch'{keys} }},
            {{ name = 'node1', model = 'endpoint', options = {{ id = 1, echo = false }} }},
            {{ name = 'node2', model = 'endpoint', options = {{ id = 2, echo = false }} }},
        ]
        link = [
            {{ ends = ['host', 'switch:5'] }},
            {{ ends = ['node1', 'switch:1'] }},
            {{ ends = ['node2', 'switch:15'] }},
        ]"
    )
}

fn routed(id_bits: u8, keys: &str) -> Rig {
    let mut rig = Rig::new(&file(id_bits, keys));
    for (id, port) in [(0, 5), (1, 1), (2, 15)] {
        rig.run(&format!("poke switch 0x70 {id}; poke switch 0x74 {port}"));
    }
    rig
}

/// The node that a doorbell for `id` reaches.
fn reached(rig: &mut Rig, id: u16) -> Option<&'static str> {
    rig.run(&format!("doorbell host {id} 7 timeout=100000"));
    ["node1", "node2"]
        .into_iter()
        .find(|node| !rig.run(&format!("received {node}")).is_empty())
}

#[test]
fn it_shows_its_identity_blocks_and_reset_values() {
    for (id_bits, large, limit) in [(8, 0, 0xff), (16, 0x10, 0xffff)] {
        let mut rig = Rig::new(&file(id_bits, ""));
        for (offset, value) in [
            (0x0, 0x5151_fffe),
            (0xc, 0x100),
            (0x10, 0x1000_0509 | large),
            (0x14, 0x1005),
            (0x34, limit),
            (0x60, 0),
            (0x68, 0xffff),
            (0x74, 0xff),
            (0x78, 0xff),
            (0x100, 0x0600_0009),
            (0x338, 0x2),
            (0x600, 0x7),
            (0xf2_000c, 0),
        ] {
            let read = format!("maint-read host 0xff 0 {offset}");
            assert_eq!(rig.number(&read, "value"), value, "at {offset:#x}");
        }
        assert_eq!(reached(&mut rig, 1), None);
        assert_eq!(rig.run("violations"), "");
    }
}

#[test]
fn it_has_up_to_32_ports() {
    let mut rig = Rig::new(&file(8, ", ports = 32"));
    assert_eq!(rig.value("peek switch 0x14"), 0x2000);
    assert_eq!(rig.value("peek switch 0x538"), 0x1);
    assert_eq!(rig.value("peek switch 0xe2c"), 0xffff_0000);
    assert!(mistake(file(8, ", ports = 33")).contains("from 1 to 32"));
}

#[test]
fn the_table_is_flat_and_unmapped_ids_follow_the_default_port() {
    let mut rig = routed(16, "");
    rig.run("poke switch 0x70 0x301; poke switch 0x74 15");
    let ids = [1, 0x301, 0x401];
    let before = ids.map(|id| reached(&mut rig, id));
    assert_eq!(before, [Some("node1"), Some("node2"), None]);
    rig.run("poke switch 0x78 1; poke switch 0x74 0xff");
    assert_eq!(ids.map(|id| reached(&mut rig, id)), [Some("node1"); 3]);
    rig.run("reset switch; poke switch 0x70 1");
    assert_eq!(rig.value("peek switch 0x74"), 0xff);
    assert_eq!(rig.value("peek switch 0x78"), 0xff);
}

#[test]
fn ids_above_the_limit_have_only_the_default_port() {
    let mut rig = routed(8, ", options = { id_limit = 15 }");
    assert_eq!(rig.value("peek switch 0x34"), 15);
    rig.run("poke switch 0x78 15; poke switch 0x70 15; poke switch 0x74 1");
    assert_eq!(rig.run("violations"), "");
    rig.run("poke switch 0x70 16; poke switch 0x74 1; peek switch 0x74");
    assert_eq!(rig.run("violations").matches("above the limit").count(), 2);
    let reached = [15, 16].map(|id| reached(&mut rig, id));
    assert_eq!(reached, [Some("node1"), Some("node2")]);
}

#[test]
fn only_standard_registers_and_values_may_be_written() {
    let mut rig = routed(8, "");
    for offset in [
        0x68, 0x6c, 0x120, 0x13c, 0x140, 0x148, 0x158, 0x15c, 0x608, 0x60c, 0x628, 0x62c, 0x640,
        0x658, 0xa2c,
    ] {
        rig.run(&format!("poke switch {offset} 0"));
    }
    assert_eq!(rig.run("violations"), "");
    let wrong = "0 0, 0x60 1, 0x124 0, 0x144 0, 0x154 0, 0x340 0, 0x65c 0, 0xa40 0, 0x1028 0, \
                 0x10070 0, 0xe00000 0, 0x70 0x80000000, 0x74 16, 0x74 0x101, 0x78 0xdf";
    for (count, write) in (1..).zip(wrong.split(',')) {
        let poke = format!("poke switch {write}; stats switch");
        assert_eq!(rig.number(&poke, "violations"), count, "{write}");
    }
    assert_eq!(reached(&mut rig, 2), Some("node2"));
}

#[test]
fn it_reports_thresholds_logical_errors_and_expiry() {
    for (cause, words) in [
        (
            "poke switch 0x684 1; poke switch 0x6ac 0x00010000; poke switch 0x680 1",
            "000000010000000100000000",
        ),
        (
            "poke switch 0x60c 0x400000; poke switch 0x608 0x400000",
            "000000000000000000400000",
        ),
        (
            "poke switch 0x62c 0x10000; link node2 down; port-write host 2 1",
            "000000000000000f00000000",
        ),
    ] {
        let log = routed(8, "").run(&format!(
            "poke switch 0x6c 9; {cause}; sleep 100000; received host"
        ));
        assert_eq!(log, format!("port-write source=0 data=00000009{words}"));
    }
}
