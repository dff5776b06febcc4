// SPDX-License-Identifier: GPL-2.0

//! Short runs of the fault campaign, which is in `guest`.

use srio_tests::{Kernel, Test, amount, guest};

fn campaign(script: &str) -> Test {
    guest(script)
        .icount()
        .kernel(Kernel::Bench)
        .param("event_records=1024")
}

fn with_16_bit_ids(test: Test) -> Test {
    test.edit_fabric(|text| format!("id_bits = 16\n{text}"))
}

/// A campaign of `full` faults under `make test-all`.
fn faults(full: u32, seed: u32) -> Test {
    campaign(&format!(
        "FAULTS={} SEED={seed} campaign",
        amount(full.min(60), full)
    ))
}

/// Also checks that the faults have met the load.
#[track_caller]
fn survives(test: Test) {
    let output = test.pass();
    let has_failures = |kind: &str| {
        let prefix = format!("{kind} done=");
        let counts = output.lines().find_map(|line| line.strip_prefix(&prefix));
        let (done, failed) = counts
            .and_then(|counts| counts.split_once(" failed="))
            .expect(kind);
        assert!(done != "0", "{kind}: none done, {failed} failed");
        failed != "0"
    };
    for kind in [
        "message",
        "doorbell",
        "read",
        "write",
        "atomic",
        "maintenance",
        "inbound-message",
    ] {
        assert!(has_failures(kind), "{kind}: none failed");
    }
    // Each of these has too small a share of a short run to be sure of a failure.
    for kinds in [
        ["plain-message", "rings-message", "plain-doorbell"],
        [
            "plain-inbound-message",
            "rings-inbound-message",
            "plain-inbound-doorbell",
        ],
    ] {
        assert!(
            kinds.map(has_failures).contains(&true),
            "{kinds:?}: none failed"
        );
    }
}

#[test]
fn mpc8548() {
    survives(faults(200, 1));
}

#[test]
fn c6455() {
    survives(faults(200, 3).fabric("c6455"));
}

#[test]
fn mpc8548_with_16_bit_ids() {
    survives(with_16_bit_ids(faults(100, 5)));
}

#[test]
fn c6455_with_16_bit_ids() {
    survives(with_16_bit_ids(faults(100, 6).fabric("c6455")));
}

#[test]
fn two_ports() {
    survives(faults(100, 7).fabric_text(include_str!("../fabrics/two-racks.toml")));
}

#[test]
fn mpc8548_under_the_kernels_checkers() {
    // Too few faults to meet every kind of traffic.
    let brief = |test: Test| drop(test.pass());
    let test = campaign(&format!("FAULTS={} SEED=8 campaign", amount(20, 60)));
    amount::<fn(Test)>(brief, survives)(test.kernel(Kernel::Test));
}

#[test]
fn the_judge_objects_to_what_is_done_behind_its_back() {
    campaign(
        r#"objects() {
            fails env FAULTS=10 KINDS=corrupt PLANT="$1" campaign >report
            grep -q "^$2" report || fail "no '$2' after '$1': $(cat report)"
        }
        objects 'store node2 0x1100f000 01' 'stray bytes: in node2'
        objects 'fill node1 0x11010000 65536 byte=7' 'wrong bytes: .* in the read'
        objects 'fill node3 0x11020000 48 byte=7' 'wrong bytes: in node3'
        objects 'poke node1 0x6c 7' 'wrong value: node1 has the tag 7'
        objects 'message node1 host 0 64' 'never sent'
        objects 'doorbell node1 node2 7' 'never sent'
        objects 'poke switch 0xe00004 2' 'misdelivered'"#,
    )
    .pass();
}

#[test]
fn the_judge_objects_to_a_time_out_that_slow_cards_exceed() {
    campaign(
        "fails env FAULTS=20 KINDS=slow campaign >report; grep '^failed for no reason' report",
    )
    .param("response_timeout_us=900")
    .pass();
}

/// The switch then retries the host's data, which a C645x cannot drain.
#[test]
fn a_switch_that_fills_up_behind_its_stopped_output_is_restarted() {
    campaign("FAULTS=30 SEED=1 USERS=stock KINDS=reset-switch,stop campaign")
        .fabric("c6455")
        .pass();
}

/// Without DMA, the card may refuse the read that follows a write that it took.
#[test]
fn a_write_that_landed_is_never_called_refused() {
    campaign("FAULTS=60 SEED=1 USERS=stock KINDS=refusing POINTS=dma_lacks_maintenance campaign")
        .pass();
}
