// SPDX-License-Identifier: GPL-2.0

//! Sorts the packets that arrive, and serves those that need no queue.

use sim_fabric::{Body, Context, Packet, ReadKind, Status, logical, maintain};

use crate::C645x;
use crate::control::Block;
use crate::interrupts::Group;

const INBOUND_DMA_ERROR: u32 = 1 << 6;

impl C645x {
    pub(crate) fn take_packet(&mut self, cx: &mut Context, packet: &Packet) {
        if !self.common.control.owns_id(packet) && !self.common.config.takes_any_destination(packet)
        {
            return;
        }
        if packet.priority == 3 && packet.expects_response() {
            return self
                .common
                .note_logical_error(cx, logical::ILLEGAL_DECODE, packet);
        }
        let answer = match packet.body {
            Body::Malformed { ftype: 11, .. } => self.reject(cx, logical::MESSAGE_FORMAT, packet),
            Body::Malformed { .. } => self.reject(cx, logical::ILLEGAL_DECODE, packet),
            Body::Response { .. } | Body::MaintResponse { .. } | Body::MessageResponse { .. } => {
                if !self.lsus.take_response(cx, &mut self.common, packet)
                    && !self.txu.take_response(cx, &mut self.common, packet)
                {
                    self.common
                        .note_logical_error(cx, logical::UNSOLICITED_RESPONSE, packet);
                }
                None
            }
            Body::FlowControl { xon, .. } => return self.common.take_flow_control(cx, packet, xon),
            Body::Message { .. } if self.common.control.is_on(Block::Rxu) => {
                packet.answer(self.rxu.take_segment(cx, &mut self.common, packet), &[])
            }
            Body::Message { .. } => None,
            _ if self.common.control.is_on(Block::Mau) => self.serve(cx, packet),
            _ => None,
        };
        if let Some(answer) = answer {
            cx.port(0).send(answer);
        }
    }

    /// The memory access unit.
    fn serve(&mut self, cx: &mut Context, packet: &Packet) -> Option<Packet> {
        let read = match packet.body {
            Body::PortWrite { ref data, .. } => {
                self.common.take_port_write(data);
                return None;
            }
            Body::Doorbell { info, .. } => return packet.answer(self.take_doorbell(info), &[]),
            Body::MaintRead { len: 4, .. } => return maintain(self, cx, packet),
            Body::MaintWrite { ref data, .. } if data.len() == 4 => {
                return maintain(self, cx, packet);
            }
            Body::Read {
                kind: ReadKind::Plain,
                address,
                len,
                ..
            } => address
                .try_into()
                .ok()
                .and_then(|address| self.common.memory.read(cx, address, len)),
            Body::Write {
                kind,
                address,
                ref data,
                ..
            } if !kind.is_atomic() => address
                .try_into()
                .is_ok_and(|address| self.common.memory.write(cx, address, data))
                .then(Vec::new),
            _ => return self.reject(cx, logical::UNSUPPORTED, packet),
        };
        match read {
            Some(data) => packet.answer(Status::Done, &data),
            None => self.reject(cx, INBOUND_DMA_ERROR, packet),
        }
    }

    fn reject(&mut self, cx: &mut Context, error: u32, packet: &Packet) -> Option<Packet> {
        self.common.note_logical_error(cx, error, packet);
        packet.answer(Status::Error, &[])
    }

    fn take_doorbell(&mut self, info: u16) -> Status {
        let allowed = if self.common.options.doorbell_ignores_bit_4 {
            0x7f
        } else {
            0x6f
        };
        let (register, bit) = (
            Group::Doorbell(usize::from(info >> 5)),
            u32::from(info & 0xf),
        );
        if info & !allowed != 0 {
            Status::Error
        } else if self.common.interrupts.is_raised(register, bit) {
            Status::Retry
        } else {
            self.common.interrupts.raise(register, bit);
            self.common.counters.doorbells_received += 1;
            Status::Done
        }
    }
}
