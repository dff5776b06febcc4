// SPDX-License-Identifier: GPL-2.0

//! Packets in words, for the trace.

use std::fmt::{self, Display, Formatter};

use super::{Body, Packet, ReadKind, WriteKind};
use crate::text::to_hex;

/// The length and the start of a payload.
struct Data<'a>(&'a [u8]);

impl Display for Data<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self.0.len() {
            0 => Ok(()),
            len @ 1..=16 => write!(f, " len={len} data={}", to_hex(self.0)),
            len => write!(f, " len={len} data={}..", to_hex(&self.0[..16])),
        }
    }
}

impl Display for Packet {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(
            f,
            "{:#x}>{:#x} prio={} {}",
            self.source, self.dest, self.priority, self.body
        )
    }
}

impl Display for Body {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Self::Read {
                kind,
                tid,
                address,
                len,
            } => {
                match kind {
                    ReadKind::Plain => write!(f, "NREAD")?,
                    _ => write!(f, "ATOMIC {kind:?}")?,
                }
                write!(f, " tid={tid} address={address:#x} len={len}")
            }
            Self::Write {
                kind,
                tid,
                address,
                data,
            } => {
                match kind {
                    WriteKind::Streaming => write!(f, "SWRITE")?,
                    WriteKind::Plain => write!(f, "NWRITE")?,
                    WriteKind::WithResponse => write!(f, "NWRITE_R tid={tid}")?,
                    _ => write!(f, "ATOMIC {kind:?} tid={tid}")?,
                }
                write!(f, " address={address:#x}{}", Data(data))
            }
            Self::MaintRead {
                tid,
                hop,
                offset,
                len,
            } => {
                write!(
                    f,
                    "MAINT_READ tid={tid} hop={hop} offset={offset:#x} len={len}"
                )
            }
            Self::MaintWrite {
                tid,
                hop,
                offset,
                data,
            } => {
                write!(
                    f,
                    "MAINT_WRITE tid={tid} hop={hop} offset={offset:#x}{}",
                    Data(data)
                )
            }
            Self::MaintResponse {
                status, tid, data, ..
            } => {
                write!(f, "MAINT_RESPONSE {status:?} tid={tid}{}", Data(data))
            }
            Self::PortWrite { data, .. } => write!(f, "PORT_WRITE{}", Data(data)),
            Self::Doorbell { tid, info } => write!(f, "DOORBELL tid={tid} info={info:#06x}"),
            Self::Message {
                segments,
                segment,
                letter,
                mailbox,
                data,
                ..
            } => {
                write!(f, "MESSAGE mailbox={mailbox} letter={letter} ")?;
                write!(f, "segment={segment}/{segments}{}", Data(data))
            }
            Self::Response { status, tid, data } => {
                write!(f, "RESPONSE {status:?} tid={tid}{}", Data(data))
            }
            Self::MessageResponse {
                status,
                letter,
                mailbox,
                segment,
            } => {
                write!(
                    f,
                    "MESSAGE_RESPONSE {status:?} mailbox={mailbox} letter={letter} "
                )?;
                write!(f, "segment={segment}")
            }
            Self::FlowControl {
                xon: true, flow, ..
            } => write!(f, "XON flow={flow}"),
            Self::FlowControl {
                xon: false, flow, ..
            } => write!(f, "XOFF flow={flow}"),
            Self::Malformed { ftype, bytes } => write!(f, "MALFORMED ftype={ftype}{}", Data(bytes)),
        }
    }
}
