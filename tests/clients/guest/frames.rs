// SPDX-License-Identifier: GPL-2.0

//! Raw Ethernet frames over rionet.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::{AsRawFd, FromRawFd};
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use testkit::client::LARGEST_MESSAGE;
use testkit::device::{readable_within, result};
use testkit::system::{attribute, number, statistic};
use testkit::traffic::assert_holds;
use testkit::{PATIENCE, errno, pattern, sh, simctl, wait_for};

use crate::pair::peer_id;

/// IEEE's type for local experiments.
const EXPERIMENT: u16 = 0x88b5;
const HEADER: usize = 14;

/// A packet socket on `eth0`.
pub fn socket(protocol: u16) -> File {
    const ROOM: i32 = 64 << 20;
    // SAFETY: This call takes no address.
    let fd = result(unsafe { libc::socket(libc::AF_PACKET, libc::SOCK_RAW, 0) }).unwrap();
    // SAFETY: The descriptor is new, so nothing else owns it.
    let socket = unsafe { File::from_raw_fd(fd) };
    let address = libc::sockaddr_ll {
        sll_family: libc::AF_PACKET as u16,
        sll_protocol: protocol.to_be(),
        sll_ifindex: number(&attribute("/sys/class/net/eth0/ifindex")) as i32,
        sll_hatype: 0,
        sll_pkttype: 0,
        sll_halen: 0,
        sll_addr: [0; 8],
    };
    let (fd, size) = (socket.as_raw_fd(), size_of_val(&address) as u32);
    // SAFETY: The address is valid for the size beside it.
    result(unsafe { libc::bind(fd, (&raw const address).cast(), size) }).unwrap();
    // The sender's share must exceed rionet's ring, or the socket would stop it first.
    for option in [libc::SO_RCVBUFFORCE, libc::SO_SNDBUFFORCE] {
        let room = std::ptr::from_ref(&ROOM).cast();
        // SAFETY: The value is an `i32`, as the size says.
        result(unsafe { libc::setsockopt(fd, libc::SOL_SOCKET, option, room, 4) }).unwrap();
    }
    socket
}

fn first_word(bytes: &[u8]) -> u32 {
    u32::from_be_bytes(*bytes.first_chunk().unwrap())
}

fn payload(serial: u32) -> Vec<u8> {
    pattern(serial, 50 + serial as usize * 37 % 4000)
}

/// Both guests run this. Two threads in each send, one of them broadcasts, into a ring that fills.
///
/// Prints four counts of frames: sent, received, dropped by the network stack, and failed to send.
pub fn flood() {
    let each = testkit::amount(300, 1000);
    let mut receiver = socket(EXPERIMENT);
    let unicast = [0, 1, 0, 1, 0, peer_id() as u8];
    sh("barrier");

    thread::scope(|scope| {
        for (first, destination) in [(0, unicast), (each, [0xff; 6])] {
            scope.spawn(move || {
                let mut sender = socket(0);
                let header = [&destination[..], &[2; 6], &EXPERIMENT.to_be_bytes()].concat();
                for serial in first..first + each {
                    let frame = [&header[..], &payload(serial)].concat();
                    wait_for("room in the queue", || match errno(sender.write(&frame)) {
                        0 => true,
                        libc::ENOBUFS => false,
                        error => panic!("errno {error} from a send"),
                    });
                }
            });
        }
    });
    // A ping follows the frames through the same queues, so its answer shows that they are in.
    sh(&format!(
        "barrier; until ping -c 1 10.0.0.{} >/dev/null; do :; done",
        peer_id() + 1
    ));

    let mut seen = BTreeSet::new();
    let mut frame = [0; LARGEST_MESSAGE];
    while readable_within(&receiver, Duration::ZERO) {
        receiver.read_exact(&mut frame).unwrap();
        let serial = first_word(&frame[HEADER..]);
        assert_holds(&frame[HEADER..], &payload(serial));
        assert!(seen.insert(serial), "{serial} came twice");
    }
    let dropped = number(&attribute("/sys/class/net/eth0/statistics/rx_dropped"));
    println!(
        "{} {} {dropped} {}",
        2 * each,
        seen.len(),
        statistic("messages_failed")
    );
}

/// Both clients set up after they open their mailbox, while messages already come.
pub fn opening_under_flood() {
    const LENGTH: usize = 256;
    sh("modprobe rionet");
    let mut receiver = socket(libc::ETH_P_ALL as u16);
    let done = AtomicBool::new(false);

    thread::scope(|scope| {
        for (node, mailbox) in [("node1", 0), ("node2", 1)] {
            let burst =
                format!("message {node} host {mailbox} {LENGTH} count=100 gap=1000000 retries=0");
            let done = &done;
            scope.spawn(move || {
                while !done.load(Ordering::Relaxed) {
                    simctl(&burst);
                }
            });
        }
        thread::sleep(Duration::from_millis(50));
        sh("modprobe rio_cm & ip link set eth0 up; wait $!");

        let mut frame = [0; LARGEST_MESSAGE];
        let mut received = 0;
        while received < 500 {
            assert!(
                readable_within(&receiver, PATIENCE),
                "only {received} frames came"
            );
            // The socket reports once that its interface was down.
            if errno(receiver.read_exact(&mut frame)) != libc::ENETDOWN {
                assert_holds(&frame, &pattern(first_word(&frame), LENGTH));
                received += 1;
            }
        }
        done.store(true, Ordering::Relaxed);
    });
}
