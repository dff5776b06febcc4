// SPDX-License-Identifier: GPL-2.0

//! The kernel's own clients, unmodified, with simulated endpoints as their peers.

use srio_tests::guest;

#[test]
fn rio_mport_cdev_works() {
    guest(
        "rio scan
         clients cdev::properties cdev::events cdev::devices_come_and_go cdev::id_and_tag
         rio check 1 0",
    )
    .pass();
}

/// The driver gives a client time to finish its set-up, and a busy host would use that time up.
#[test]
fn rionet_and_rio_cm_can_start_under_a_flood() {
    guest("rio scan; clients frames::opening_under_flood; rmmod srio; modprobe srio; rio scan; rio read 1 255 0")
        .icount().pass();
}

#[test]
fn a_peer_that_floods_rionet_cannot_take_the_whole_cpu() {
    guest("rio scan; clients frames::long_flood_leaves_turns_for_programs")
        .icount()
        .param("event_records=16")
        .pass();
}
