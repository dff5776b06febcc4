// SPDX-License-Identifier: GPL-2.0

//! Remote memory: transfers, windows and atomics. After a scan, `nodeN` has id N.

mod atomics;
mod failures;
mod node;
mod transfers;
mod windows;

use std::fs;

use testkit::system::{attribute, number, port_file, wait_for_link};
use testkit::{Mport, sh, wait_for};

const KIB: usize = 1 << 10;
const MIB: usize = 1 << 20;

/// The first RapidIO address that neither controller can send.
const ADDRESS_LIMIT: u64 = 1 << 34;

/// The pages that transfers still hold. A page is let go only after its transfer's callback.
fn pinned_pages() -> u64 {
    fs::write("/proc/sys/vm/stat_refresh", "1").unwrap();
    let counters = attribute("/proc/vmstat");
    let counter = |name| number(counters.lines().find_map(|l| l.strip_prefix(name)).unwrap());
    assert_ne!(counter("nr_foll_pin_acquired "), 0);
    counter("nr_foll_pin_acquired ") - counter("nr_foll_pin_released ")
}

/// Unbinds the driver, runs `meanwhile` once that waits for `port` to close, and binds it again.
fn unbind_under(port: Mport, meanwhile: impl FnOnce(Mport)) {
    const DRIVER: &str = "/sys/bus/platform/drivers/srio";
    let device = fs::canonicalize(port_file("device")).unwrap();
    let name = device.file_name().unwrap().to_str().unwrap();
    sh("dmesg -c");
    std::thread::scope(|scope| {
        scope.spawn(|| fs::write(format!("{DRIVER}/unbind"), name).unwrap());
        wait_for("the unbind", || {
            testkit::system::logged(&["waiting for", "rio_mport"])
        });
        meanwhile(port);
    });
    fs::write(format!("{DRIVER}/bind"), name).unwrap();
    testkit::scan();
}

testkit::checks!(
    atomics::operations,
    atomics::refusals,
    atomics::never_retried,
    atomics::contention,
    atomics::just_after_a_reset,
    failures::refusals,
    failures::only_the_failed,
    failures::slow_peer,
    failures::slow_peer_and_contiguous_buffer,
    failures::engine_stands_still,
    failures::stall_past_close,
    failures::killed,
    failures::transfer_for_ever,
    failures::link_drop,
    failures::controller_reset,
    failures::local_memory_error,
    failures::unbind,
    transfers::short,
    transfers::long,
    transfers::longest,
    transfers::methods,
    transfers::modes,
    transfers::by_cpu,
    transfers::fair_shares,
    transfers::large_ids,
    transfers::high_memory,
    transfers::unavailable,
    windows::inbound,
    windows::inbound_refusals,
    windows::outbound,
    windows::outbound_refusals,
    windows::failed_load,
    windows::load_from_node1,
    windows::nothing_else_is_open,
    windows::survive_recovery,
    windows::unbind,
    windows::unavailable,
);
