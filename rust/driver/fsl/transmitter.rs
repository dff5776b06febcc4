// SPDX-License-Identifier: GPL-2.0

//! The sending side of a mailbox: the copies of its messages, which the [`Sender`] sends.

use kernel::{
    prelude::*,
    sync::Arc,
    time::Delta, //
};
use rapidio::mailbox::MESSAGE_MAX;
use srio_support::dma::Buffer;

use super::sender::{
    Message,
    Sender, //
};
use crate::{
    deadline::wait_for_stop,
    hal::{
        self,
        Finished,
        OpenRequest, //
    }, //
};

pub(super) struct Transmitter {
    sender: Arc<Sender>,
    mailbox: u8,
    /// One for each frame.
    payloads: KVec<Buffer>,
}

impl Transmitter {
    pub(super) fn new(request: &OpenRequest<'_>, sender: Arc<Sender>) -> Result<Self> {
        let mut payloads = KVec::with_capacity(request.entries, GFP_KERNEL)?;
        for _ in 0..request.entries {
            payloads.push(Buffer::new(request.dev, MESSAGE_MAX)?, GFP_KERNEL)?;
        }
        sender.open(request)?;
        Ok(Self {
            sender,
            mailbox: request.mailbox as u8,
            payloads,
        })
    }
}

impl hal::Transmitter for Transmitter {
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
        self.sender.reap(self.mailbox, finished)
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
