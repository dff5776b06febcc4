// SPDX-License-Identifier: GPL-2.0

//! Endpoints that take only their own id.

use crate::Rig;

/// Each kind of request, and whether it has a response.
const REQUESTS: [(&str, &str, bool); 11] = [
    ("read", "0 8", true),
    ("write", "0 8", true),
    ("write", "0 8 kind=nwrite", false),
    ("write", "0 8 kind=swrite", false),
    ("atomic", "inc 0", true),
    ("atomic", "swap 0 value=1", true),
    ("doorbell", "1", true),
    ("message", "0 512", true),
    ("port-write", "1", false),
    ("maint-read", "0 0", true),
    ("maint-write", "255 0x6c 1", true),
];

fn direct(id_bits: u8, options: &str) -> Rig {
    Rig::new(&format!(
        "version = 1
        id_bits = {id_bits}
        device = [
            {{ name = 'host', model = 'mpc8548e' }},
            {{ name = 'node', model = 'endpoint', options = {{ echo = false, {options} }} }},
        ]
        link = [{{ ends = ['host', 'node'] }}]"
    ))
}

/// The counters of all that the node has carried out.
fn work(rig: &mut Rig) -> String {
    let stats = rig.run("stats node");
    stats.split_once("packets_sent").unwrap().0.into()
}

/// The id size, an option for the id, the id that results, and ids that resemble it.
const CASES: [(u8, &str, u16, &[u16]); 5] = [
    (8, "", 0xff, &[0, 0xfe]),
    (8, ", id = 5", 5, &[0, 0xff]),
    (16, "", 0xffff, &[0xff, 0xff00]),
    (16, ", id = 5", 5, &[0x105, 0x500, 0xffff]),
    (16, ", id = 0x1234", 0x1234, &[0x34, 0x1200, 0xffff]),
];

#[test]
fn no_request_for_another_id_has_any_effect() {
    for (mode, outcome) in [("ignore", "timeout"), ("error", "error")] {
        for (id_bits, id, own, others) in CASES {
            for (verb, rest, answered) in REQUESTS {
                let mut rig = direct(id_bits, &format!("other_ids = '{mode}'{id}"));
                let send = |id| format!("{verb} host {id} {rest} timeout=100000");
                let idle = work(&mut rig);
                for &other in others {
                    let case = format!("{mode}, {own:#x}: {}", send(other));
                    let outcome = if answered { outcome } else { "done" };
                    assert_eq!(rig.number(&send(other), outcome), 1, "{case}");
                    assert_eq!(work(&mut rig), idle, "{case}");
                }
                let wrong_target = u32::from(mode == "error") << 26;
                assert_eq!(rig.value("peek node 0x608"), wrong_target);
                assert_eq!(rig.number(&send(own), "done"), 1);
                assert_ne!(work(&mut rig), idle);
            }
        }
    }
}

#[test]
fn its_own_id_is_the_present_one_of_the_packets_size() {
    for (id_bits, base_id) in [(8, 0x0007_0009), (16, 0x0009_0007)] {
        let mut rig = direct(id_bits, "other_ids = 'ignore', id = 5");
        let answering = |rig: &mut Rig| {
            [5, 7, 9].map(|id| rig.number(&format!("maint-read host {id} 0 0"), "done"))
        };
        let renumber = format!("maint-write host 5 0 0x60 {base_id}");
        assert_eq!(rig.number(&renumber, "done"), 1);
        assert_eq!(answering(&mut rig), [0, 1, 0]);
        rig.run("reset node; ackids host 0 0; sleep 200000");
        assert_eq!(answering(&mut rig), [1, 0, 0]);
    }
}

#[test]
fn a_response_for_another_id_ends_no_request() {
    for (mode, outcome) in [
        ("accept", "done"),
        ("ignore", "timeout"),
        ("error", "timeout"),
    ] {
        let mut rig = direct(8, &format!("other_ids = '{mode}', id = 5"));
        rig.run("delay host 10; after 5000 poke node 0x60 0x60000");
        assert_eq!(rig.number("read node 0 0 8", outcome), 1, "{mode}");
    }
}

#[test]
fn a_request_at_the_top_priority_gets_no_error_response_either() {
    let mut rig = direct(8, "other_ids = 'error', id = 5");
    assert_eq!(rig.number("read host 6 0 8 priority=3", "timeout"), 1);
}
