// SPDX-License-Identifier: GPL-2.0

//! rio_cm, on the backplane.

use std::thread;
use std::time::Duration;

use libc::_IOWR;
use testkit::cm::{Channel, HEADER_SIZE};
use testkit::device::{self, ioctl};
use testkit::mport::ENDPOINT;
use testkit::system::logged;
use testkit::traffic::assert_holds;
use testkit::{Mport, errno, pattern, scan, sh, wait_for};

use crate::stub::Stub;

const ENDPOINT_LIST: u32 = 2;
const PORT_LIST: u32 = 11;
const UNTOUCHED: u32 = 0x5eed_5eed;
/// Ample for rio_cm to fetch what has arrived.
const SETTLE: Duration = Duration::from_millis(100);

pub fn message_at_load() {
    let stub = Stub::load("message_at_open=1");
    sh("modprobe rio_cm");
    thread::sleep(SETTLE);
    assert!(logged(&["came for its message"]));
    sh("rmmod rio_cm");
    stub.unload();
}

pub fn message_at_unload() {
    let stub = Stub::load("message_at_close=1");
    sh("modprobe rio_cm; rmmod rio_cm");
    stub.unload();
}

/// What a list ioctl leaves in a buffer that begins with `header`.
fn list(request: u32, header: &[u32]) -> [u32; 8] {
    scan();
    sh("modprobe rio_cm");
    let mut words = [UNTOUCHED; 8];
    words[..header.len()].copy_from_slice(header);
    let file = device::open("/dev/rio_cm").unwrap();
    // SAFETY: The buffer has room for all that any caller asks for, and for all that there is.
    unsafe { ioctl(&file, _IOWR::<u32>(b'c'.into(), request), &mut words) }.unwrap();
    drop(file);
    sh("rmmod rio_cm");
    words
}

fn assert_list(words: [u32; 8], expected: &[u32]) {
    let (written, rest) = words.split_at(expected.len());
    assert_eq!(written, expected);
    assert!(
        rest.iter().all(|&word| word == UNTOUCHED),
        "words follow the list: {rest:x?}"
    );
}

pub fn no_room_for_endpoints() {
    assert_list(list(ENDPOINT_LIST, &[0, 0]), &[0, 0]);
}

pub fn spare_room_for_endpoints() {
    assert_list(list(ENDPOINT_LIST, &[6, 0]), &[3, 0, 1, 2, 3]);
}

pub fn little_room_for_ports() {
    let stub = Stub::load("");
    assert_list(list(PORT_LIST, &[1]), &[2, 0]);
    stub.unload();
}

/// The host is its own peer, through the switch.
pub fn overflow_is_logged() {
    const SERVICE: u16 = 77;
    const QUEUED: u32 = 128;
    const SIZE: usize = 64;
    scan();
    sh("modprobe rio_cm");
    let port = Mport::open();
    port.add_device(0, ENDPOINT, 0x77, "self").unwrap();

    let listener = Channel::listen(SERVICE).unwrap();
    let connecting = thread::spawn(|| Channel::connect(0, SERVICE).unwrap());
    let receiver = listener.accept().unwrap();
    let sender = connecting.join().unwrap();
    for serial in 0..=QUEUED {
        wait_for("room to send", || {
            errno(sender.send(&pattern(serial, SIZE))) == 0
        });
    }
    thread::sleep(SETTLE);
    for serial in 0..QUEUED {
        let (buffer, _) = receiver.receive().unwrap();
        assert_holds(
            &buffer[HEADER_SIZE..],
            &pattern(serial, SIZE)[HEADER_SIZE..],
        );
    }
    assert!(
        logged(&["rio_cm", "message dropped"]),
        "the loss was silent"
    );

    drop((listener, sender, receiver));
    port.delete_device("self").unwrap();
    sh("rmmod rio_cm");
}
