// SPDX-License-Identifier: GPL-2.0

//! What the core does to an armed switch's port when its link comes and goes.

use std::thread::sleep;
use std::time::{Duration, Instant};

use testkit::device::open_srio;
use testkit::record::info;
use testkit::sim::{count, peek};
use testkit::{Client, Mport, PATIENCE, check_traffic, simctl, wait_for};

const LOCKOUT: u32 = 2;
/// Time for the core to finish with the reports that its clients have had.
const SETTLE: Duration = Duration::from_millis(200);

fn control(port: u8) -> u32 {
    0x15c + 0x20 * u32::from(port)
}

fn is_locked_out(port: u8) -> bool {
    peek("switch", control(port)) & LOCKOUT != 0
}

/// Runs `command`, and sees that a client gets each report that the driver takes.
fn reported(command: &str) {
    let client = Client::open();
    client.listen_for_port_writes().unwrap();
    // The lanes report at once, so the controller does not take them all.
    let log = open_srio(0);
    let taken = || {
        info(&log)
            .map(|it| it.by_interrupt + it.by_polling)
            .unwrap()
    };
    let before = taken();
    simctl(command);
    wait_for("a report", || taken() > before);
    sleep(SETTLE);
    for _ in before..taken() {
        client.next_port_write(PATIENCE).expect(command);
    }
}

pub fn a_card_outlives_a_bounce() {
    // At 0 the two ends would agree by luck.
    wait_for("an ackID", || {
        Mport::open().read(1, 0xff, 0).unwrap();
        count(&simctl("port switch:1"), "outbound") == 9
    });
    reported("link node1 down");
    assert!(!is_locked_out(1), "the core locked the port out");
    assert_eq!(count(&simctl("port switch:1"), "outbound"), 9);
    reported("link node1 up");
    check_traffic(1, 0);
}

/// The link goes at each moment of the core's work on an earlier report.
pub fn a_bounce_is_harmless_whenever_it_falls() {
    const LEAD: Duration = Duration::from_millis(30);
    let at = |time: Instant, command| {
        let delay = time.checked_duration_since(Instant::now()).unwrap();
        simctl(&format!("after {} {command}", delay.as_nanos()));
    };
    for delay_us in (0..2000).step_by(testkit::amount(40, 5)) {
        let report_at = Instant::now() + LEAD;
        at(report_at, "port-writes 1 1000 port=1");
        at(
            report_at + Duration::from_micros(delay_us),
            "link node1 down",
        );
        sleep(2 * LEAD);
        assert!(!is_locked_out(1), "locked out after {delay_us} us");
        simctl("link node1 up");
        sleep(Duration::from_millis(20));
    }
    check_traffic(1, 0);
}

pub fn an_operators_lockout_stays() {
    let (port, open) = (Mport::open(), peek("switch", control(2)));
    port.write(0xff, 0, control(2), open | LOCKOUT).unwrap();
    for command in [
        "port-writes 1 1000 port=2",
        "link node2 down",
        "link node2 up",
    ] {
        reported(command);
        assert!(is_locked_out(2), "lifted after `{command}`");
    }
    port.write(0xff, 0, control(2), open).unwrap();
    check_traffic(2, 0);
}

/// The third card was absent during the scan.
pub fn a_new_card_is_let_in() {
    assert!(is_locked_out(3));
    reported("link node3 up");
    assert!(!is_locked_out(3));
    reported("link node3 down");
    assert!(!is_locked_out(3));
}
