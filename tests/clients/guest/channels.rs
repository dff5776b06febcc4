// SPDX-License-Identifier: GPL-2.0

//! rio_cm between two guests.

use testkit::cm::{Channel, HEADER_SIZE};
use testkit::traffic::{assert_holds, message_lengths};
use testkit::{errno, pattern, sh, wait_for};

use crate::pair::{own_id, peer_id};

const SERVICE: u16 = 77;
/// rio_cm drops what exceeds 128 unread messages.
const IN_FLIGHT: usize = 32;

fn expect(channel: &Channel, size: usize) -> Vec<u8> {
    let (buffer, length) = channel.receive().unwrap();
    let message = pattern(size as u32, size);
    assert_eq!(length, size);
    assert_holds(&buffer[HEADER_SIZE..], &message[HEADER_SIZE..]);
    message
}

fn echo() {
    let listener = Channel::listen(SERVICE).unwrap();
    sh("barrier");
    let channel = listener.accept().unwrap();
    for size in message_lengths(HEADER_SIZE) {
        channel.send(&expect(&channel, size)).unwrap();
    }
    // The errno tells whether the close came before this call or during it.
    wait_for("the close", || {
        [libc::ECONNRESET, libc::ENODEV].contains(&errno(channel.receive()))
    });
}

fn call() {
    sh("barrier");
    let channel = Channel::connect(peer_id(), SERVICE).unwrap();
    for sizes in message_lengths(HEADER_SIZE).chunks(IN_FLIGHT) {
        for &size in sizes {
            channel.send(&pattern(size as u32, size)).unwrap();
        }
        for &size in sizes {
            expect(&channel, size);
        }
    }
    channel.close().unwrap();
}

/// Both guests run this.
pub fn every_size() {
    if own_id() == 0 { call() } else { echo() }
}
