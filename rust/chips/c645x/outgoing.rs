// SPDX-License-Identifier: GPL-2.0

//! The messages that are on their way out, and the results that their mailboxes have yet to reap.

use srio_common::{
    Fifo,
    Form,
    LinkState,
    Peer,
    Peers, //
};
use srio_hal::prelude::*;
use srio_link::Reason;

use crate::{
    hardware::MAILBOXES,
    memory::Frame,
    regs, //
};

#[derive(Clone, Copy, Default)]
pub(crate) struct Message {
    pub(crate) mailbox: u8,
    /// The number by which the mailbox knows it.
    pub(crate) slot: u16,
    pub(crate) destination: u16,
    /// From 1 to 512.
    pub(crate) double_words: u16,
    /// It is in the queue of the destinations that have no flow entry.
    pub(crate) shares_queue: bool,
    /// It was last described with segments of half the size.
    pub(crate) is_halved: bool,
    /// How many messages were added before it.
    pub(crate) order: u32,
    /// That of its mailbox then. One that a queue would not let go of outlasts it.
    pub(crate) opening: u32,
}

impl Message {
    pub(crate) fn peer(&self) -> Peer {
        Peer {
            port: 0,
            id: self.destination,
        }
    }

    /// The letter is the hardware's choice, so the number of segments is all that can vary.
    fn form(&self, is_halved: bool) -> Form {
        Form {
            segments: self.double_words.div_ceil(if is_halved { 16 } else { 32 }) as u8,
            second_letter: false,
        }
    }
}

struct Mailbox {
    /// Empty unless the mailbox is open.
    link: Option<Arc<LinkState>>,
    /// Changes whenever it is opened or closed.
    opening: u32,
    queued: usize,
    results: Fifo<(u16, Result<(), Reason>)>,
}

pub(crate) struct Outgoing {
    large_ids: bool,
    /// One for each frame.
    messages: KVec<Message>,
    mailboxes: KVec<Mailbox>,
    /// How many messages share a queue, for each low byte of a destination.
    sharing: KBox<[u16; 256]>,
    peers: Peers,
    /// How many messages have been added.
    pub(crate) added: u32,
}

impl Outgoing {
    pub(crate) fn new(frames: usize, large_ids: bool) -> Result<Self> {
        let mut mailboxes = KVec::new();
        for _ in 0..MAILBOXES {
            let mailbox = Mailbox {
                link: None,
                opening: 0,
                queued: 0,
                results: Fifo::new(frames)?,
            };
            mailboxes.push(mailbox, GFP_KERNEL)?;
        }
        Ok(Self {
            large_ids,
            messages: KVec::from_elem(Message::default(), frames, GFP_KERNEL)?,
            mailboxes,
            sharing: KBox::init(pin_init::init_zeroed(), GFP_KERNEL)?,
            peers: Peers::new()?,
            added: 0,
        })
    }

    /// Opens a mailbox, or with no `link` closes it. The results of a closed one are dropped.
    pub(crate) fn set_link(&mut self, mailbox: usize, link: Option<Arc<LinkState>>) {
        if let Some(mailbox) = self.mailboxes.get_mut(mailbox) {
            (mailbox.link, mailbox.opening) = (link, mailbox.opening.wrapping_add(1));
            mailbox.results.retain(|_| false);
        }
    }

    /// Returns how many of a mailbox's messages are in a queue.
    pub(crate) fn queued(&self, mailbox: usize) -> usize {
        self.mailboxes
            .get(mailbox)
            .map_or(0, |mailbox| mailbox.queued)
    }

    /// Returns whether `destination` may have a message in the shared queue.
    pub(crate) fn may_be_sharing(&self, destination: u16) -> bool {
        self.sharing[usize::from(destination as u8)] != 0
    }

    /// Returns whether the mailbox that sent the message in `frame` is still open.
    pub(crate) fn is_wanted(&self, frame: Frame) -> bool {
        self.link(self.message(frame)).is_some()
    }

    #[inline]
    fn link(&self, message: Message) -> Option<&LinkState> {
        let mailbox = self.mailboxes.get(usize::from(message.mailbox))?;
        mailbox
            .link
            .as_deref()
            .filter(|_| mailbox.opening == message.opening)
    }

    /// Returns the link of `message`, if its destination is missing there.
    #[inline]
    fn missed_on(&self, message: Message) -> Option<&LinkState> {
        self.link(message)
            .filter(|link| link.slots.is_missing(message.destination))
    }

    #[inline]
    pub(crate) fn message(&self, frame: Frame) -> Message {
        self.messages
            .get(frame.index())
            .copied()
            .unwrap_or_default()
    }

    #[inline]
    pub(crate) fn add(&mut self, frame: Frame, mut message: Message) {
        if let Some(mailbox) = self.mailboxes.get_mut(usize::from(message.mailbox)) {
            mailbox.queued += 1;
            (message.order, message.opening) = (self.added, mailbox.opening);
        }
        if let Some(place) = self.messages.get_mut(frame.index()) {
            *place = message;
        }
        self.added = self.added.wrapping_add(1);
        self.sharing[usize::from(message.destination as u8)] += u16::from(message.shares_queue);
    }

    /// As [`Outgoing::finish`], for a message that the hardware has had. Returns whether that proves
    /// its peer dead.
    #[inline]
    pub(crate) fn conclude(
        &mut self,
        frame: Frame,
        result: Result<(), Reason>,
        link_failed: bool,
        epoch: u32,
    ) -> bool {
        let message = self.message(frame);
        self.finish(frame, result);
        // The next would be begun before the mailbox has seen this result.
        if let Some(link) = self.missed_on(message) {
            link.slots.ask();
        }
        let Err(reason) = result else {
            self.peers.note_success(message.peer(), true);
            return false;
        };
        let (peer, form) = (message.peer(), message.form(message.is_halved));
        self.peers
            .note_failed_message(peer, form, reason, link_failed, epoch)
    }

    /// Records the result of a message that has left its queue.
    #[inline]
    pub(crate) fn finish(&mut self, frame: Frame, result: Result<(), Reason>) {
        let message = self.message(frame);
        self.sharing[usize::from(message.destination as u8)] -= u16::from(message.shares_queue);
        if let Some(mailbox) = self.mailboxes.get_mut(usize::from(message.mailbox)) {
            mailbox.queued -= 1;
            if mailbox.opening == message.opening {
                // There is room for every frame.
                let _ = mailbox.results.push((message.slot, result));
            }
        }
    }

    #[inline]
    pub(crate) fn take_result(&mut self, mailbox: usize) -> Option<(u16, Result<(), Reason>)> {
        self.mailboxes.get_mut(mailbox)?.results.pop()
    }

    /// Returns the descriptor's words for the message in `frame`, unless it has to wait.
    #[inline]
    pub(crate) fn describe(
        &mut self,
        frame: Frame,
        is_oldest: bool,
    ) -> Option<(regs::ROUTE, regs::STATUS)> {
        // In a batch, an earlier message's answer would be handed on from each to the next.
        let missed_on = self.missed_on(self.message(frame));
        if missed_on.is_some_and(|link| !is_oldest || link.slots.missing_must_wait()) {
            return None;
        }
        let message = self.messages.get_mut(frame.index())?;
        // Segments of 256 bytes fit every length.
        let whole = message.form(false);
        let halved = Some(message.form(true)).filter(|form| form.segments <= 16);
        message.is_halved = !self.peers.allows(message.peer(), whole, halved);
        if message.is_halved && !self.peers.allows(message.peer(), halved?, Some(whole)) {
            return None;
        }

        let size: u32 = if message.is_halved { 13 } else { 14 };
        let fields = size << regs::ROUTE::SSIZE_SHIFT
            | u32::from(message.mailbox) << regs::ROUTE::MAILBOX_SHIFT;
        let route = regs::ROUTE::from_raw(fields)
            .with_id(message.destination)
            .with_large_id(self.large_ids);
        // The retry count is 0, which means no limit.
        let length = u32::from(message.double_words) & regs::STATUS::MESSAGE_LENGTH_MASK;
        Some((route, regs::STATUS::from_raw(length)))
    }
}
