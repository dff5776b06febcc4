// SPDX-License-Identifier: GPL-2.0

//! The sending side of a mailbox: the copies of its messages, which the [`Sender`] sends.

use rapidio::mailbox::MESSAGE_MAX;
use srio_hal::{
    prelude::*,
    Finished,
    OpenRequest, //
};
use srio_link::Reason;

use crate::{
    regs::Buffer,
    sender::{
        Message,
        Sender,
        UNITS, //
    }, //
};

pub(crate) struct Transmitter {
    sender: Arc<Sender>,
    mailbox: u8,
    /// One for each frame, and then the spare ones.
    payloads: KVec<Buffer>,
    /// The first spare one that has not been used.
    spare: usize,
}

impl Transmitter {
    pub(crate) fn new(request: &OpenRequest<'_>, sender: Arc<Sender>) -> Result<Self> {
        let mut payloads = KVec::with_capacity(request.entries + UNITS, GFP_KERNEL)?;
        for _ in 0..request.entries + UNITS {
            payloads.push(Buffer::new(request.dev, MESSAGE_MAX)?, GFP_KERNEL)?;
        }
        sender.open(request)?;
        Ok(Self {
            sender,
            mailbox: request.mailbox as u8,
            payloads,
            spare: request.entries,
        })
    }
}

impl srio_hal::Transmitter for Transmitter {
    fn send(&mut self, frame: u16, destination: u16, bytes: &[u8]) -> Result<Option<Delta>> {
        if !(2..=MESSAGE_MAX).contains(&bytes.len()) {
            return Err(EINVAL);
        }
        let size = bytes.len().next_power_of_two();
        let payload = self.payloads.get_mut(usize::from(frame)).ok_or(EINVAL)?;
        payload.write_padded(bytes, size)?;
        let message = Message {
            frame,
            size: size as u16,
            address: payload.bus_address(),
        };
        self.sender.send(self.mailbox, destination, message)
    }

    fn reap(&mut self, finished: Finished<'_>) -> Option<Delta> {
        self.sender.reap(self.mailbox, &mut |frame, result| {
            // The unit may read this one again, so it must not get another message.
            if result == Err(Reason::Abandoned) {
                let (frames, spares) = self
                    .payloads
                    .split_at_mut_checked(self.spare)
                    .unwrap_or_default();
                if let Some((used, spare)) =
                    frames.get_mut(usize::from(frame)).zip(spares.first_mut())
                {
                    used.abandon();
                    core::mem::swap(used, spare);
                    self.spare += 1;
                }
            }
            finished(frame, result);
        })
    }

    fn stop(&mut self) {
        self.sender.close(self.mailbox);
    }
}

impl Drop for Transmitter {
    fn drop(&mut self) {
        self.sender.close(self.mailbox);
        if !wait_for_stop(|| self.sender.has_let_go(self.mailbox)) {
            self.sender.disown(self.mailbox);
            self.payloads.iter_mut().for_each(Buffer::abandon);
        }
    }
}
