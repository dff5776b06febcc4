// SPDX-License-Identifier: GPL-2.0

//! Error recovery, through the module. The checks are in `guest`.

use srio_tests::{Host, Kernel, Test, on_hosts};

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
fn timed(host: Host, script: &str) -> Test {
    host.guest(script).icount().param("event_records=1024")
}

/// Moves the host's link to port 7 of the switch.
fn on_switch_port_7(host: Host, checks: &str) -> Test {
    timed(host, &format!("SWITCH_PORT=7 healing {checks}"))
        .edit_fabric(|text| text.replace("switch:0", "switch:7"))
}

/// Checks that need a message unit, if there is one.
fn with_messages(host: Host, checks: &str) -> &str {
    if host.has_messages { checks } else { "" }
}

fn the_link_is_shown_as_it_is_wired(host: Host) {
    let (lanes, rate) = host.link;
    let script = "rio scan; rio check 1 0
        cd /sys/class/rapidio_port/rapidio$(rio port)/link; cat state width max_width rate | xargs";
    let output = timed(host, script).kernel(Kernel::Bench).pass();
    assert_eq!(output, format!("up {lanes}x {lanes}x {rate}\n"));
}

on_hosts!([p2020_port2], [p2020, p4080, p4080_port2, p2041, p2041_2x]: the_link_is_shown_as_it_is_wired);

fn every_ackid_offset_heals_on_switch_port_0(host: Host) {
    timed(
        host,
        "healing offsets_in_service idle_link offsets_at_probe",
    )
    .kernel(Kernel::Bench)
    .pass();
}

fn every_ackid_offset_heals_on_switch_port_7(host: Host) {
    on_switch_port_7(host, "offsets_in_service idle_link offsets_at_probe")
        .kernel(Kernel::Bench)
        .pass();
}

fn a_link_that_cannot_be_repaired_says_why(host: Host) {
    on_switch_port_7(
        host,
        "unknown_partner recovery_off both_ends_stopped; rio scan; rio check 1 0",
    )
    .pass();
}

fn each_procedure_brings_the_link_back(host: Host) {
    timed(host, "healing narrow_link width_override time_to_live endless_retries thresholds local_reset partner_reset; rio check 1 0").pass();
}

fn errors_are_decoded_and_a_storm_is_masked(host: Host) {
    timed(host, "healing captures interrupt_storm").pass();
}

fn sysfs_refuses_bad_values_and_announces_changes(host: Host) {
    timed(
        host,
        "healing notifications settings; rio scan; rio check 1 0",
    )
    // The other has no trace events.
    .kernel(Kernel::Test)
    .pass();
}

fn halted_units_restart_and_a_dead_peer_delays_others_little(host: Host) {
    timed(host, "healing halted_units dead_peer; rio check 1 0")
        .kernel(Kernel::Test)
        .pass();
}

fn two_cpus_ring_dead_peers_and_tear_down_during_recovery(host: Host) {
    let doorbells = with_messages(host, "doorbells_to_dead_peers");
    host.guest(&format!("healing {doorbells} teardown_during_recovery"))
        .param("event_records=1024")
        .pass();
}

fn reads_that_fail_and_scans_that_meet_silence_end_in_time(host: Host) {
    // The scan is the same on every part, and each moment of it costs a load of the module.
    let stride = if host.is_brief { 5 } else { 1 };
    timed(
        host,
        &format!("STRIDE={stride} healing silence_during_scan failing_reads"),
    )
    .kernel(Kernel::Bench)
    .pass();
}

fn every_fault_heals_within_10_ms(host: Host) {
    let output = timed(host, "healing recovery_times").pass();
    assert_eq!(output.lines().count(), 9);
    for line in output.lines() {
        let micros = line
            .split(' ')
            .nth(2)
            .and_then(|time| time.parse::<f64>().ok());
        assert!(micros.is_some_and(|micros| micros <= 1e4), "{line}");
    }
}

fn a_caller_need_not_wait_for_the_poll_of_a_link_that_is_down(host: Host) {
    timed(host, "healing link_returns_for_a_caller")
        .kernel(Kernel::Bench)
        .pass();
}

on_hosts!([mpc8548, c645x], [p4080]: a_caller_need_not_wait_for_the_poll_of_a_link_that_is_down);

fn the_controllers_open_points_may_go_either_way(host: Host) {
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
            healing {units} time_to_live partner_reset
            switch off $points
        done"#,
        units = with_messages(host, "halted_units"),
        alone = host.amount(&[][..], &OPEN_POINTS).join(" "),
        points = OPEN_POINTS.join(" ")
    );
    timed(host, &script).kernel(Kernel::Bench).pass();
}

on_hosts!([mpc8548], [qoriq, p2041_2x]:
    every_ackid_offset_heals_on_switch_port_0,
    every_ackid_offset_heals_on_switch_port_7,
    a_link_that_cannot_be_repaired_says_why,
    each_procedure_brings_the_link_back,
    errors_are_decoded_and_a_storm_is_masked,
    sysfs_refuses_bad_values_and_announces_changes,
    two_cpus_ring_dead_peers_and_tear_down_during_recovery,
    reads_that_fail_and_scans_that_meet_silence_end_in_time,
    every_fault_heals_within_10_ms,
    the_controllers_open_points_may_go_either_way,
);

on_hosts!([mpc8548], [qoriq_with_messages]:
    halted_units_restart_and_a_dead_peer_delays_others_little,
);

fn each_of_two_ports_heals_by_itself(host: Host) {
    timed(
        host,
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
    .fabric_text(&host.with_two_ports(include_str!("../fabrics/two-ports.toml")))
    .pass();
}

on_hosts!([mpc8548], [p2020, p4080, p2041_2x]: each_of_two_ports_heals_by_itself);
