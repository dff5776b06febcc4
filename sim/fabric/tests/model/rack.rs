// SPDX-License-Identifier: GPL-2.0

//! The commands for whole fabrics, and packets that circle.

use crate::Rig;

/// The host and nodes 1 and 2 on `a`, nodes 3 and 4 on `b`, and two links between the switches.
const FILE: &str = "version = 1
    device = [
        { name = 'host', model = 'mpc8548e' },
        { name = 'a', model = 'cps1848' },
        { name = 'b', model = 'cps1848' },
        { name = 'node1', model = 'endpoint' },
        { name = 'node2', model = 'endpoint' },
        { name = 'node3', model = 'endpoint' },
        { name = 'node4', model = 'endpoint' },
    ]
    link = [
        { ends = ['host', 'a:0'] },
        { ends = ['node1', 'a:1'] },
        { ends = ['node2', 'a:2'] },
        { ends = ['node3', 'b:3'] },
        { ends = ['node4', 'b:4'] },
        { ends = ['a:8', 'b:8'] },
        { ends = ['a:9', 'b:9'] },
    ]";

fn route(switch: &str, id: u32, port: u32) -> String {
    format!("poke {switch} {} {port}", 0xe0_0000 + 4 * id)
}

fn routed() -> Rig {
    let mut rig = Rig::new(FILE);
    for (id, (a, b)) in (0..).zip([(0, 8), (1, 8), (2, 8), (8, 3), (8, 4)]) {
        rig.run(&format!("{}; {}", route("a", id, a), route("b", id, b)));
        if id != 0 {
            rig.run(&format!("poke node{id} 0x60 {}", id << 16));
        }
    }
    rig
}

#[test]
fn ids_lists_the_endpoints() {
    let ids = routed().run("reset node2; ids");
    assert_eq!(ids, "node1 1\nnode2 255\nnode3 3\nnode4 4");
}

#[test]
fn reset_all_leaves_inner_links_clean_and_spares_hosts() {
    let mut rig = routed();
    // `b` would report its links going down, if it outlived its partners.
    rig.run("poke b 0x3ff0c 0xffffffff; poke b 0xf4ff04 0x08000000; read host 3 0 8; all-to-all");
    rig.run("reset-all except=node4; sleep 200000");
    assert_eq!(rig.run("ids"), "node1 255\nnode2 255\nnode3 255\nnode4 4");
    assert_eq!(rig.number("stats b", "port_writes_sent"), 0);
    assert_eq!(rig.number("stats b", "port_writes_dropped"), 0);
    assert_eq!(rig.number("stats host", "resets"), 0);
    assert_eq!(rig.number("port host", "outbound"), 1);
    for end in ["a:0", "a:8", "b:8", "node1", "b:3"] {
        let port = format!("port {end}");
        assert_eq!(rig.number(&port, "status"), 0x2, "{end}");
        assert_eq!(rig.number(&port, "inbound"), 0, "{end}");
        assert_eq!(rig.number(&port, "outbound"), 0, "{end}");
    }
    assert!(rig.0.execute("reset-all except=nobody").is_err());
    assert_eq!(rig.number("stats a", "resets"), 1);
}

#[test]
fn all_to_all_sends_a_packet_for_each_pair_and_leaves_no_mark() {
    let mut rig = routed();
    assert_eq!(rig.run("all-to-all"), "done=12\nfailed=0");
    assert_eq!(rig.number("stats node3", "packets_received"), 6);
    assert_eq!(rig.number("stats node3", "bytes_written"), 0);
    assert_eq!(rig.run("received node3"), "");
    assert_eq!(rig.run("all-to-all sample=2"), "done=8\nfailed=0");
    assert_eq!(rig.run("all-to-all sample=9"), "done=12\nfailed=0");
    assert_eq!(rig.run("all-to-all except=node1,node2"), "done=2\nfailed=0");
}

#[test]
fn all_to_all_names_each_kind_of_failure() {
    for (fault, failed, line) in [
        (&*route("b", 3, 4), 6, "node2 > node3: arrived at node4"),
        (&route("a", 3, 0xdf), 4, "node2 > node3: did not arrive"),
        (&route("a", 3, 0xdf), 4, "node3 > node1: arrived, but no"),
        (&route("b", 3, 9), 6, "node2 > node3: did not arrive"),
        ("answer node3 error 100", 3, "node2 > node3: was refused"),
        ("link node3 down", 6, "node3 > node4: the sender's link"),
        ("poke node3 0x60 0xff0000", 6, "node3 has no id"),
        (
            "poke node3 0x60 0x40000",
            10,
            "node3 shares id 4 with node4",
        ),
        ("after 1000 reset node3", 2, "did not arrive"),
    ] {
        let output = routed().run(&format!("{fault}; all-to-all"));
        let tally = format!("done={}\nfailed={failed}\n", 12 - failed);
        assert!(output.starts_with(&tally), "{fault}: {output}");
        assert!(output.contains(line), "{fault}: {output}");
    }
}

#[test]
fn a_response_that_strays_to_another_sender_does_not_count() {
    let mut rig = routed();
    // Only what comes from `b` has the ways to nodes 1 and 2 crossed.
    rig.run("poke a 0xe18004 2; poke a 0xe18008 1");
    assert_eq!(rig.number("all-to-all", "failed"), 8);
}

#[test]
fn the_seed_chooses_the_sample() {
    let mut rig = routed();
    let mut pairs = |seed| rig.run(&format!("reset-all; all-to-all sample=1 seed={seed}"));
    assert_eq!(pairs(1), pairs(1));
    assert_ne!(pairs(1), pairs(2));
}

#[test]
fn a_packet_that_circles_costs_little_and_arrives_once_the_routes_allow() {
    let mut rig = routed();
    rig.run(&format!(
        "{}; write host 3 0 8 kind=nwrite",
        route("b", 3, 9)
    ));
    let packets = rig.number("sleep 100000000; stats b", "packets_received");
    assert!((10..100).contains(&packets), "{packets} packets");
    assert_ne!(rig.number("stats a", "packets_circling"), 0);
    rig.run(&format!("{}; sleep 30000000", route("b", 3, 3)));
    assert_eq!(rig.number("stats node3", "bytes_written"), 8);
    assert_eq!(rig.run("violations"), "");
}

#[test]
fn in_a_large_fabric_a_port_that_stays_refused_resends_more_rarely() {
    for (links, resends) in [(2, 2000), (500, 200)] {
        let mut file = String::from("version = 1\n");
        for n in 0..links {
            file += &format!(
                "[[device]]\nname = 'a{n}'\nmodel = 'endpoint'\n\
                 [[device]]\nname = 'b{n}'\nmodel = 'endpoint'\n\
                 [[link]]\nends = ['a{n}', 'b{n}']\n"
            );
        }
        let mut rig = Rig::new(&file);
        let refuse = "retry b0 on; doorbell a0 1 1 timeout=20000000; stats a0";
        let before = rig.number(refuse, "link_retries");
        let later = rig.number("sleep 100000000; stats a0", "link_retries") - before;
        assert!(later.abs_diff(resends) < resends / 50, "{later} resends");
    }
}

#[test]
fn a_reset_ends_the_packets_that_circle() {
    let mut rig = routed();
    rig.run(&format!(
        "{}; write host 3 0 8 kind=nwrite",
        route("b", 3, 9)
    ));
    rig.run("sleep 1000000; reset-all; poke a 0x78 1; poke b 0x78 3; sleep 30000000");
    for node in ["node1", "node3"] {
        assert_eq!(rig.number(&format!("stats {node}"), "bytes_written"), 0);
    }
}
