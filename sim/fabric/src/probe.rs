// SPDX-License-Identifier: GPL-2.0

//! The packet by which `all-to-all` tests a path, and what endpoints see of it.
//!
//! It is an NWRITE_R to an address above every endpoint's memory, so it disturbs no test's data.

use crate::{Body, DeviceId, Status, Ticket, WriteKind};

const ADDRESS: u64 = 0x3_ffff_fff0;
const MARK: u32 = u32::from_be_bytes(*b"path");

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Probe {
    pub command: Ticket,
    pub round: u16,
    /// The sender's place among those that take part.
    pub sender: u16,
}

impl Probe {
    pub fn body(self) -> Body {
        let data = [
            &MARK.to_be_bytes()[..],
            &self.command.to_be_bytes(),
            &self.round.to_be_bytes(),
            &self.sender.to_be_bytes(),
        ];
        Body::Write {
            kind: WriteKind::WithResponse,
            tid: 0,
            address: ADDRESS,
            data: data.concat(),
        }
    }

    pub fn of(body: &Body) -> Option<Self> {
        let Body::Write {
            kind: WriteKind::WithResponse,
            address: ADDRESS,
            data,
            ..
        } = body
        else {
            return None;
        };
        let (command, rest) = data
            .strip_prefix(&MARK.to_be_bytes())?
            .split_first_chunk()?;
        let (round, sender) = rest.split_first_chunk()?;
        Some(Self {
            command: Ticket::from_be_bytes(*command),
            round: u16::from_be_bytes(*round),
            sender: u16::from_be_bytes(sender.try_into().ok()?),
        })
    }
}

pub(crate) enum Sighting {
    TakenBy(DeviceId),
    /// Its sender has the response.
    Answered(Status),
}
