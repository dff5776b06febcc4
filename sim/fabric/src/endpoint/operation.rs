// SPDX-License-Identifier: GPL-2.0

//! What an endpoint can be told to send, and the packets that it takes.

use super::hostile;
use super::memory::pattern;
use crate::span::{self, MAX_PAYLOAD};
use crate::{Body, Random, ReadKind, WriteKind};

/// Packets of one transfer that are under way at a time.
const BATCH: usize = 16;

pub(super) enum Payload {
    Bytes(Vec<u8>),
    /// Each repetition adds one to the seed.
    Pattern {
        seed: u32,
        len: usize,
    },
}

pub(super) enum Operation {
    Doorbell {
        info: u16,
        step: u16,
    },
    /// No more than `segments` are sent, however long the message claims to be.
    Message {
        mailbox: u8,
        payload: Payload,
        segments: usize,
    },
    Read {
        address: u64,
        len: usize,
    },
    Write {
        kind: WriteKind,
        address: u64,
        len: usize,
        seed: u32,
    },
    /// The same one packet each time.
    Single(Body),
    Hostile(Random),
}

impl Operation {
    /// The next packets of repetition `index`, from byte `*done` on. None are left when the
    /// result is empty. Transaction ids and letters are the initiator's to fill in.
    pub fn batch(&mut self, index: u32, done: &mut usize) -> Vec<Body> {
        match *self {
            Self::Read { address, len } => {
                transfer(address, len, done, span::read_len, |at, len| Body::Read {
                    kind: ReadKind::Plain,
                    tid: 0,
                    address: address + at as u64,
                    len,
                })
            }
            Self::Write {
                kind,
                address,
                len,
                seed,
            } => transfer(address, len, done, span::write_len, |at, len| {
                let data = pattern(seed.wrapping_add(index), at).take(len).collect();
                Body::Write {
                    kind,
                    tid: 0,
                    address: address + at as u64,
                    data,
                }
            }),
            _ if std::mem::replace(done, 1) != 0 => Vec::new(),
            Self::Doorbell { info, step } => {
                vec![Body::Doorbell {
                    tid: 0,
                    info: info.wrapping_add(step.wrapping_mul(index as u16)),
                }]
            }
            Self::Message {
                mailbox,
                payload: Payload::Bytes(ref bytes),
                segments,
            } => message(mailbox, bytes, segments),
            Self::Message {
                mailbox,
                payload: Payload::Pattern { seed, len },
                segments,
            } => {
                let bytes: Vec<_> = pattern(seed.wrapping_add(index), 0).take(len).collect();
                message(mailbox, &bytes, segments)
            }
            Self::Single(ref body) => vec![body.clone()],
            Self::Hostile(ref mut random) => vec![hostile::body(random)],
        }
    }
}

fn transfer(
    address: u64,
    len: usize,
    done: &mut usize,
    longest: fn(u64, usize) -> usize,
    body: impl Fn(usize, usize) -> Body,
) -> Vec<Body> {
    let mut batch = Vec::new();
    while *done < len && batch.len() < BATCH {
        let packet_len = longest(address + *done as u64, len - *done);
        batch.push(body(*done, packet_len));
        *done += packet_len;
    }
    batch
}

fn message(mailbox: u8, bytes: &[u8], limit: usize) -> Vec<Body> {
    let segment_size = bytes.len().next_power_of_two().min(MAX_PAYLOAD);
    let segments = bytes.len().div_ceil(segment_size) as u8;
    let body = |(segment, data): (u8, &[u8])| Body::Message {
        segments,
        segment,
        segment_size,
        letter: 0,
        mailbox,
        data: data.to_vec(),
    };
    (0..)
        .zip(bytes.chunks(segment_size))
        .take(limit)
        .map(body)
        .collect()
}
