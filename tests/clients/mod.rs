// SPDX-License-Identifier: GPL-2.0

//! The kernel's own clients, unmodified, with simulated endpoints as their peers.

use srio_tests::{Kernel, guest};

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

fn flood(fabric: &str, checks: &str) {
    guest(&format!("rio scan; clients {checks}"))
        .fabric(fabric)
        .kernel(Kernel::Bench)
        .icount()
        .param("event_records=16")
        .pass();
}

#[test]
fn floods_of_every_kind_at_once_leave_a_process_a_fifth_of_the_cpu() {
    flood("backplane", "floods::of_everything");
}

#[test]
#[ignore = "make test-all"]
fn no_flood_starves_a_process_on_either_chip() {
    let messages = "floods::of_frames floods::of_a_programs_mailbox";
    flood("backplane", messages);
    flood("c6455", &format!("{messages} floods::of_everything"));
}
