// SPDX-License-Identifier: GPL-2.0

//! Recovery's requests to the link partner.

use rapidio::Remote;
use srio_link::{
    errors::PACKET_ACKID,
    regs::{
        self,
        status, //
    },
    Maintenance,
    Registers, //
};

use super::Link;
use crate::{
    hal::Operation,
    requests::Caller, //
};

impl Link {
    fn partner(&self, offset: u32) -> Remote {
        Remote {
            id: self.unassigned_id,
            hops: 0,
            offset,
        }
    }

    fn ask(&self, operation: Operation) -> Option<u32> {
        self.requests
            .perform(self, operation, Caller::Recovery)
            .ok()
    }

    /// Whether a request that has had no answer for a while should not expect one.
    ///
    /// An answer that was refused for its ackID is not sent again until the partner is realigned.
    pub(crate) fn is_broken(&self) -> bool {
        let status = self.port.get(regs::STATUS);
        !status::is_trained(status)
            || status & (status::PORT_ERROR | status::OUTPUT_STOPPED) != 0
            || self.port.get(regs::PORT_DETECT) & PACKET_ACKID != 0
            || self.port.is_draining()
    }
}

impl Maintenance for Link {
    fn read(&self, offset: u32) -> Option<u32> {
        self.ask(Operation::Read(self.partner(offset)))
    }

    fn write(&self, offset: u32, value: u32) -> Option<()> {
        self.ask(Operation::Write(self.partner(offset), value))
            .map(drop)
    }

    fn post(&self, offset: u32, value: u32) {
        self.ask(Operation::Post(self.partner(offset), value));
    }
}
