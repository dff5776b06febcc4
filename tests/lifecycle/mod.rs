// SPDX-License-Identifier: GPL-2.0

//! Loading, unloading and unbinding, under the kernel's checkers.

use srio_tests::{Test, amount, guest};

/// Runs `script`, and then fails if kmemleak finds a leak that is not among `known`, which are
/// functions of the core and its clients.
fn leak_free(script: &str, known: &str) -> Test {
    guest(&format!(
        "{}\n{script}\nno_leaks_but '{known}'",
        include_str!("leaks.sh")
    ))
    // kmemleak keeps each allocation's backtrace, so the slab checker need not.
    .append("kmemleak=on slub_debug=FZP")
    .param("event_records=16")
}

/// The core leaks each device that it enumerates, and each doorbell range.
const CORE_LEAKS: &str = "rio_enum_peer|rio_request_inb_dbell";

/// The core has only 8 port ids to give in one boot.
#[test]
fn many_loads_are_all_host_and_leak_nothing() {
    let script = "
        rio scan; first=$(list_devices)
        for cycle in $(seq $cycles); do
            rmmod srio; modprobe srio
            same $(cat /sys/class/rapidio_port/*/port_destid) 0x0000
            rio scan
            same \"$(list_devices)\" \"$first\"
            rio check $((cycle % 3 + 1)) $((cycle % 2))
        done";
    let cycles = amount(10, 50);
    leak_free(&format!("cycles={cycles}{script}"), CORE_LEAKS).pass();
}

#[test]
fn each_allocation_can_fail_without_a_leak() {
    let script = "lifecycle allocation::switch_addition allocation::probe allocation::mailbox_open \
        allocation::program_files";
    // The DMA core leaks the name of a channel that it fails to register.
    let known = format!("{CORE_LEAKS}|__dma_async_device_channel_register");
    // One thread does all the work, and an emulated second CPU would only spin on its locks.
    leak_free(script, &known).append("maxcpus=1").pass();
}

#[test]
fn removal_waits_for_open_files_which_get_enodev() {
    guest("lifecycle removal::with_a_busy_file removal::with_a_mapping").pass();
}

#[test]
fn nothing_follows_a_removal_under_flood() {
    guest("lifecycle removal::under_flood").pass();
}
