// SPDX-License-Identifier: GPL-2.0

//! TCP over rionet, between 10.0.0.1 and 10.0.0.2.

use std::io::{Read, Write};
use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::thread;

use testkit::{PATIENCE, amount, pattern, sh};

use crate::pair::{own_id, peer_id};

const SERVICE: u16 = 7777;
const BLOCK: usize = 64 << 10;

fn block(sender: u16, index: u32) -> Vec<u8> {
    pattern(u32::from(sender) << 16 | index, BLOCK)
}

/// Both guests run this. Each sends up to 16 MiB, and compares every byte that the other sends.
pub fn both_ways() {
    let (us, them) = (own_id(), peer_id());
    let blocks = amount(32, 256);
    let listener = TcpListener::bind((Ipv4Addr::UNSPECIFIED, SERVICE)).unwrap();
    sh("barrier");
    let mut outgoing =
        TcpStream::connect((Ipv4Addr::new(10, 0, 0, them as u8 + 1), SERVICE)).unwrap();
    let (mut incoming, _) = listener.accept().unwrap();
    incoming.set_read_timeout(Some(PATIENCE)).unwrap();

    thread::scope(|scope| {
        scope.spawn(|| {
            for index in 0..blocks {
                outgoing.write_all(&block(us, index)).unwrap();
            }
            outgoing.shutdown(Shutdown::Write).unwrap();
        });
        let mut received = vec![0; BLOCK];
        for index in 0..blocks {
            incoming.read_exact(&mut received).unwrap();
            assert!(received == block(them, index), "block {index} differs");
        }
        assert_eq!(
            incoming.read(&mut received).unwrap(),
            0,
            "more than was sent"
        );
    });
    // TCP would repair a damaged segment unseen.
    assert_eq!(
        sh("awk '/^Tcp: [0-9]/ { print $NF }' /proc/net/snmp"),
        "0\n",
        "checksum errors"
    );
}
