// SPDX-License-Identifier: GPL-2.0

//! The logical and transport layer part of the Error Management block.

use crate::{Body, Packet};

pub const IO_ERROR_RESPONSE: u32 = 0x8000_0000;
pub const MESSAGE_ERROR_RESPONSE: u32 = 0x4000_0000;
pub const MESSAGE_FORMAT: u32 = 0x1000_0000;
pub const ILLEGAL_DECODE: u32 = 0x0800_0000;
pub const WRONG_TARGET: u32 = 0x0400_0000;
pub const SEGMENT_TIMEOUT: u32 = 0x0200_0000;
pub const RESPONSE_TIMEOUT: u32 = 0x0100_0000;
pub const UNSOLICITED_RESPONSE: u32 = 0x0080_0000;
pub const UNSUPPORTED: u32 = 0x0040_0000;

#[derive(Default)]
pub struct LogicalErrors {
    pub detect: u32,
    pub enable: u32,
    /// Address high and low, ids, and control.
    capture: [u32; 4],
    /// Whether an enabled error hides later ones until it is cleared.
    pub(crate) locks: bool,
}

impl LogicalErrors {
    /// Whether an enabled error waits to be cleared.
    pub fn pending(&self) -> bool {
        self.detect & self.enable != 0
    }

    /// Notes an error that `packet` met or caused. Returns whether it was captured.
    pub fn record(&mut self, bits: u32, packet: &Packet) -> bool {
        let was_pending = self.pending();
        if !(was_pending && self.locks) {
            self.detect |= bits;
        }
        let captured = !was_pending && bits & self.enable != 0;
        if captured {
            self.capture = capture(packet);
        }
        captured
    }

    /// The register at `offset` in the block.
    pub(crate) fn register(&mut self, offset: u32) -> Option<&mut u32> {
        match offset {
            0x08 => Some(&mut self.detect),
            0x0c => Some(&mut self.enable),
            0x10..0x20 => self.capture.get_mut((offset as usize - 0x10) / 4),
            _ => None,
        }
    }
}

fn capture(packet: &Packet) -> [u32; 4] {
    let address = match packet.body {
        Body::Read { address, .. } | Body::Write { address, .. } => address,
        Body::MaintRead { offset, .. } | Body::MaintWrite { offset, .. } => offset.into(),
        _ => 0,
    };
    let fields = packet.body.encode();
    let field = |index| u32::from(fields.get(index).copied().unwrap_or(0));
    let (ttype, message_info) = match packet.body {
        Body::Write { kind, .. } => (kind as u32, 0),
        Body::Message { .. } => (0, field(1)),
        Body::MessageResponse { .. } => (field(0) >> 4, field(1)),
        _ => (field(0) >> 4, 0),
    };
    [
        0,
        address as u32 & !7 | (address >> 32) as u32 & 3,
        u32::from(packet.dest) << 16 | u32::from(packet.source),
        u32::from(packet.ftype()) << 28 | ttype << 24 | message_info << 16,
    ]
}
