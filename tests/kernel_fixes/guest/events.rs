// SPDX-License-Identifier: GPL-2.0

//! Doorbells and port-writes in `/dev/rio_mportN`.

use std::io::Read;
use std::thread;
use std::time::Duration;

use testkit::device::readable_within;
use testkit::mport::Event;
use testkit::system::number;
use testkit::{Mport, PATIENCE, errno, scan, sh, simctl, wait_for};

use crate::removal::during_removal;

const EVENT_SIZE: usize = 72;
const LAST_INFO: u16 = 0x3ff;
/// Ample for the driver to deliver what has arrived.
const SETTLE: Duration = Duration::from_millis(100);

fn listen() -> Mport {
    scan();
    let port = Mport::open();
    port.enable_doorbells(0, LAST_INFO)
        .expect("cannot claim the range");
    port
}

fn stop_listening(port: Mport) {
    port.disable_doorbells(0, LAST_INFO).unwrap();
}

/// Has node1 ring 0, 1, 2 and so on.
fn ring(count: u16) {
    simctl(&format!("doorbell node1 host 0 step=1 count={count}"));
    thread::sleep(SETTLE);
}

fn assert_next_is(port: &Mport, info: u16) {
    let expected = Some(Event::Doorbell { source: 1, info });
    assert_eq!(port.next_event(SETTLE), expected, "doorbell {info} is lost");
}

pub fn burst_is_queued() {
    const BURST: u16 = 200;
    let port = listen();
    ring(BURST);
    (0..BURST).for_each(|info| assert_next_is(&port, info));
    stop_listening(port);
}

pub fn overflow_is_logged_sparingly() {
    let port = listen();
    ring(300);
    let lines = number(sh("dmesg | grep -c 'event fifo overflow'").trim());
    assert!(lines <= 10, "the log is flooded, with {lines} lines");
    stop_listening(port);
}

pub fn close_frees_doorbells() {
    drop(listen());
    let port = listen();
    ring(1);
    assert_next_is(&port, 0);
    stop_listening(port);
}

pub fn close_ends_port_writes() {
    scan();
    Mport::open().enable_port_writes().unwrap();
    let port = Mport::open();
    port.enable_port_writes().unwrap();
    // Another file's close must not take this one's handler.
    Mport::open().enable_port_writes().unwrap();
    simctl("port-writes 1 0");
    assert!(matches!(
        port.next_event(PATIENCE),
        Some(Event::PortWrite(_))
    ));
    assert_eq!(port.next_event(SETTLE), None, "it came twice");
}

pub fn short_read() {
    let port = listen();
    ring(1);
    // Nothing else would end a read that spins.
    simctl("after 50000000 doorbell node1 host 1");
    let length = (&port.file).read(&mut [0; 2 * EVENT_SIZE]).unwrap();
    assert_eq!(length, EVENT_SIZE, "the read waited for a second event");
    assert_next_is(&port, 1);
    stop_listening(port);
}

pub fn removal_wakes_readers() {
    let (reading, polling) = (listen(), Mport::open());
    let reader = thread::spawn(move || errno((&reading.file).read(&mut [0; EVENT_SIZE])));
    let poller = thread::spawn(move || readable_within(&polling.file, 2 * PATIENCE));
    thread::sleep(SETTLE);

    during_removal(|| {
        wait_for("the readers to wake", || {
            reader.is_finished() && poller.is_finished()
        });
    });
    assert_eq!(reader.join().unwrap(), libc::ENODEV);
}
