// SPDX-License-Identifier: GPL-2.0

//! The master-port operations, over any back end.

use kernel::time::delay::fsleep;
use rapidio::{
    mailbox::{
        Fetch,
        Filled,
        ReceiveBuffer,
        Upcall, //
    },
    window::Windows,
    Attributes,
    LinkRate,
    LinkWidth,
    Mport,
    Operations,
    Remote, //
};
use srio_hal::{
    base_id,
    prelude::*,
    AtomicOp,
    AtomicRequest,
    Operation, //
};
use srio_link::{
    Registers,
    Width, //
};

use crate::{
    hub::Hub,
    identity,
    link::Link,
    mailbox::{
        Mailbox,
        Side, //
    },
    requests::Caller, //
};

pub(crate) struct Port {
    /// The port's index in its controller.
    pub(crate) index: u8,
    pub(crate) link: Arc<Link>,
    pub(crate) mport: Arc<Mport>,
    pub(crate) hub: Arc<Hub>,
}

impl Port {
    /// Checks the id and the address range, performs `request` at most once, and returns the old
    /// value. May sleep.
    pub(crate) fn atomic(&self, request: AtomicRequest) -> Result<u32> {
        self.mport.check_id(request.destid)?;
        if request.address >= self.hub.address_limit {
            return Err(EINVAL);
        }
        let patience = Deadline::after(PATIENCE);
        loop {
            match self.perform(Operation::Atomic(request)) {
                Err(EEXIST) => {}
                result => return result,
            }
            // The hardware says only that a test-and-swap did not find zero. One that fails is just
            // a read, so a later read can take its place, unless that finds zero.
            let op = AtomicOp::Load;
            match self.perform(Operation::Atomic(AtomicRequest { op, ..request }))? {
                0 if patience.has_passed() => return Err(EAGAIN),
                0 => fsleep(Delta::from_micros(100)),
                holder => return Ok(holder),
            }
        }
    }

    fn perform(&self, operation: Operation) -> Result<u32> {
        self.seek_link();
        self.hub
            .requests
            .perform(&self.link, operation, Caller::Client)
    }

    /// Spares a request the wait for recovery's next look at a link that is down.
    #[inline]
    fn seek_link(&self) {
        if !self.link.is_up() {
            self.link.lookout.await_return();
        }
    }

    fn maintain(&self, at: Remote, operation: Operation) -> Result<u32> {
        self.perform(operation)
            .inspect(|_| self.link.note_answer(at.id))
            .inspect_err(|_| self.hub.statistics.count(Counter::MaintenanceFailed))
    }

    #[inline]
    pub(crate) fn mailbox(&self, number: usize) -> Result<&Mailbox> {
        self.hub.mailboxes.get(number).ok_or(EINVAL)
    }
}

impl Operations for Port {
    fn read_local(&self, offset: u32) -> Result<u32> {
        self.link.port.read_local(offset)
    }

    fn write_local(&self, offset: u32, value: u32) -> Result {
        self.hub.identity.write(offset, value)
    }

    fn read_remote(&self, at: Remote) -> Result<u32> {
        self.maintain(at, Operation::Read(at))
    }

    fn write_remote(&self, at: Remote, value: u32) -> Result {
        self.maintain(at, Operation::Write(at, value))?;
        // A scan goes on with the old id, so the new one may not show itself in time.
        if at.offset == identity::DEVICE_ID {
            self.link
                .note_answer(base_id(value, self.link.port.has_large_ids()));
        }
        Ok(())
    }

    fn send_doorbell(&self, destination: u16, info: u16) -> Result {
        self.seek_link();
        self.hub.requests.ring(&self.link, destination, info)
    }

    // `rio_mport_cdev` keeps the first answer for ever, and programs quit on a link that it calls
    // down. So a link that has not trained is reported as it will be.
    fn attributes(&self) -> Attributes {
        let port = &*self.link.port;
        Attributes {
            // No register of a Freescale controller shows the rate, so without the tree's word it is
            // the one that every port can at least be counted on for.
            rate: match port.lane_rate() {
                Some(2500) => LinkRate::Mbaud2500,
                Some(3125) => LinkRate::Mbaud3125,
                Some(5000) => LinkRate::Mbaud5000,
                Some(6250) => LinkRate::Mbaud6250,
                _ => LinkRate::Mbaud1250,
            },
            width: match port.width().unwrap_or(port.max_width()) {
                Width::Single => LinkWidth::One,
                Width::Redundant => LinkWidth::OneRedundant,
                Width::Double => LinkWidth::Two,
                Width::Quad => LinkWidth::Four,
                Width::Eight => LinkWidth::Eight,
                Width::Sixteen => LinkWidth::Sixteen,
            },
        }
    }

    fn windows(&self) -> Option<&dyn Windows> {
        self.link.port.windows()
    }

    fn open_outbound(
        &self,
        dev: &Device<Bound>,
        number: usize,
        entries: usize,
    ) -> Result<Arc<Upcall>> {
        self.mailbox(number)?
            .open(Side::Sending, dev, &self.link, entries, None)
    }

    fn close_outbound(&self, number: usize) {
        if let Ok(mailbox) = self.mailbox(number) {
            mailbox.close(Side::Sending);
        }
    }

    #[inline(always)]
    fn send(&self, number: usize, message: Result<(u16, &[u8])>) -> Result {
        self.mailbox(number)?.outbox.send(self.index, message)
    }

    fn open_inbound(
        &self,
        dev: &Device<Bound>,
        number: usize,
        entries: usize,
    ) -> Result<Arc<Upcall>> {
        self.mailbox(number)?
            .open(Side::Receiving, dev, &self.link, entries, None)
    }

    fn close_inbound(&self, number: usize) {
        if let Ok(mailbox) = self.mailbox(number) {
            mailbox.close(Side::Receiving);
        }
    }

    #[inline]
    fn post_buffer(&self, number: usize, buffer: ReceiveBuffer) -> Result {
        self.mailbox(number)?.inbox.post(self.index, buffer)
    }

    #[inline]
    fn receive<'a>(&self, number: usize, fetch: &'a Fetch) -> Option<Filled<'a>> {
        self.mailbox(number).ok()?.inbox.receive(self.index, fetch)
    }
}
