// SPDX-License-Identifier: GPL-2.0

//! Recovery's requests to the link partner.

use kernel::io::poll::read_poll_timeout;
use rapidio::Remote;
use srio_hal::{
    prelude::*,
    Operation, //
};
use srio_link::{
    regs::{
        self,
        status, //
    },
    Maintenance,
    Registers, //
};

use crate::{
    link::Link,
    requests::{
        Caller,
        Requests, //
    }, //
};

/// Hardware restarts a stopped output sooner than this, if it can.
const RESTART: Delta = Delta::from_micros(500);

pub(super) struct Partner {
    pub(super) link: Arc<Link>,
    pub(super) requests: Arc<Requests>,
    /// The id to which the requests go.
    pub(super) id: Atomic<u32>,
}

impl Partner {
    fn register(&self, offset: u32) -> Remote {
        Remote {
            // CAST: Only ids are stored there.
            id: self.id.load(Relaxed) as u16,
            hops: 0,
            offset,
        }
    }

    fn ask(&self, operation: Operation) -> Option<u32> {
        // A request that cannot leave would only tie a unit up.
        let stopped = || Ok(self.link.port.get(regs::STATUS) & status::OUTPUT_STOPPED);
        read_poll_timeout(
            stopped,
            |&stopped| stopped == 0,
            Delta::from_micros(50),
            RESTART,
        )
        .ok()?;
        self.requests
            .perform(&self.link, operation, Caller::Recovery)
            .ok()
    }
}

impl Maintenance for Partner {
    fn note_switch(&self, is_switch: bool) {
        self.link.slots.partner_is_switch.store(is_switch, Relaxed);
    }

    fn aim(&self, id: Option<u16>) {
        self.id
            .store(id.unwrap_or(self.link.unassigned_id).into(), Relaxed);
    }

    fn take_answered_id(&self) -> Option<u16> {
        self.link.take_answered_id()
    }

    fn read(&self, offset: u32) -> Option<u32> {
        self.ask(Operation::Read(self.register(offset)))
    }

    fn write(&self, offset: u32, value: u32) -> Option<()> {
        self.ask(Operation::Write(self.register(offset), value))
            .map(drop)
    }

    fn post(&self, offset: u32, value: u32) {
        self.ask(Operation::Post(self.register(offset), value));
    }

    fn try_post(&self, offset: u32, value: u32) -> bool {
        let post = Operation::Post(self.register(offset), value);
        matches!(
            self.requests.perform(&self.link, post, Caller::Hurried),
            Ok(_) | Err(ETIMEDOUT | EIO)
        )
    }
}
