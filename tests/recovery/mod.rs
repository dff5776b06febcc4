// SPDX-License-Identifier: GPL-2.0

//! Error recovery, through the module. The checks are in `guest`.

use srio_tests::{Kernel, Test, amount, guest};

/// Every behaviour of the controller that its documents leave open.
const OPEN_POINTS: [&str; 14] = [
    "dequeue_stays_on_error",
    "no_eomi_on_error",
    "dequeue_at_prefetch",
    "stale_error_blocks_doorbell",
    "busy_doorbell_ignores_start",
    "logical_errors_accumulate",
    "message_errors_on_port",
    "four_resets_per_request",
    "narrow_maintenance_reads",
    "default_window_reaches_memory",
    "default_windows_close",
    "register_window_off_at_zero",
    "ecrab_spares_maintenance",
    "other_reset_values",
];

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
fn reads_that_fail_and_scans_that_meet_silence_end_in_time() {
    timed("healing silence_during_scan failing_reads")
        .kernel(Kernel::Bench)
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
fn the_controllers_open_points_may_go_either_way() {
    // Each alone, in a full run, and then all together.
    let script = format!(
        r#"switch() {{ state=$1; shift; for point; do simctl set host "$point" "$state"; done; }}
        for points in {alone} '{points}'; do
            echo "$points"
            rmmod srio
            switch on $points
            for node in host switch node1 node2 node3; do simctl reset $node; done
            usleep 1000
            modprobe srio
            healing halted_units time_to_live partner_reset
            switch off $points
        done"#,
        alone = amount(&[][..], &OPEN_POINTS).join(" "),
        points = OPEN_POINTS.join(" ")
    );
    timed(&script).kernel(Kernel::Bench).pass();
}

#[test]
fn each_of_two_ports_heals_by_itself() {
    timed(
        r#"cd /sys/class/rapidio_port
        recovered() { [ "$(cat "$1"/link_counters/recoveries) $(cat "$1"/link/state)" = "$2 up" ]; }
        simctl ackid host:1 21
        eventually recovered rapidio1 1
        same "$(cat rapidio0/link_counters/recoveries)" 0
        simctl ackid host:0 21
        eventually recovered rapidio0 1
        recovered rapidio1 1
        srioctl -p 0 read 0xff 0 --hops 0
        srioctl -p 1 read 0xff 0 --hops 0

        echo 500 >rapidio1/link_settings/response_timeout_us
        echo 500 >rapidio1/link_settings/time_to_live_us
        same "$(cat rapidio0/link_settings/response_timeout_us)" 500
        same "$(cat rapidio0/link_settings/time_to_live_us)" 20000"#,
    )
    .fabric_text(include_str!("../fabrics/two-ports.toml"))
    .pass();
}
