// SPDX-License-Identifier: GPL-2.0

//! Multicast on each family of switches, judged by what is in the nodes' memories.

use crate::Rig;

const PART_11: [&str; 3] = ["standard-switch", "cps1848", "nrs1800"];
const MODELS: [&str; 4] = ["standard-switch", "cps1848", "nrs1800", "rxs2448"];
const GROUP: u32 = 0x80;

/// The host on port 0, and nodes 1 to 4 on the ports and with the ids of their numbers.
fn rig(model: &str, id_bits: u8) -> Rig {
    let mut file = format!(
        "version = 1\nid_bits = {id_bits}\n\
         [[device]]\nname = 'host'\nmodel = 'mpc8548e'\n\
         [[device]]\nname = 'switch'\nmodel = '{model}'\n\
         [[link]]\nends = ['host', 'switch:0']\n"
    );
    for n in 1..=4 {
        file += &format!(
            "[[device]]\nname = 'node{n}'\nmodel = 'endpoint'\noptions = {{ id = {n} }}\n\
             [[link]]\nends = ['node{n}', 'switch:{n}']\n"
        );
    }
    let mut rig = Rig::new(&file);
    for n in 0..=4 {
        rig.run(&format!("poke switch 0x70 {n}; poke switch 0x74 {n}"));
    }
    rig
}

/// [`GROUP`] leads to ports 1 to 3, by mask 5.
fn grouped(model: &str) -> Rig {
    let mut rig = rig(model, 8);
    rig.run(match model {
        "rxs2448" => "poke switch 0x32028 0xe; poke switch 0x31200 0x105",
        _ => {
            "poke switch 0x80 0x50110; poke switch 0x80 0x50210; poke switch 0x80 0x50310; \
             poke switch 0x84 0x800005; poke switch 0x88 0x60"
        }
    });
    rig
}

/// The numbers of the nodes whose memory an NWRITE to `id` reaches.
fn reached(rig: &mut Rig, from: &str, id: u32) -> String {
    reached_by(rig, from, id, "nwrite")
}

fn reached_by(rig: &mut Rig, from: &str, id: u32, kind: &str) -> String {
    let seed = rig.0.now() + 1;
    let crc = rig.run(&format!(
        "fill host 4096 512 seed={seed}; checksum host 4096 512"
    ));
    let sums = rig.run(&format!(
        "write {from} {id} 0 512 seed={seed} kind={kind} timeout=100000; checksums 0 512"
    ));
    sums.lines()
        .filter_map(|line| line.strip_suffix(&crc)?.trim().strip_prefix("node"))
        .collect()
}

#[test]
fn a_write_reaches_each_port_of_the_mask_once_but_not_its_own() {
    for model in MODELS {
        let mut rig = grouped(model);
        assert_eq!(rig.value("peek switch 0x10") & 0x400, 0x400);
        assert_eq!(reached(&mut rig, "host", GROUP), "123", "{model}");
        assert_eq!(rig.number("stats node2", "bytes_written"), 512);
        assert_eq!(reached_by(&mut rig, "node2", GROUP, "swrite"), "13");
        assert_eq!(reached(&mut rig, "host", 4), "4");
        assert_eq!(rig.run("violations"), "");
        rig.run("reset-all; sleep 200000");
        match model {
            "rxs2448" => assert_eq!(rig.value("peek switch 0x80028"), 0),
            _ => assert_eq!(
                rig.value("poke switch 0x80 0x50100; peek switch 0x80") & 1,
                0
            ),
        }
    }
}

#[test]
fn what_needs_or_is_a_response_is_not_multicast() {
    for model in MODELS {
        let mut rig = grouped(model);
        for command in [
            "write host 0x80 0 8",
            "read host 0x80 0 8",
            "doorbell host 0x80 1",
            "message host 0x80 0 8",
            "maint-read host 0x80 1 0",
            "unsolicited host 0x80",
        ] {
            rig.run(&format!("{command} timeout=100000"));
        }
        assert_eq!(rig.number("stats node1", "packets_received"), 0, "{model}");
        assert_eq!(rig.number("stats switch", "packets_unroutable"), 6);
    }
    let mut rig = grouped("standard-switch");
    rig.run("poke switch 0x70 0x80; poke switch 0x74 4");
    assert_eq!(reached_by(&mut rig, "host", GROUP, "nwrite_r"), "4");
    assert_eq!(reached(&mut rig, "host", GROUP), "123");
}

#[test]
fn mask_commands_add_delete_and_verify() {
    for model in PART_11 {
        let mut rig = grouped(model);
        for (command, ports, has_2) in [
            (0x220, "13", 0),
            (0x410, "134", 0),
            (0xff50, "1234", 1),
            (0xff40, "", 0),
        ] {
            rig.run(&format!("poke switch 0x80 {}", 0x5_0000 | command));
            assert_eq!(reached(&mut rig, "host", GROUP), ports, "{model}");
            let verified = rig.value("poke switch 0x80 0x50200; peek switch 0x80");
            assert_eq!(verified, 0x5_0200 | has_2);
        }
        assert_eq!(rig.number("stats switch", "packets_unroutable"), 0);
        assert_eq!(rig.run("violations"), "");
    }
}

#[test]
fn an_association_is_verified_replaced_and_deleted() {
    for model in PART_11 {
        let mut rig = grouped(model);
        assert_eq!(rig.value("poke switch 0x88 0; peek switch 0x88"), 1);
        assert_eq!(rig.value("poke switch 0x84 0x800006; peek switch 0x88"), 0);
        rig.run("poke switch 0x88 0x40");
        assert_eq!(reached(&mut rig, "host", GROUP), "123", "another mask's");
        rig.run("poke switch 0x80 0x60410; poke switch 0x88 0x60");
        assert_eq!(reached(&mut rig, "host", GROUP), "4");
        rig.run("poke switch 0x88 0x40");
        assert_eq!(reached(&mut rig, "host", GROUP), "");
    }
}

#[test]
fn commands_that_the_switch_lacks_are_violations() {
    for (model, information) in [("standard-switch", 0xf_0010), ("cps1848", 0xff_0028)] {
        let mut rig = grouped(model);
        assert_eq!(rig.value("peek switch 0x30"), 0);
        assert_eq!(rig.value("peek switch 0x38"), information);
        let masks = information & 0xffff;
        for (count, write) in (1..).zip([
            &*format!("0x80 {}", masks << 16 | 0x10),
            "0x80 0x51210",
            "0x80 0x50130",
            "0x88 0x20",
            "0x88 0x10040",
            "0x88 0x140",
            &format!("0x84 {}; poke switch 0x88 0x60", GROUP << 16 | masks),
        ]) {
            let poke = format!("poke switch {write}; stats switch");
            assert_eq!(rig.number(&poke, "violations"), count, "{model}: {write}");
        }
        assert_eq!(reached(&mut rig, "host", GROUP), "123");
    }
}

#[test]
fn the_standard_switch_keeps_id_sizes_apart_and_limits_its_groups() {
    let mut rig = rig("standard-switch", 16);
    rig.run("poke switch 0x80 0x110; poke switch 0x84 0x800000; poke switch 0x88 0x60");
    assert_eq!(reached(&mut rig, "host", GROUP), "");
    for id in 0x1280..0x1290 {
        rig.run(&format!(
            "poke switch 0x84 {id:#x}0000; poke switch 0x88 0xe0"
        ));
    }
    let reached = [0x128e, 0x128f, GROUP].map(|id| reached(&mut rig, "host", id));
    assert_eq!(reached, ["1", "", ""]);
    assert_eq!(rig.number("stats switch", "violations"), 1);

    rig.run("set switch multicast_masks 0; reset switch; poke switch 0x84 0");
    assert_eq!(rig.value("peek switch 0x10") & 0x400, 0);
    assert_eq!(rig.value("peek switch 0x38"), 0);
    assert_eq!(rig.number("stats switch", "violations"), 2);
}

#[test]
fn on_a_cps_both_ways_reach_the_same_entries_and_masks() {
    let mut rig = grouped("cps1848");
    assert_eq!(rig.value("peek switch 0xe00200"), 0x45);
    assert_eq!(rig.value("peek switch 0xf38414"), 0xe);
    rig.run("poke switch 0xf3009c 0x12; poke switch 0xf3839c 0x4; poke switch 0xe00204 0x67");
    assert_eq!(reached(&mut rig, "host", 0x81), "14");
    assert_eq!(reached(&mut rig, "node3", 0x81), "2");
    rig.run("poke switch 0x10080 1; poke switch 0x80 0x270210");
    assert_eq!(reached(&mut rig, "host", 0x81), "124");
    assert_eq!(reached(&mut rig, "node4", 0x81), "1");
}

#[test]
fn on_a_cps_a_large_id_takes_its_whole_domain_unless_that_is_the_switchs_own() {
    let mut rig = rig("cps1848", 16);
    rig.run("poke switch 0xf30000 6; poke switch 0x84 0x12800000; poke switch 0x88 0xe0");
    rig.run("poke switch 0x84 0x800000; poke switch 0x88 0xe0");
    let reached = [0x1280, 0x1281, 0x80, 0x81].map(|id| reached(&mut rig, "host", id));
    assert_eq!(reached, ["12", "12", "12", ""]);
}

#[test]
fn an_rxs_sets_and_clears_masks_for_all_ports_or_one() {
    let mut rig = grouped("rxs2448");
    assert_eq!(rig.value("peek switch 0x5028"), 0x3_2000);
    assert_eq!(rig.value("peek switch 0x50c8"), 0x8_4000);
    rig.run("poke switch 0x3202c 0x2; poke switch 0x84028 0x3; poke switch 0x8402c 0x4");
    for (offset, mask) in [(0x3_2028, 0), (0x8_0028, 0xc), (0x8_402c, 0xb)] {
        assert_eq!(rig.value(&format!("peek switch {offset}")), mask);
    }
    assert_eq!(reached(&mut rig, "host", GROUP), "23");
    assert_eq!(reached(&mut rig, "node4", GROUP), "13");
    rig.run("poke switch 0x327f8 0x10; poke switch 0x78 0x1ff; poke switch 0x31204 0x301");
    assert_eq!(reached(&mut rig, "host", 0x81), "4");
    assert_eq!(rig.run("violations"), "");
    assert_eq!(
        rig.number("poke switch 0x80 0; stats switch", "violations"),
        1
    );
}

#[test]
fn a_stalled_member_holds_the_group_up_and_loses_nothing() {
    let mut rig = grouped("cps1848");
    rig.run("retry node2 on; after 500000 retry node2 off");
    rig.run("write host 0x80 0 65536 kind=nwrite seed=3; sleep 100000");
    assert!(rig.0.now() > 500_000);
    let crc = rig.run("fill host 0 65536 seed=3; checksum host 0 65536");
    assert_eq!(rig.run("checksums 0 65536").matches(&crc).count(), 3);
    assert_eq!(rig.number("stats node1", "bytes_written"), 65536);
    rig.run("poke switch 0x19c 0x600002");
    assert_eq!(reached(&mut rig, "host", GROUP), "13", "locked out");
}

#[test]
fn a_node_that_takes_only_its_own_id_must_be_told_its_groups() {
    let mut rig = grouped("cps1848");
    rig.run("set node1 other_ids ignore; set node2 other_ids error");
    assert_eq!(reached(&mut rig, "host", GROUP), "3");
    rig.run("set node1 group_ids 0x7f,0x80; set node2 group_ids 0x80");
    assert_eq!(reached(&mut rig, "host", GROUP), "123");
    rig.run("set node1 group_ids none");
    assert_eq!(reached(&mut rig, "host", GROUP), "23");
    let read = "poke switch 0xe00200 2; read host 0x80 0 8";
    assert_eq!(rig.number(read, "error"), 1);
}

#[test]
fn copies_that_breed_in_a_loop_stay_bounded() {
    let mut rig = Rig::new(
        "version = 1
        device = [
            { name = 'host', model = 'mpc8548e' },
            { name = 'a', model = 'cps1848' },
            { name = 'b', model = 'cps1848' },
        ]
        link = [
            { ends = ['host', 'a:0'] },
            { ends = ['a:1', 'b:1'] },
            { ends = ['a:2', 'b:2'] },
            { ends = ['a:3', 'b:3'] },
        ]",
    );
    for switch in ["a", "b"] {
        rig.run(&format!(
            "poke {switch} 0xf30000 0xe; poke {switch} 0xe00200 0x40"
        ));
    }
    rig.run("write host 0x80 0 8 kind=nwrite; sleep 100000000");
    let packets = rig.number("stats b", "packets_received");
    assert!((100..100_000).contains(&packets), "{packets} packets");
}
