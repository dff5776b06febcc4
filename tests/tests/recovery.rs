// SPDX-License-Identifier: GPL-2.0

//! Error recovery, through the module. The checks are in `tools/testkit/src/bin/healing`.

use srio_tests::{Kernel, Test, guest};

/// A guest in virtual time, with a small event log so that the module loads quickly.
fn timed(script: &str) -> Test {
    guest(script).icount().param("event_records=1024")
}

#[test]
fn every_ackid_offset_heals_on_switch_port_0() {
    timed("healing offsets_in_service idle_link offsets_at_probe")
        .kernel(Kernel::Bench)
        .pass();
}

#[test]
fn every_ackid_offset_heals_on_switch_port_7() {
    timed("SWITCH_PORT=7 healing offsets_in_service idle_link offsets_at_probe")
        .kernel(Kernel::Bench)
        .fabric("port7")
        .pass();
}

#[test]
fn a_link_that_cannot_be_repaired_says_why() {
    timed("SWITCH_PORT=7 healing unknown_partner recovery_off both_ends_stopped; rio scan; rio check 1 0")
        .fabric("port7")
        .pass();
}

#[test]
fn each_procedure_brings_the_link_back() {
    timed("healing narrow_link width_override time_to_live endless_retries thresholds local_reset partner_reset; rio check 1 0").pass();
}

#[test]
fn errors_are_decoded_and_a_storm_is_masked() {
    timed("healing captures interrupt_storm").pass();
}

#[test]
fn sysfs_refuses_bad_values_and_announces_changes() {
    timed("healing notifications settings; rio scan; rio check 1 0").pass();
}

#[test]
fn halted_units_restart_and_a_dead_peer_delays_others_little() {
    timed("healing halted_units dead_peer; rio check 1 0").pass();
}

#[test]
fn two_cpus_ring_dead_peers_and_tear_down_during_recovery() {
    guest("healing doorbells_to_dead_peers teardown_during_recovery")
        .param("event_records=1024")
        .pass();
}

#[test]
fn every_fault_heals_within_10_ms() {
    let output = timed("healing recovery_times").pass();
    assert_eq!(output.lines().count(), 9);
    for line in output.lines() {
        let micros = line
            .split(' ')
            .nth(2)
            .and_then(|time| time.parse::<u32>().ok());
        assert!(micros.is_some_and(|micros| micros <= 10_000), "{line}");
    }
}

#[test]
fn two_hundred_outages_under_load_lose_nothing_unreported() {
    timed("healing outages").kernel(Kernel::Bench).pass();
}
