// SPDX-License-Identifier: GPL-2.0

//! Packets from a peer that is broken or means harm.
//!
//! They carry a good CRC and a sound header, so that switches deliver them. None is a write that
//! would decode: a peer may always rewrite a host's registers and windows, and that tests nothing.

use crate::{Body, Packet, Random, ReadKind, Status};

pub(super) fn body(random: &mut Random) -> Body {
    let status = [Status::Done, Status::Retry, Status::Error][random.below(3) as usize];
    let [tid, letter, mailbox, segment, ..] = random.bits().to_be_bytes();
    let (letter, mailbox, segment) = (letter % 4, mailbox % 4, segment % 16);
    match random.below(10) {
        0 => Body::Response {
            status,
            tid,
            data: Vec::new(),
        },
        1 => Body::MaintResponse {
            write: false,
            status,
            tid,
            data: double_words(random, 8),
        },
        2 => Body::MessageResponse {
            status,
            letter,
            mailbox,
            segment,
        },
        // One segment of a message whose other segments never come.
        3 => Body::Message {
            segments: 16,
            segment,
            segment_size: 256,
            letter,
            mailbox,
            data: bytes(random, 256),
        },
        4 => Body::PortWrite {
            hop: 0xff,
            data: double_words(random, 8),
        },
        5 => Body::FlowControl {
            xon: tid % 2 == 0,
            flow: tid / 2,
            from_endpoint: true,
        },
        6 => Body::Read {
            kind: ReadKind::Plain,
            tid,
            address: random.below(1 << 31) * 8,
            len: 256,
        },
        _ => malformed(random),
    }
}

/// As long as a link allows at most, which is more payload than any format does.
fn malformed(random: &mut Random) -> Body {
    loop {
        let len = if random.chance(25) {
            266
        } else {
            2 + 2 * random.below(132) as usize
        };
        let body = Body::Malformed {
            ftype: random.below(16) as u8,
            bytes: bytes(random, len),
        };
        let decodes = |large_ids| {
            let frame = Packet::new(large_ids, 0, 0, 0, body.clone()).encode();
            Packet::decode(&frame)
                .is_some_and(|packet| !matches!(packet.body, Body::Malformed { .. }))
        };
        if !decodes(false) && !decodes(true) {
            return body;
        }
    }
}

fn double_words(random: &mut Random, most: u64) -> Vec<u8> {
    let len = 8 * (1 + random.below(most) as usize);
    bytes(random, len)
}

fn bytes(random: &mut Random, len: usize) -> Vec<u8> {
    (0..len).map(|_| random.bits() as u8).collect()
}
