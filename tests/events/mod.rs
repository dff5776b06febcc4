// SPDX-License-Identifier: GPL-2.0

//! The event log and `/dev/srioN`.

use srio_tests::{Kernel, guest};

#[test]
fn the_device_serves_its_readers_until_it_is_removed() {
    guest(
        "rio scan
        monitor readers_are_independent readers_are_woken a_slow_reader_learns_its_loss
        monitor bad_calls_are_refused removal_fails_open_files",
    )
    .param("event_records=16")
    .pass();
}

#[test]
fn bursts_are_kept_whole_or_their_losses_marked() {
    guest("rio scan; monitor a_steady_stream_is_kept_whole every_loss_is_marked; rio check 1 0")
        .kernel(Kernel::Bench)
        .icount()
        .pass();
}

#[test]
fn a_loss_is_marked_whenever_it_falls() {
    guest("rio scan; monitor a_loss_is_marked_whenever_it_falls")
        .kernel(Kernel::Bench)
        .icount()
        .pass();
}

#[test]
fn a_long_storm_leaves_the_host_working() {
    guest("rio scan; monitor a_long_storm_leaves_the_host_working; rio check 1 0").pass();
}

#[test]
fn doorbells_and_port_writes_share_a_file() {
    guest("rio scan; monitor doorbells_and_port_writes_share_a_file; rio check 1 0").pass();
}

#[test]
fn a_report_of_a_lost_link_costs_no_card() {
    guest(
        "simctl link node3 down; rio scan; srioctl arm
        monitor a_card_outlives_a_bounce a_bounce_is_harmless_whenever_it_falls
        monitor an_operators_lockout_stays a_new_card_is_let_in",
    )
    .param("event_records=16")
    .icount()
    .pass();
}

#[test]
fn strange_reports_are_kept_raw_and_counted_at_any_time() {
    guest(
        r#"rio scan
        monitor strange_reports_are_kept_raw
        rio check 1 0

        simctl port-writes 1000000 2000000 tag=0xdead port=255 &
        raw() { srioctl events | grep 'port-write tag 0xdead: raw 0000dead 00000000 000000ff' >/dev/null; }
        for records in 16 1048576; do
            rmmod srio
            modprobe srio event_records=$records
            eventually raw
            srioctl status | grep " of $records records"
        done
        for records in 0 15 1048577; do
            rmmod srio
            modprobe srio event_records=$records || continue
            fails ls /dev/srio*
        done
        logged event_records"#,
    )
    .pass();
}
