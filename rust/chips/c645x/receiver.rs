// SPDX-License-Identifier: GPL-2.0

//! The receiving side of a mailbox: the receive queue that has its number.
//!
//! A queue with no frame may answer ERROR, which loses the message. So each frame goes back to the
//! hardware as soon as it has been copied.

use kernel::{
    io::Mmio,
    num::Bounded, //
};
use rapidio::mailbox::{
    Fetch,
    Filled,
    ReceiveBuffer,
    MESSAGE_MAX, //
};
use srio_hal::{
    prelude::*,
    Backlog,
    Frames,
    Incoming,
    OpenRequest,
    Received, //
};

use crate::{
    hardware::{
        Hardware,
        Lease,
        MAILBOXES, //
    },
    interrupts::{
        Interrupts,
        Source, //
    },
    memory::Frame,
    queue::{
        Direction,
        Queue, //
    },
    regs::{
        self,
        Indexed, //
    }, //
};

/// Sends each mailbox's messages to its queue, whatever their source and letter.
pub(crate) fn map_mailboxes(hardware: &Hardware) {
    // In-order mode locks a queue for good if a sender gives up after a retry.
    hardware.regs.write_reg(regs::RX_CPPI_CNTL::zeroed());

    // An entry matches messages of one segment or of several, so a mailbox needs two. Entries cannot
    // be turned off, so the rest repeat those.
    for entry in 0..32 {
        let (mailbox, multi_segment) = ((entry / 2 % MAILBOXES) as u32, entry % 2 == 1);
        // A message of several segments numbers them with the upper bits of the mailbox.
        let mask: u32 = if multi_segment { 0x03 } else { 0x3f };
        let low = regs::RXU_MAP_L::zeroed()
            .with_mailbox_mask(Bounded::from_expr(mask))
            .with_mailbox(Bounded::from_expr(mailbox));
        let high = regs::RXU_MAP_H::zeroed()
            .with_large_id(hardware.board.large_ids)
            .with_queue_id(Bounded::from_expr(mailbox))
            .with_promiscuous(true)
            .with_multi_segment(multi_segment);
        hardware.regs.set(entry, low);
        hardware.regs.set(entry, high);
    }
}

pub(crate) struct Receiver {
    queue: Queue,
    mailbox: usize,
    interrupts: Arc<Interrupts>,
    lease: Lease,
    /// A message may have been dropped since the last one was taken.
    has_lost: bool,
}

impl Receiver {
    pub(crate) fn new(
        hardware: &Arc<Hardware>,
        interrupts: Arc<Interrupts>,
        request: &OpenRequest<'_>,
    ) -> Result<Self> {
        let (lease, mailbox) = (Lease::new(hardware, request)?, request.mailbox);
        let mut queue = Queue::new(
            hardware.clone(),
            Direction::RECEIVE,
            mailbox,
            request.entries,
        )?;
        for frame in lease.frames.clone() {
            queue.push(Frame(frame))?;
        }
        let mut receiver = Self {
            queue,
            mailbox,
            interrupts,
            lease,
            has_lost: false,
        };
        receiver.collect();
        Ok(receiver)
    }

    /// Notes every arrival, which may show that the queue has stopped, and offers the free frames.
    fn collect(&mut self) {
        while self.queue.complete().is_some() {}
        // A length of zero stands for a whole page.
        self.queue.hand_over(usize::MAX, |_| {
            Some((regs::ROUTE::zeroed(), regs::STATUS::zeroed()))
        });
    }

    /// Returns the oldest completed frame and its status.
    fn oldest(&self) -> Option<(Frame, regs::STATUS)> {
        let frame = self
            .queue
            .oldest()
            .filter(|_| self.queue.completed() != 0)?;
        Some((frame, self.lease.hardware.memory.status(frame)))
    }

    /// Has `copy` fetch the waiting message, and gives its frame back to the hardware.
    #[inline]
    fn copy_oldest<R>(
        &mut self,
        copy: impl FnOnce(Mmio<'_, [u8]>) -> Result<R>,
    ) -> Result<(R, Received)> {
        let (frame, status) = self.oldest().ok_or(ENODATA)?;
        let length = match status.message_length().get() {
            0 => MESSAGE_MAX,
            double_words => double_words as usize * 8,
        };
        let memory = &self.lease.hardware.memory;
        let copied = copy(memory.bytes(frame.page(), 0, length)?)?;
        let route: regs::ROUTE = memory.descriptors().get(frame.index());
        self.recycle();
        let received = Received {
            length: Some(length as u16),
            source: Some(route.id().get() as u16),
        };
        Ok((copied, received))
    }

    fn recycle(&mut self) {
        if let Some(frame) = self.queue.pop() {
            // The pop made room.
            let _ = self.queue.push(frame);
        }
        self.collect();
    }

    #[cold]
    fn report(&mut self, status: regs::STATUS) {
        const SEGMENT_TIMED_OUT: u32 = 2;
        self.has_lost = true;
        let statistics = &self.lease.hardware.statistics;
        // A reset wipes the status. If the rest is only late, its sender will take it for delivered.
        if status.into_raw() == 0 || status.cc() == SEGMENT_TIMED_OUT {
            statistics.lost_messages(1);
        } else {
            statistics.hardware_fault("receive queue", "lost a message", status.into_raw());
        }
    }
}

impl srio_hal::Receiver for Receiver {
    fn has_message(&mut self) -> bool {
        if self.queue.completed() == 0 {
            self.collect();
        }
        for _ in 0..self.queue.len() {
            match self.oldest() {
                None => break,
                Some((_, status)) if status.sop() && status.cc() == 0 => return true,
                Some((_, status)) => self.report(status),
            }
            self.recycle();
        }
        false
    }

    fn take<'a>(
        &mut self,
        buffer: ReceiveBuffer,
        fetch: &'a Fetch,
    ) -> Result<(Filled<'a>, Received)> {
        self.copy_oldest(|message| buffer.fill(fetch, message))
    }

    fn deliver(&mut self, frames: &Frames, next: u16) -> Result<Incoming> {
        let (pages, offset) = frames.get(next)?;
        let ((), received) = self.copy_oldest(|message| pages.copy_from(offset, message))?;
        Ok(Incoming {
            frame: next,
            is_copy: true,
            follows_loss: core::mem::take(&mut self.has_lost),
            received,
        })
    }

    fn listen(&mut self, listen: bool) {
        let source = Source::Mailbox(self.mailbox);
        if listen {
            self.queue.acknowledge();
            self.collect();
        }
        self.interrupts.listen(source, listen);
        if listen && self.queue.completed() != 0 {
            self.interrupts.raise(self.mailbox);
        }
    }

    fn restore(&mut self) {
        self.has_lost = true;
        while self.queue.complete().is_some() {}
        self.queue.reclaim();
        self.collect();
    }

    fn stop(&mut self) {
        self.interrupts.listen(Source::Mailbox(self.mailbox), false);
        self.queue.tear_down();
    }

    fn backlog(&mut self) -> Option<Backlog> {
        self.queue.is_torn_down().then(|| {
            self.collect();
            Backlog {
                count: self.queue.completed(),
                has_lost: self.has_lost,
            }
        })
    }
}

impl Drop for Receiver {
    fn drop(&mut self) {
        if !self.queue.is_tearing_down() {
            self.queue.tear_down();
        }
        if !wait_for_stop(|| self.queue.is_torn_down()) {
            let statistics = &self.lease.hardware.statistics;
            statistics.hardware_fault("receive queue", "will not stop", self.mailbox as u32);
            self.lease.abandon();
        }
        self.queue.reclaim();
    }
}
