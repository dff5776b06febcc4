// SPDX-License-Identifier: GPL-2.0

//! The messages that are on their way out, and the results that their mailboxes have yet to reap.

use kernel::prelude::*;

use super::{
    memory::Frame,
    regs,
    MAILBOXES, //
};
use crate::{
    fifo::Fifo,
    hal::Failure, //
};

#[derive(Clone, Copy, Default)]
pub(super) struct Message {
    pub(super) mailbox: u8,
    pub(super) slot: u16,
    pub(super) destination: u16,
    /// From 1 to 512.
    pub(super) double_words: u16,
    /// It is in the queue of the destinations that have no flow entry.
    pub(super) shares_queue: bool,
}

struct Mailbox {
    open: bool,
    queued: usize,
    results: Fifo<(u16, Result<(), Failure>)>,
}

pub(super) struct Outgoing {
    large_ids: bool,
    /// One for each frame.
    messages: KVec<Message>,
    mailboxes: KVec<Mailbox>,
    /// How many messages share a queue, for each low byte of a destination.
    sharing: KVec<u16>,
}

impl Outgoing {
    pub(super) fn new(frames: usize, large_ids: bool) -> Result<Self> {
        let mut mailboxes = KVec::new();
        for _ in 0..MAILBOXES {
            let mailbox = Mailbox {
                open: false,
                queued: 0,
                results: Fifo::new(frames)?,
            };
            mailboxes.push(mailbox, GFP_KERNEL)?;
        }
        Ok(Self {
            large_ids,
            messages: KVec::from_elem(Message::default(), frames, GFP_KERNEL)?,
            mailboxes,
            sharing: KVec::from_elem(0, 256, GFP_KERNEL)?,
        })
    }

    /// Opens or closes a mailbox. The results of a closed one are dropped.
    pub(super) fn set_open(&mut self, mailbox: usize, open: bool) {
        if let Some(mailbox) = self.mailboxes.get_mut(mailbox) {
            mailbox.open = open;
            mailbox.results.retain(|_| false);
        }
    }

    /// Returns how many of a mailbox's messages are in a queue.
    pub(super) fn queued(&self, mailbox: usize) -> usize {
        self.mailboxes
            .get(mailbox)
            .map_or(0, |mailbox| mailbox.queued)
    }

    /// Returns whether `destination` may have a message in the shared queue.
    pub(super) fn may_be_sharing(&self, destination: u16) -> bool {
        self.sharing.get(usize::from(destination & 0xff)) != Some(&0)
    }

    /// Returns whether the mailbox that sent the message in `frame` is still open.
    pub(super) fn is_wanted(&self, frame: Frame) -> bool {
        let mailbox = self.mailboxes.get(usize::from(self.message(frame).mailbox));
        mailbox.is_some_and(|mailbox| mailbox.open)
    }

    #[inline]
    fn message(&self, frame: Frame) -> Message {
        self.messages
            .get(frame.index())
            .copied()
            .unwrap_or_default()
    }

    #[inline]
    pub(super) fn add(&mut self, frame: Frame, message: Message) {
        if let Some(place) = self.messages.get_mut(frame.index()) {
            *place = message;
        }
        if let Some(mailbox) = self.mailboxes.get_mut(usize::from(message.mailbox)) {
            mailbox.queued += 1;
        }
        if let Some(sharing) = self
            .sharing
            .get_mut(usize::from(message.destination & 0xff))
        {
            *sharing += u16::from(message.shares_queue);
        }
    }

    /// Records the result of a message that has left its queue.
    #[inline]
    pub(super) fn finish(&mut self, frame: Frame, result: Result<(), Failure>) {
        let message = self.message(frame);
        if let Some(sharing) = self
            .sharing
            .get_mut(usize::from(message.destination & 0xff))
        {
            *sharing -= u16::from(message.shares_queue);
        }
        if let Some(mailbox) = self.mailboxes.get_mut(usize::from(message.mailbox)) {
            mailbox.queued -= 1;
            if mailbox.open {
                // There is room for every frame.
                let _ = mailbox.results.push((message.slot, result));
            }
        }
    }

    #[inline]
    pub(super) fn take_result(&mut self, mailbox: usize) -> Option<(u16, Result<(), Failure>)> {
        self.mailboxes.get_mut(mailbox)?.results.pop()
    }

    /// Returns the descriptor's words for the message in `frame`.
    #[inline]
    pub(super) fn describe(&self, frame: Frame) -> (regs::ROUTE, regs::STATUS) {
        let message = self.message(frame);
        // Segments of 256 bytes fit every length.
        let route = regs::ROUTE::from_raw(u32::from(message.mailbox) << regs::ROUTE::MAILBOX_SHIFT)
            .with_id(message.destination)
            .with_large_id(self.large_ids)
            .with_const_ssize::<14>();
        let length = u32::from(message.double_words) & regs::STATUS::MESSAGE_LENGTH_MASK;
        // With no limit on retries, a peer could keep a teardown from ever ending.
        (
            route,
            regs::STATUS::from_raw(length).with_const_retry_count::<63>(),
        )
    }
}
