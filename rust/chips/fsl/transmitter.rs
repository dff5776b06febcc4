// SPDX-License-Identifier: GPL-2.0

//! The sending side of a mailbox: the memory of its messages, which the [`Sender`] sends.

use rapidio::mailbox::MESSAGE_MAX;
use srio_common::LinkState;
use srio_hal::{
    prelude::*,
    Finished,
    OpenRequest,
    Outgoing, //
};
use srio_link::Reason;

use crate::{
    regs::Buffer,
    sender::{
        Flow,
        Message,
        Sender,
        UNITS, //
    }, //
};

pub(crate) struct Transmitter {
    sender: Arc<Sender>,
    link: Arc<LinkState>,
    mailbox: u8,
    flow: Flow,
    is_polled: bool,
    /// One for each frame, and then the spare ones. A program has none of those: it is told to
    /// retire the frame.
    payloads: KVec<Buffer>,
    /// The first spare one that has not been used.
    spare: usize,
}

impl Transmitter {
    pub(crate) fn new(request: &OpenRequest<'_>, sender: Arc<Sender>) -> Result<Self> {
        let mut payloads = KVec::with_capacity(request.entries + UNITS, GFP_KERNEL)?;
        let spares = request.frames.map_or(UNITS, |_| 0);
        for frame in 0..request.entries + spares {
            let payload = match request.frames {
                None => Buffer::new(request.dev, MESSAGE_MAX)?,
                Some(frames) => {
                    let (pages, offset) = frames.get(frame as u16)?;
                    Buffer::borrow(request.dev, pages, offset, MESSAGE_MAX)?
                }
            };
            payloads.push(payload, GFP_KERNEL)?;
        }
        sender.open(request)?;
        Ok(Self {
            sender,
            link: request.link.clone(),
            mailbox: request.mailbox as u8,
            flow: Flow::new(request.link.index, request.mailbox as u8),
            is_polled: request.is_polled,
            payloads,
            spare: request.entries,
        })
    }

    /// Gives up the memory of `frame`, which a unit may read again.
    #[cold]
    fn abandon(payloads: &mut [Buffer], frame: usize, spare: &mut usize) {
        if let Some(used) = payloads.get_mut(frame) {
            used.abandon();
        }
        if frame < *spare && *spare < payloads.len() {
            payloads.swap(frame, *spare);
            *spare += 1;
        }
    }
}

impl srio_hal::Transmitter for Transmitter {
    fn send(&mut self, frame: u16, destination: u16, bytes: &[u8]) -> Result<Option<Delta>> {
        if !(2..=MESSAGE_MAX).contains(&bytes.len()) {
            return Err(EINVAL);
        }
        let Some(payload) = self.payloads.get_mut(usize::from(frame)) else {
            return Err(EINVAL);
        };
        let size = payload.write_padded(bytes)?;
        let message = Message {
            frame,
            size: size as u16,
            address: payload.bus_address(),
        };
        self.sender
            .send(&self.link, self.flow.to(destination), message)
    }

    fn send_frames(
        &mut self,
        destination: u16,
        messages: &[Outgoing],
    ) -> Result<(usize, Option<Delta>)> {
        let payloads = &self.payloads[..];
        let describe = move |&Outgoing { frame, size }| {
            let address = payloads.get(usize::from(frame))?.bus_address();
            Some(Message {
                frame,
                size,
                address,
            })
        };
        let first = |most: usize| {
            messages
                .get(..most)
                .unwrap_or(messages)
                .iter()
                .map_while(describe)
        };
        self.sender
            .send_all(&self.link, self.flow.to(destination), first, self.is_polled)
    }

    fn reap(&mut self, finished: Finished<'_>) -> Option<Delta> {
        self.sender.reap(self.mailbox, &mut |frames, result| {
            if result == Err(Reason::Abandoned) {
                for &frame in frames {
                    Self::abandon(&mut self.payloads, frame.into(), &mut self.spare);
                }
            }
            finished(frames, result);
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
