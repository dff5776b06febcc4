// SPDX-License-Identifier: GPL-2.0

//! What the core does with switches.

use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use testkit::mport::ENDPOINT;
use testkit::mport::register::IDENTITY;
use testkit::sim::{count, peek};
use testkit::system::{DEVICES, attribute};
use testkit::{Mport, scan, sh, simctl, stat, wait_for};

use crate::stub::Stub;

/// Adds the backplane's switch once more, as an enumerator in user space would.
fn with_added_switch(check: impl FnOnce(PathBuf)) {
    scan();
    let port = Mport::open();
    port.add_device(0xff, 0, 0x7777, "added").unwrap();
    check(Path::new(DEVICES).join("added"));
    port.delete_device("added").unwrap();
}

pub fn added_switch_is_probed() {
    with_added_switch(|switch| assert!(switch.join("errlog").exists()));
}

pub fn added_switch_has_no_routes() {
    sh("rmmod idt_gen2");
    with_added_switch(|switch| assert_eq!(attribute(switch.join("routes")), ""));
    sh("modprobe idt_gen2");
}

pub fn routes_fit_their_page() {
    let stub = Stub::load("routes=520");
    let routes = attribute(stub.scan().join("routes"));
    let expected = Vec::from_iter((0..511).map(|id| format!("{id:04x} 01")));
    assert!(routes == expected.join("\n"), "the page was overrun");
    stub.unload();
}

pub fn unloading_during_a_report() {
    /// The first register that the switch's driver reads for a report.
    const LOGICAL_ERRORS: u32 = 0x1008;
    let stub = Stub::load("");
    stub.scan();
    stub.interleave(
        LOGICAL_ERRORS,
        || stub.port_write(),
        || drop(sh("rmmod idt_gen2 2>/dev/null || true")),
    );
    sh("rmmod idt_gen2; modprobe idt_gen2");
    stub.unload();
}

pub fn one_repair_is_enough() {
    // The repair waits for the unit of the lost read, and no later read may come between its writes.
    const SETTLE: Duration = Duration::from_secs(1);
    let reports = || stat("switch", "port_writes_sent");
    scan();
    sh("srioctl arm");
    let port = Mport::open();
    let read = || port.read(2, ENDPOINT, IDENTITY).ok();
    for fault in [&["reset node2"][..], &["link node2 down", "link node2 up"]] {
        // At 0 the two ends would agree by luck.
        wait_for("an ackID", || {
            read();
            count(&simctl("port switch:2"), "outbound") == 9
        });
        for command in fault {
            simctl(command);
            thread::sleep(SETTLE);
        }
        // This stops the port, which reports that.
        read();
        thread::sleep(SETTLE);

        let before = reports();
        let answers = [(); 5].map(|()| read());
        assert_eq!(reports(), before, "the reports go on after {fault:?}");
        assert_eq!(answers, [Some(peek("node2", IDENTITY)); 5]);
    }
}
