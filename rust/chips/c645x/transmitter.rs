// SPDX-License-Identifier: GPL-2.0

//! The sending side of a mailbox: a frame for each of the client's slots.

use srio_common::LinkState;
use srio_hal::{
    prelude::*,
    Finished,
    OpenRequest, //
};

use crate::{
    hardware::{
        Hardware,
        Lease, //
    },
    memory::Frame,
    outgoing::Message,
    scheduler::Scheduler, //
};

pub(crate) struct Transmitter {
    link: Arc<LinkState>,
    /// How soon a message has to be looked at, as of the last reap.
    supervision: Delta,
    scheduler: Arc<Scheduler>,
    mailbox: usize,
    lease: Lease,
}

impl Transmitter {
    pub(crate) fn new(
        hardware: &Arc<Hardware>,
        scheduler: Arc<Scheduler>,
        request: &OpenRequest<'_>,
    ) -> Result<Self> {
        let lease = Lease::new(hardware, request)?;
        scheduler.open(request.mailbox, request.link.clone());
        Ok(Self {
            link: request.link.clone(),
            supervision: request.link.timing().timeout,
            scheduler,
            mailbox: request.mailbox,
            lease,
        })
    }
}

impl srio_hal::Transmitter for Transmitter {
    fn send(&mut self, slot: u16, destination: u16, bytes: &[u8]) -> Result<Option<Delta>> {
        let frame = Frame(self.lease.frames.clone().nth(slot.into()).ok_or(EINVAL)?);
        let memory = &self.lease.hardware.memory;

        // Only whole double-words travel.
        let (whole, rest) = bytes.as_chunks::<8>();
        memory.write(frame.page(), 0, whole.as_flattened())?;
        if !rest.is_empty() {
            let padded: [u8; 8] = core::array::from_fn(|n| rest.get(n).copied().unwrap_or(0));
            memory.write(frame.page(), size_of_val(whole), &padded)?;
        }

        let message = Message {
            mailbox: self.mailbox as u8,
            slot,
            destination,
            double_words: bytes.len().div_ceil(8) as u16,
            ..Message::default()
        };
        self.scheduler.send(frame, message, &self.link)?;
        Ok(Some(self.supervision))
    }

    fn reap(&mut self, finished: Finished<'_>) -> Option<Delta> {
        self.supervision = self.link.timing().timeout;
        self.scheduler.reap(self.mailbox, &self.link, finished)
    }

    fn stop(&mut self) {
        self.scheduler.close(self.mailbox);
    }
}

impl Drop for Transmitter {
    fn drop(&mut self) {
        if !wait_for_stop(|| {
            self.scheduler
                .reap(self.mailbox, &self.link, &mut |_, _| {})
                .is_none()
        }) {
            let statistics = &self.lease.hardware.statistics;
            statistics.hardware_fault("transmit queue", "will not stop", self.mailbox as u32);
            self.lease.abandon();
        }
    }
}
