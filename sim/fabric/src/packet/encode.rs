// SPDX-License-Identifier: GPL-2.0

//! From packets to bytes.

use super::span::{self, Size};
use super::{Body, Frame, Packet, WriteKind};

impl Packet {
    /// # Panics
    ///
    /// If no size code fits the request, which is a mistake in a model: see [`span`].
    pub fn encode(&self) -> Frame {
        let mut bytes = Vec::with_capacity(280);
        bytes.push(self.critical.into());
        bytes.push(self.priority << 6 | u8::from(self.large_ids) << 4 | self.ftype());
        for id in [self.dest, self.source] {
            bytes.extend(&id.to_be_bytes()[usize::from(!self.large_ids)..]);
        }
        bytes.extend(self.body.encode());
        Frame::seal(bytes)
    }
}

fn legal(size: Option<Size>) -> Size {
    size.expect("a model sent a span that no size code describes")
}

fn address_word(address: u64, wdptr: u8) -> [u8; 4] {
    (address as u32 & !7 | u32::from(wdptr) << 2 | (address >> 32) as u32 & 3).to_be_bytes()
}

fn request(ttype: u8, size: Size, tid: u8, word: [u8; 4], payload: &[u8]) -> Vec<u8> {
    [&[ttype << 4 | size.code, tid], &word[..], payload].concat()
}

fn maintenance(ttype: u8, size: Size, tid: u8, hop: u8, offset: u32, data: &[u8]) -> Vec<u8> {
    let mut word = address_word(offset.into(), size.wdptr);
    word[0] = hop;
    request(ttype, size, tid, word, &span::place(offset.into(), data))
}

fn write(kind: WriteKind, tid: u8, address: u64, data: &[u8]) -> Vec<u8> {
    let operands = if kind == WriteKind::CompareAndSwap {
        2
    } else {
        1
    };
    let len = data.len() / operands;
    let size = legal(Size::of_write(address, len));
    let payload: Vec<_> = data
        .chunks(len)
        .map(|operand| span::place(address, operand))
        .collect();
    request(
        kind as u8,
        size,
        tid,
        address_word(address, size.wdptr),
        &payload.concat(),
    )
}

impl Body {
    /// The fields that follow the ids.
    pub(crate) fn encode(&self) -> Vec<u8> {
        match *self {
            Self::Read {
                kind,
                tid,
                address,
                len,
            } => {
                let size = legal(Size::of_read(address, len));
                request(
                    kind as u8,
                    size,
                    tid,
                    address_word(address, size.wdptr),
                    &[],
                )
            }
            Self::Write {
                kind: WriteKind::Streaming,
                address,
                ref data,
                ..
            } => [&address_word(address, 0), &data[..]].concat(),
            Self::Write {
                kind,
                tid,
                address,
                ref data,
            } => write(kind, tid, address, data),
            Self::MaintRead {
                tid,
                hop,
                offset,
                len,
            } => maintenance(
                0,
                legal(Size::of_read(offset.into(), len)),
                tid,
                hop,
                offset,
                &[],
            ),
            Self::MaintWrite {
                tid,
                hop,
                offset,
                ref data,
            } => {
                let size = legal(Size::of_write(offset.into(), data.len()));
                maintenance(1, size, tid, hop, offset, data)
            }
            Self::MaintResponse {
                write,
                status,
                tid,
                ref data,
            } => {
                let ttype = 2 + u8::from(write);
                [&[ttype << 4 | status as u8, tid, 0xff, 0, 0, 0], &data[..]].concat()
            }
            Self::PortWrite { hop, ref data } => {
                maintenance(4, legal(Size::of_write(0, data.len())), 0, hop, 0, data)
            }
            Self::Doorbell { tid, info } => [[0, tid], info.to_be_bytes()].concat(),
            Self::Message {
                segments,
                segment,
                segment_size,
                letter,
                mailbox,
                ref data,
            } => {
                let ssize = segment_size.ilog2() as u8 + 6;
                let low = if segments == 1 { mailbox >> 2 } else { segment };
                [
                    &[
                        (segments - 1) << 4 | ssize,
                        message_info(letter, mailbox, low),
                    ],
                    &data[..],
                ]
                .concat()
            }
            Self::Response {
                status,
                tid,
                ref data,
            } => {
                let ttype = if data.is_empty() { 0 } else { 8 };
                [&[ttype << 4 | status as u8, tid], &data[..]].concat()
            }
            Self::MessageResponse {
                status,
                letter,
                mailbox,
                segment,
            } => {
                vec![
                    1 << 4 | status as u8,
                    message_info(letter, mailbox, segment),
                ]
            }
            Self::FlowControl {
                xon,
                flow,
                from_endpoint,
            } => {
                vec![u8::from(xon) << 7, flow << 1 | u8::from(from_endpoint)]
            }
            Self::Malformed { ref bytes, .. } => bytes.clone(),
        }
    }
}

fn message_info(letter: u8, mailbox: u8, segment: u8) -> u8 {
    letter << 6 | (mailbox & 3) << 4 | segment & 0xf
}
