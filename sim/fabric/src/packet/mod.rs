// SPDX-License-Identifier: GPL-2.0

//! Packets of the transport and logical layers, with 34-bit addresses.

mod decode;
mod display;
mod encode;
mod frame;
pub mod span;

pub use frame::Frame;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Packet {
    /// 0 to 3.
    pub priority: u8,
    /// The critical request flow bit.
    pub critical: bool,
    /// Whether the ids take 16 bits.
    pub large_ids: bool,
    pub dest: u16,
    pub source: u16,
    pub body: Body,
}

/// Addresses and offsets count bytes. A request holds exactly the bytes that it moves; a response
/// does not know their address, so it holds whole double-words (see [`span::extract`]).
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Body {
    Read {
        kind: ReadKind,
        tid: u8,
        address: u64,
        len: usize,
    },
    /// For compare-and-swap, `data` is the value to compare followed by the value to store.
    Write {
        kind: WriteKind,
        tid: u8,
        address: u64,
        data: Vec<u8>,
    },
    MaintRead {
        tid: u8,
        hop: u8,
        offset: u32,
        len: usize,
    },
    MaintWrite {
        tid: u8,
        hop: u8,
        offset: u32,
        data: Vec<u8>,
    },
    MaintResponse {
        write: bool,
        status: Status,
        tid: u8,
        data: Vec<u8>,
    },
    PortWrite {
        hop: u8,
        data: Vec<u8>,
    },
    Doorbell {
        tid: u8,
        info: u16,
    },
    /// Only a message of one segment reaches mailboxes 4 to 63.
    Message {
        segments: u8,
        segment: u8,
        segment_size: usize,
        letter: u8,
        mailbox: u8,
        data: Vec<u8>,
    },
    Response {
        status: Status,
        tid: u8,
        data: Vec<u8>,
    },
    MessageResponse {
        status: Status,
        letter: u8,
        mailbox: u8,
        segment: u8,
    },
    /// The packet's source is the congested destination.
    FlowControl {
        xon: bool,
        flow: u8,
        from_endpoint: bool,
    },
    /// Whatever follows the ids in a packet that is none of the above. Switches still route it.
    Malformed {
        ftype: u8,
        bytes: Vec<u8>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReadKind {
    Plain = 0x4,
    Increment = 0xc,
    Decrement = 0xd,
    Set = 0xe,
    Clear = 0xf,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WriteKind {
    /// SWRITE, which has a format of its own and no transaction type.
    Streaming = 0x0,
    Plain = 0x4,
    WithResponse = 0x5,
    Swap = 0xc,
    CompareAndSwap = 0xd,
    TestAndSwap = 0xe,
}

impl WriteKind {
    pub fn is_atomic(self) -> bool {
        matches!(self, Self::Swap | Self::CompareAndSwap | Self::TestAndSwap)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Done = 0,
    Retry = 3,
    Error = 7,
}

mod ftype {
    pub const READ: u8 = 2;
    pub const WRITE: u8 = 5;
    pub const STREAMING_WRITE: u8 = 6;
    pub const FLOW_CONTROL: u8 = 7;
    pub const MAINTENANCE: u8 = 8;
    pub const DOORBELL: u8 = 10;
    pub const MESSAGE: u8 = 11;
    pub const RESPONSE: u8 = 13;
}

impl Packet {
    pub fn new(large_ids: bool, source: u16, dest: u16, priority: u8, body: Body) -> Self {
        Self {
            priority,
            critical: false,
            large_ids,
            dest,
            source,
            body,
        }
    }

    pub fn ftype(&self) -> u8 {
        match self.body {
            Body::Read { .. } => ftype::READ,
            Body::Write {
                kind: WriteKind::Streaming,
                ..
            } => ftype::STREAMING_WRITE,
            Body::Write { .. } => ftype::WRITE,
            Body::FlowControl { .. } => ftype::FLOW_CONTROL,
            Body::MaintRead { .. }
            | Body::MaintWrite { .. }
            | Body::MaintResponse { .. }
            | Body::PortWrite { .. } => ftype::MAINTENANCE,
            Body::Doorbell { .. } => ftype::DOORBELL,
            Body::Message { .. } => ftype::MESSAGE,
            Body::Response { .. } | Body::MessageResponse { .. } => ftype::RESPONSE,
            Body::Malformed { ftype, .. } => ftype,
        }
    }

    pub fn is_maintenance(&self) -> bool {
        self.ftype() == ftype::MAINTENANCE
    }

    pub fn is_atomic(&self) -> bool {
        match self.body {
            Body::Read { kind, .. } => kind != ReadKind::Plain,
            Body::Write { kind, .. } => kind.is_atomic(),
            _ => false,
        }
    }

    pub fn expects_response(&self) -> bool {
        self.answer(Status::Error, &[]).is_some()
    }

    /// Whether it is a request that has no response. Only those can be multicast.
    pub fn is_posted(&self) -> bool {
        matches!(
            self.body,
            Body::Write {
                kind: WriteKind::Plain | WriteKind::Streaming,
                ..
            } | Body::PortWrite { .. }
        )
    }

    /// The response to this request, if it has one. `data` is exactly the bytes that were read.
    pub fn answer(&self, status: Status, data: &[u8]) -> Option<Packet> {
        let in_lanes = |address| match status {
            Status::Done => span::place(address, data),
            _ => Vec::new(),
        };
        let body = match self.body {
            Body::Write {
                kind: WriteKind::Plain | WriteKind::Streaming,
                ..
            } => return None,
            Body::Read { tid, address, .. } | Body::Write { tid, address, .. } => Body::Response {
                status,
                tid,
                data: in_lanes(address),
            },
            Body::MaintRead { tid, offset, .. } => Body::MaintResponse {
                write: false,
                status,
                tid,
                data: in_lanes(offset.into()),
            },
            Body::MaintWrite { tid, .. } => Body::MaintResponse {
                write: true,
                status,
                tid,
                data: Vec::new(),
            },
            Body::Doorbell { tid, .. } => Body::Response {
                status,
                tid,
                data: Vec::new(),
            },
            Body::Message {
                segments,
                segment,
                letter,
                mailbox,
                ..
            } => {
                let segment = if segments == 1 { mailbox >> 2 } else { segment };
                Body::MessageResponse {
                    status,
                    letter,
                    mailbox: mailbox & 3,
                    segment,
                }
            }
            _ => return None,
        };
        let priority = (self.priority + 1).min(3);
        let response = Self::new(self.large_ids, self.dest, self.source, priority, body);
        Some(Self {
            critical: self.critical,
            ..response
        })
    }
}
