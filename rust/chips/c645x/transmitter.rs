// SPDX-License-Identifier: GPL-2.0

//! The sending side of a mailbox: a frame for each of the client's slots.

use srio_common::LinkState;
use srio_hal::{
    prelude::*,
    Finished,
    Frames,
    OpenRequest,
    Outgoing, //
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
    /// A program's, from which its messages are copied.
    sources: Option<Arc<Frames>>,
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
            sources: request.frames.cloned(),
        })
    }

    #[inline]
    fn frame(&self, slot: u16) -> Result<Frame> {
        self.lease
            .frames
            .clone()
            .nth(slot.into())
            .map(Frame)
            .ok_or(EINVAL)
    }

    /// Queues the `length` bytes that are in the frame of `slot`.
    #[inline]
    fn queue(&self, slot: u16, destination: u16, length: usize) -> Result<Option<Delta>> {
        let message = Message {
            mailbox: self.mailbox as u8,
            slot,
            destination,
            double_words: length.div_ceil(8) as u16,
            ..Message::default()
        };
        self.scheduler
            .send(self.frame(slot)?, message, &self.link)?;
        Ok(Some(self.supervision))
    }
}

impl srio_hal::Transmitter for Transmitter {
    fn send(&mut self, slot: u16, destination: u16, bytes: &[u8]) -> Result<Option<Delta>> {
        let frame = self.frame(slot)?;
        let memory = &self.lease.hardware.memory;

        // Only whole double-words travel.
        let (whole, rest) = bytes.as_chunks::<8>();
        memory.write(frame.page(), 0, whole.as_flattened())?;
        if !rest.is_empty() {
            let padded: [u8; 8] = core::array::from_fn(|n| rest.get(n).copied().unwrap_or(0));
            memory.write(frame.page(), size_of_val(whole), &padded)?;
        }

        self.queue(slot, destination, bytes.len())
    }

    fn send_frames(
        &mut self,
        destination: u16,
        messages: &[Outgoing],
    ) -> Result<(usize, Option<Delta>)> {
        let (sources, message) = self.sources.as_ref().zip(messages.first()).ok_or(EINVAL)?;
        let ((pages, offset), size) = (sources.get(message.frame)?, message.size.into());
        let page = self.frame(message.frame)?.page();
        pages.copy_to(offset, self.lease.hardware.memory.bytes(page, 0, size)?)?;
        Ok((1, self.queue(message.frame, destination, size)?))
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
