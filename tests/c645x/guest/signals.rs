// SPDX-License-Identifier: GPL-2.0

//! Inbound doorbells and port-writes.

use testkit::client::Doorbell;
use testkit::mport::register::BASE_ID;
use testkit::sim::count;
use testkit::{Client, Mport, PATIENCE, errno, simctl};

use crate::common::SILENCE;

const NO_SOURCE: u16 = 0xff;

fn receivable() -> impl Iterator<Item = u16> {
    (0..4).flat_map(|bank| (0..16).map(move |bit| bank << 5 | bit))
}

pub fn every_doorbell() {
    let client = Client::open();
    client.listen_for_doorbells(0, 0xffff).unwrap();
    for info in receivable() {
        simctl(&format!("doorbell node1 host {info}"));
        let expected = Doorbell {
            source: NO_SOURCE,
            destination: 0,
            info,
        };
        assert_eq!(client.next_doorbell(PATIENCE).unwrap(), expected);
    }

    // The first two are rionet's.
    for info in [0x1000, 0x1001, 0x80] {
        let sent = simctl(&format!("doorbell node1 host {info}"));
        assert_eq!(count(&sent, "error"), 1, "{info:#x}");
    }

    // Each is retried until the one before it has been taken.
    let sent = simctl("doorbell node1 host 0x45 count=100 retries=1000000");
    assert_eq!(count(&sent, "done"), 100);
    for _ in 0..100 {
        assert_eq!(client.next_doorbell(PATIENCE).unwrap().info, 0x45);
    }
    assert_eq!(errno(client.next_doorbell(SILENCE)), libc::EAGAIN);
}

/// Taking a port-write writes the register that also makes the port answer to any id, and one of
/// the bits for that cannot be read back.
pub fn any_id_after_port_writes() {
    let (client, port) = (Client::open(), Mport::open());
    client.listen_for_port_writes().unwrap();
    for word in 1..=3 {
        simctl(&format!("port-write node1 host {word} 0 0 0"));
        assert_eq!(client.next_port_write(PATIENCE).unwrap()[0], word);
    }

    // An enumerating host routes id 0xff to the port that it explores.
    port.write(1, 0, 0x70, 0xff).unwrap();
    port.write(1, 0, 0x74, 0).unwrap();
    let read = simctl(&format!("maint-read node1 0xff 1 {BASE_ID}"));
    assert_eq!(count(&read, "done"), 1, "{read}");
}
