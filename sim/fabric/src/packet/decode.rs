// SPDX-License-Identifier: GPL-2.0

//! From bytes, which may be anything, to packets.

use super::span::{self, MAX_PAYLOAD, Size};
use super::{Body, Frame, Packet, ReadKind, Status, WriteKind, ftype};

const MAX_MAINTENANCE: usize = 64;

impl Packet {
    /// `None` if even the ids cannot be read. The CRC is the link's business and is not checked.
    pub fn decode(frame: &Frame) -> Option<Self> {
        let bytes = frame.without_early_crc();
        let (&[first, second], rest) = bytes.split_first_chunk()?;
        let (large_ids, dest, source, rest) = match (second >> 4 & 3, rest) {
            (0, &[dest, source, ref rest @ ..]) => (false, [0, dest], [0, source], rest),
            (1, &[d1, d0, s1, s0, ref rest @ ..]) => (true, [d1, d0], [s1, s0], rest),
            _ => return None,
        };
        let ftype = second & 0xf;
        let body = body(ftype, rest).unwrap_or_else(|| {
            let unpadded = rest.strip_suffix(&[0, 0]).unwrap_or(rest);
            Body::Malformed {
                ftype,
                bytes: unpadded[..unpadded.len().saturating_sub(2)].to_vec(),
            }
        });
        Some(Self {
            priority: second >> 6,
            critical: first & 1 != 0,
            large_ids,
            dest: u16::from_be_bytes(dest),
            source: u16::from_be_bytes(source),
            body,
        })
    }
}

/// Splits into `N` bytes of fields and whole double-words, leaving off the CRC and padding.
fn split<const N: usize>(bytes: &[u8]) -> Option<([u8; N], &[u8])> {
    let (fields, rest) = bytes.split_first_chunk()?;
    let (payload, trailer) = rest.split_at(rest.len() & !7);
    (matches!(trailer.len(), 2 | 4) && payload.len() <= MAX_PAYLOAD).then_some((*fields, payload))
}

fn body(ftype: u8, bytes: &[u8]) -> Option<Body> {
    match ftype {
        ftype::READ => read(split(bytes)?),
        ftype::WRITE => write(split(bytes)?),
        ftype::STREAMING_WRITE => {
            let (word, payload) = split(bytes)?;
            let (address, data) = (double_word_address(word), payload.to_vec());
            let kind = WriteKind::Streaming;
            (!data.is_empty()).then_some(Body::Write {
                kind,
                tid: 0,
                address,
                data,
            })
        }
        ftype::FLOW_CONTROL => {
            let ([state, flow], payload) = split(bytes)?;
            let (xon, from_endpoint) = (state & 0x80 != 0, flow & 1 != 0);
            payload.is_empty().then_some(Body::FlowControl {
                xon,
                flow: flow >> 1,
                from_endpoint,
            })
        }
        ftype::MAINTENANCE => maintenance(split(bytes)?),
        ftype::DOORBELL => {
            let ([_, tid, info @ ..], payload) = split::<4>(bytes)?;
            payload.is_empty().then_some(Body::Doorbell {
                tid,
                info: u16::from_be_bytes(info),
            })
        }
        ftype::MESSAGE => message(split(bytes)?),
        ftype::RESPONSE => response(split(bytes)?),
        _ => None,
    }
}

fn double_word_address(word: [u8; 4]) -> u64 {
    let word = u64::from(u32::from_be_bytes(word));
    word & !7 | (word & 3) << 32
}

fn size(kind_and_size: u8, word: [u8; 4]) -> Size {
    Size {
        code: kind_and_size & 0xf,
        wdptr: word[3] >> 2 & 1,
    }
}

fn suits_atomics(size: Size) -> bool {
    matches!(size.bytes(), 1 | 2 | 4)
}

/// The bytes that a write of `size` stores, if the payload agrees with it.
fn written(size: Size, payload: &[u8]) -> Option<Vec<u8>> {
    let ceiling = size.bytes().max(8);
    if !size.allows_writes() || payload.is_empty() || payload.len() > ceiling {
        return None;
    }
    span::extract(payload, size.lane() as u64, size.bytes().min(payload.len())).map(Vec::from)
}

fn status(field: u8) -> Option<Status> {
    [Status::Done, Status::Retry, Status::Error]
        .into_iter()
        .find(|&s| s as u8 == field & 0xf)
}

fn read(([first, tid, word @ ..], payload): ([u8; 6], &[u8])) -> Option<Body> {
    use ReadKind::*;
    let kind = [Plain, Increment, Decrement, Set, Clear]
        .into_iter()
        .find(|&k| k as u8 == first >> 4)?;
    let size = size(first, word);
    let address = double_word_address(word) + size.lane() as u64;
    let legal = payload.is_empty() && (kind == Plain || suits_atomics(size));
    legal.then_some(Body::Read {
        kind,
        tid,
        address,
        len: size.bytes(),
    })
}

fn write(([first, tid, word @ ..], payload): ([u8; 6], &[u8])) -> Option<Body> {
    use WriteKind::*;
    let kinds = [Plain, WithResponse, Swap, CompareAndSwap, TestAndSwap];
    let kind = kinds.into_iter().find(|&kind| kind as u8 == first >> 4)?;
    let size = size(first, word);
    let data = if kind == CompareAndSwap {
        let (compare, store) = payload.split_at_checked(8)?;
        [written(size, compare)?, written(size, store)?].concat()
    } else {
        written(size, payload)?
    };
    let address = double_word_address(word) + size.lane() as u64;
    (!kind.is_atomic() || suits_atomics(size)).then_some(Body::Write {
        kind,
        tid,
        address,
        data,
    })
}

fn maintenance(([first, tid, word @ ..], payload): ([u8; 6], &[u8])) -> Option<Body> {
    let (size, hop) = (size(first, word), word[0]);
    let offset = (u32::from_be_bytes(word) & 0x00ff_fff8) + size.lane() as u32;
    let len = size.bytes();
    let response = |write| {
        Some(Body::MaintResponse {
            write,
            status: status(first)?,
            tid,
            data: payload.to_vec(),
        })
    };
    match first >> 4 {
        2 if payload.len() <= MAX_MAINTENANCE => response(false),
        3 if payload.is_empty() => response(true),
        _ if !matches!(len, 4 | 8 | 16 | 32 | MAX_MAINTENANCE) => None,
        0 if payload.is_empty() => Some(Body::MaintRead {
            tid,
            hop,
            offset,
            len,
        }),
        1 => Some(Body::MaintWrite {
            tid,
            hop,
            offset,
            data: written(size, payload)?,
        }),
        4 => Some(Body::PortWrite {
            hop,
            data: written(size, payload)?,
        }),
        _ => None,
    }
}

fn message(([sizes, info], payload): ([u8; 2], &[u8])) -> Option<Body> {
    let (segments, ssize) = ((sizes >> 4) + 1, sizes & 0xf);
    let segment_size = (9..=14).contains(&ssize).then(|| 1 << (ssize - 6))?;
    let (letter, mailbox, low) = (info >> 6, info >> 4 & 3, info & 0xf);
    let (mailbox, segment) = if segments == 1 {
        (low << 2 | mailbox, 0)
    } else {
        (mailbox, low)
    };
    let shortest = if segment + 1 == segments {
        8
    } else {
        segment_size
    };
    let legal = segment < segments && (shortest..=segment_size).contains(&payload.len());
    legal.then(|| Body::Message {
        segments,
        segment,
        segment_size,
        letter,
        mailbox,
        data: payload.to_vec(),
    })
}

fn response(([first, tid], payload): ([u8; 2], &[u8])) -> Option<Body> {
    let status = status(first)?;
    match (first >> 4, payload.is_empty(), status) {
        (0, true, _) | (8, false, Status::Done) | (8, true, Status::Error) => {
            Some(Body::Response {
                status,
                tid,
                data: payload.to_vec(),
            })
        }
        (1, true, _) => {
            let (letter, mailbox, segment) = (tid >> 6, tid >> 4 & 3, tid & 0xf);
            Some(Body::MessageResponse {
                status,
                letter,
                mailbox,
                segment,
            })
        }
        _ => None,
    }
}
