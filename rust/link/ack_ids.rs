// SPDX-License-Identifier: GPL-2.0

//! The sequence numbers of a link, and the registers that hold them.

use crate::regs::{self, link, status, Map, Register};

/// Written with the ackIDs, discards the packets not yet acknowledged.
const DISCARD: u32 = 1 << 31;

/// The sequence numbers of one end of a link.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
pub struct AckIds {
    /// What the next packet received must carry.
    pub inbound: u32,
    /// The oldest packet sent and not yet acknowledged.
    pub outstanding: u32,
    /// What the next packet sent will carry.
    pub outbound: u32,
}

impl AckIds {
    /// Encodes [`regs::ACK_IDS`].
    pub fn into_raw(self) -> u32 {
        (self.inbound << 24) | (self.outstanding << 8) | self.outbound
    }

    /// Whether every packet sent has been acknowledged.
    pub fn is_idle(self) -> bool {
        self.outstanding == self.outbound
    }
}

/// How wide a port's ackIDs are on its present link, and where it keeps them.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub struct Numbering {
    map: Map,
    mask: u32,
}

impl Numbering {
    /// That of a port with `map` whose status register reads `status`.
    pub fn new(map: Map, status: u32) -> Self {
        let mask = match (status & status::IDLE_SEQUENCE, map) {
            (status::IDLE_SEQUENCE, Map::Two) => 0xfff,
            (sequence, _) if sequence & status::IDLE2_ACTIVE != 0 => 0x3f,
            _ => 0x1f,
        };
        Self { map, mask }
    }

    /// That of the port at the other end of the link, which has `map`.
    pub fn opposite(self, map: Map) -> Self {
        Self { map, ..self }
    }

    /// The ackID after which zero comes again.
    pub fn last(self) -> u32 {
        self.mask
    }

    /// The ackIDs of a port that has nothing unacknowledged.
    pub fn idle(self, inbound: u32, outbound: u32) -> AckIds {
        AckIds {
            inbound: inbound & self.mask,
            outstanding: outbound & self.mask,
            outbound: outbound & self.mask,
        }
    }

    /// The ackID that the partner expects, if [`regs::LINK_RESPONSE`] holds its answer.
    pub fn expected(self, response: u32) -> Option<u32> {
        (response & link::VALID != 0).then_some((response >> 5) & self.mask)
    }

    /// Reads a port's ackIDs through `get`.
    pub fn read<E>(self, mut get: impl FnMut(Register) -> Result<u32, E>) -> Result<AckIds, E> {
        let (inbound, outstanding, outbound) = match self.map {
            Map::One => get(regs::ACK_IDS).map(|all| (all >> 24, all >> 8, all))?,
            Map::Two => {
                let output = get(regs::OUTBOUND_ACK_IDS)?;
                (get(regs::INBOUND_ACK_ID)?, output >> 12, output)
            }
        };
        Ok(AckIds {
            outstanding: outstanding & self.mask,
            ..self.idle(inbound, outbound)
        })
    }

    /// The one write that gives a port the outbound ackIDs of `ids`, and discards its
    /// unacknowledged packets. With [`Map::One`] it sets the inbound ackID too.
    pub fn output_write(self, ids: AckIds) -> (Register, u32) {
        let (register, value) = match self.map {
            Map::One => (regs::ACK_IDS, ids.into_raw()),
            Map::Two => (
                regs::OUTBOUND_ACK_IDS,
                (ids.outstanding << 12) | ids.outbound,
            ),
        };
        (register, DISCARD | value)
    }

    /// The one write that gives a port the inbound ackID of `ids`. With [`Map::One`] it sets the
    /// outbound ones too.
    pub fn input_write(self, ids: AckIds) -> (Register, u32) {
        match self.map {
            Map::One => (regs::ACK_IDS, ids.into_raw()),
            Map::Two => (regs::INBOUND_ACK_ID, ids.inbound),
        }
    }

    /// The writes that give a port all of `ids`, and discard its unacknowledged packets.
    pub fn writes(self, ids: AckIds) -> impl Iterator<Item = (Register, u32)> {
        let input = (self.map == Map::Two).then(|| self.input_write(ids));
        input.into_iter().chain([self.output_write(ids)])
    }

    /// The writes that restart a port's output, and the input of the `sender` at the link's other
    /// end. They work while their responses cannot come back.
    ///
    /// The first names its own ackID, so it must be the next packet that the port takes. The port's
    /// errors are cleared only if its `status` is known, since that register holds settings too.
    pub fn restart(
        self,
        sender: AckIds,
        status: Option<u32>,
    ) -> impl Iterator<Item = (Register, u32)> {
        let ids = self.idle(sender.outstanding + 1, sender.inbound);
        let clear = status.map(|it| (regs::STATUS, status::clearing(it, status::STICKY)));
        let ask = (regs::LINK_REQUEST, link::INPUT_STATUS);
        [Some(self.output_write(ids)), clear, Some(ask)]
            .into_iter()
            .flatten()
    }
}
