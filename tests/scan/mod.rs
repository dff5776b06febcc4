// SPDX-License-Identifier: GPL-2.0

//! rio-scan and sysfs, on `srio` and on mainline's driver.

use srio_tests::{Driver, Kernel, Test, guest};

const LEVELS: &str = include_str!("../fabrics/levels.toml");

fn levels(id_bits: u8, script: &str) -> Test {
    guest(script).fabric_text(&format!("id_bits = {id_bits}\n{LEVELS}"))
}

#[test]
fn sysfs_is_right_and_a_second_scan_is_refused() {
    guest(
        "topology sysfs_matches_the_backplane
         before=$(ls /sys/bus/rapidio/devices)
         same \"$(rio scan 2>&1)\" 'rio: Device or resource busy (os error 16)'
         same \"$(ls /sys/bus/rapidio/devices)\" \"$before\"
         rio check 1 0
         rmmod srio
         same \"$(ls /sys/bus/rapidio/devices)\" ''",
    )
    .pass();
}

#[test]
fn a_device_that_was_added_and_deleted_does_not_bar_a_scan() {
    guest("simctl poke switch 0x70 0xff; simctl poke switch 0x74 1; topology scan_follows_an_added_device")
        .icount()
        .pass();
}

#[test]
fn switches_are_added_and_removed_beside_endpoints_and_clients() {
    guest(
        "modprobe rionet; modprobe rio_cm
         topology switches::an_added_switch_is_whole switches::bad_requests_are_refused
         topology switches::added_switches_and_endpoints_mix",
    )
    .param("event_records=16")
    .pass();
}

/// With 16-bit ids a reader spends longest in the route table.
#[test]
fn no_reader_of_sysfs_meets_a_removed_switch() {
    let script = "topology switches::readers_outlast_added_switches
                  topology switches::readers_outlast_scanned_switches";
    levels(16, script).param("event_records=16").pass();
}

/// Two cards set and clear the bit so fast that some write falls inside each audit of the registers.
#[test]
fn an_agent_keeps_the_discovered_bit_whenever_it_is_written() {
    let script = r#"
        port=/sys/class/rapidio_port/rapidio0
        echo 1 >$port/link_settings/poll_interval_ms
        for card in 1 2; do
            simctl poke node$card 0x60 0x${card}000$card
            simctl poke switch 0x70 $card; simctl poke switch 0x74 $card
        done
        eventually sh -c 'simctl maint-read node1 0xff 1 0 timeout=1000000 | grep -q done=1'
        simctl maint-write node1 0xff 1 0x13c 0x60000000 count=20000 gap=1300 >set &
        simctl maint-write node2 0xff 1 0x13c 0x40000000 count=20000 gap=1700 >cleared
        wait
        same "$(cat set cleared | grep -c done=20000)" 2
        same "$(dmesg | grep 'was changed' | head -n 1)" ''"#;
    guest(script)
        .host_id(None)
        .kernel(Kernel::Bench)
        .icount()
        .pass();
}

#[test]
fn levels_and_loops_are_enumerated_with_small_ids() {
    levels(8, "topology levels_are_enumerated; topology stack_has_room")
        .host_id(Some(5))
        .pass();
}

#[test]
fn levels_and_loops_are_enumerated_with_large_ids() {
    levels(
        16,
        "topology levels_are_enumerated; topology stack_has_room",
    )
    .host_id(Some(0x1234))
    .pass();
}

/// Mainline's driver has run on silicon and shares no code with the model.
#[test]
fn mainline_finds_the_same_backplane() {
    guest("topology sysfs_matches_the_backplane; rio doorbell 1 7; rio port-write")
        .driver(Driver::Mainline)
        .pass();
}

#[test]
fn mainline_finds_the_same_levels() {
    let script = "rio scan; cd /sys/bus/rapidio/devices; grep -nv null */destid */lprev */lnext";
    let [ours, theirs] = [Driver::Srio, Driver::Mainline].map(|driver| {
        levels(8, script)
            .kernel(Kernel::Bench)
            .driver(driver)
            .pass()
    });
    assert_eq!(ours.matches("destid").count(), 9);
    assert_eq!(ours, theirs);
}
