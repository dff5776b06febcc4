// SPDX-License-Identifier: GPL-2.0

//! `srioctl watch`.

use srio_tests::{Kernel, Test, guest};

const SECOND_SWITCH: &str = r#"
    [[device]]
    name = "leaf"
    model = "cps1848"
    [[device]]
    name = "node4"
    model = "endpoint"
    [[link]]
    ends = ["switch:4", "leaf:7"]
    [[link]]
    ends = ["leaf:2", "node4"]
"#;

fn script(body: &str) -> Test {
    let common = [
        include_str!("../srioctl/common.sh"),
        include_str!("common.sh"),
    ];
    guest(&(common.concat() + body)).checkers_only_in_full()
}

/// For scripts that assert times.
fn timed(body: &str) -> Test {
    script(body).kernel(Kernel::Bench).icount()
}

#[test]
fn a_flood_is_throttled_and_hides_nothing() {
    timed(include_str!("flood.sh")).pass();
}

#[test]
fn a_sweep_finds_what_was_never_reported() {
    script(include_str!("sweep.sh")).pass();
}

#[test]
fn a_reset_card_is_back_within_a_second() {
    timed(include_str!("heal.sh")).pass();
}

#[test]
fn a_reset_switch_gets_its_routes_back() {
    script(
        "rio scan; srioctl arm; start_watch --heal
        for device in node4 leaf switch; do
            simctl reset $device
            eventually answers 4
            eventually answers 1
            rio check 4 0
        done
        # A node that happens to expect ackID 0 leaves no sign at the switch's port.
        kill -STOP $watcher
        simctl reset switch; simctl ackids node1 0 9
        kill -CONT $watcher
        eventually answers 4
        eventually answers 1
        # Until a reset switch is healed, requests for the devices behind it come back to the host.
        route_4() {
            kill -STOP $watcher
            selected=$(peek switch 0x70)
            simctl poke switch 0x70 4; simctl poke switch 0x74 $1; simctl poke switch 0x70 $selected
            $2
            kill -CONT $watcher
        }
        route_4 0
        eventually has_told '0006: not healed: .* does not answer at id 4'
        fails has_told '0006 port 0: up'
        route_4 4 'simctl reset leaf'
        eventually answers 4
        stop_watch
        shows '00:s:0006: passed' selftest --count 5
        srioctl fabric | tee /tmp/out
        fails grep '\\[' /tmp/out",
    )
    .edit_fabric(|text| text + SECOND_SWITCH)
    .pass();
}

#[test]
fn devices_added_by_name_work_in_every_command() {
    // With lock debugging, `idt_gen2` trips over the lock that `RIO_DEV_ADD` leaves uninitialised.
    timed(include_str!("added.sh"))
        .edit_fabric(|text| text + SECOND_SWITCH)
        .pass();
}

#[test]
fn newer_switches_are_shown_and_repaired_as_they_are() {
    timed(include_str!("generations.sh"))
        .fabric_text(include_str!("../fabrics/generations.toml"))
        .pass();
}
