// SPDX-License-Identifier: GPL-2.0

//! Decides which waiting messages each unit gets.
//!
//! A unit stays on its message for as long as the peer takes. So a peer has one unit at the most,
//! and those that are known to be slow, full or dead take turns on one, a message at a time. The
//! other is left for everybody else.

use srio_common::{
    Doubt,
    Fifo,
    LinkState,
    Peer,
    Peers, //
};
use srio_hal::{
    prelude::*,
    Finished, //
};
use srio_link::Reason;

use super::{
    pace::Pace,
    queue::Message,
    unit::Unit, //
};

/// The most units, and so the most mailboxes.
pub(crate) const UNITS: usize = 2;

/// A search for something to send ends at this many flows that are held back for their form.
const HELD_MAX: usize = 16;

/// The messages of one mailbox for one peer, which keep their order.
///
/// It is one word, so that a send finds its unit with one comparison.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Flow(u32);

impl Flow {
    /// Returns the flow to id 0.
    pub(crate) fn new(port: u8, mailbox: u8) -> Self {
        Self(u32::from(port) << 24 | u32::from(mailbox) << 16)
    }

    /// Returns the flow of the same mailbox to `id`.
    #[inline]
    pub(crate) fn to(self, id: u16) -> Self {
        Self(self.0 & !0xffff | u32::from(id))
    }

    #[inline]
    pub(super) fn peer(self) -> Peer {
        Peer {
            port: (self.0 >> 24) as u8,
            id: self.0 as u16,
        }
    }

    #[inline]
    pub(super) fn mailbox(self) -> u8 {
        (self.0 >> 16) as u8
    }
}

#[derive(Clone, Copy)]
pub(super) struct Waiting {
    pub(super) flow: Flow,
    pub(super) message: Message,
    /// [`State::runs`] when it began to wait.
    pub(super) run: u32,
}

/// A unit, and the run of messages that it has or last had.
pub(super) struct Worker {
    pub(super) unit: Unit,
    pub(super) flow: Flow,
    /// Whether further messages of the flow may join the run without a second thought.
    pub(super) is_open: bool,
    pub(super) was_slow: bool,
    pub(super) run: u32,
    /// The link's epoch from before the oldest message was begun.
    pub(super) epoch: u32,
    /// Until both are over, a late answer to its last message could complete the next.
    pub(super) rest: Option<(Deadline, Doubt)>,
}

impl Worker {
    fn awaits_test(&self) -> bool {
        self.rest
            .as_ref()
            .is_some_and(|(_, doubt)| !doubt.is_settled())
    }
}

pub(super) struct Mailbox {
    pub(super) link: Arc<LinkState>,
    pub(super) pace: Pace,
    pub(super) waiting: usize,
}

impl Mailbox {
    fn may_send_to(&self, peer: Peer) -> bool {
        self.link.is_up()
            && !(self.link.slots.is_missing(peer.id) && self.link.slots.missing_must_wait())
    }
}

pub(super) struct State {
    pub(super) workers: KVec<Worker>,
    /// Empty once a mailbox has been closed.
    pub(super) mailboxes: [Option<Mailbox>; UNITS],
    pub(super) waiting: Fifo<Waiting>,
    pub(super) peers: Peers,
    pub(super) runs: u32,
}

impl State {
    pub(super) fn mailbox(&self, number: u8) -> Option<&Mailbox> {
        self.mailboxes.get(usize::from(number))?.as_ref()
    }

    fn mailbox_mut(&mut self, number: u8) -> Option<&mut Mailbox> {
        self.mailboxes.get_mut(usize::from(number))?.as_mut()
    }

    /// Has `message` wait for a unit.
    pub(super) fn hold(&mut self, flow: Flow, message: Message) -> Result {
        let run = self.runs;
        self.waiting.push(Waiting { flow, message, run })?;
        self.mailbox_mut(flow.mailbox()).ok_or(EINVAL)?.waiting += 1;
        Ok(())
    }

    /// Returns the units whose last run was of mailbox `number`.
    pub(super) fn units_of(&mut self, number: u8) -> impl Iterator<Item = &mut Unit> {
        let workers = self.workers.iter_mut();
        workers.filter_map(move |it| (it.flow.mailbox() == number).then_some(&mut it.unit))
    }

    /// Returns whether `waiting` may go on `unit`, as far as its form goes.
    fn form_fits(&mut self, waiting: &Waiting, unit: usize) -> bool {
        let other = (self.workers.len() > 1).then(|| waiting.message.form(unit ^ 1));
        self.peers
            .allows(waiting.flow.peer(), waiting.message.form(unit), other)
    }

    /// Returns the flow that the idle `unit` should take up, and whether its peer is troubled.
    pub(super) fn choose(&mut self, unit: usize) -> Option<(Flow, bool)> {
        let other = self.workers.get(unit ^ 1);
        let served = other
            .filter(|it| !it.unit.is_idle())
            .map(|it| it.flow.peer());
        let other_is_tied = served.is_some_and(|peer| self.peers.trouble(peer).is_some());
        // Which forms are safe depends on whether the peer or the link has lost its last message.
        let taken = served.or(other.filter(|it| it.awaits_test()).map(|it| it.flow.peer()));

        let (mut held, mut held_count) = ([Flow::default(); HELD_MAX], 0);
        let mut best = None;
        for place in 0..self.waiting.len() {
            let waiting = *self.waiting.get(place)?;
            let flow = waiting.flow;
            let trouble = self.peers.trouble(flow.peer());
            if taken == Some(flow.peer())
                || (trouble.is_some() && other_is_tied)
                || !self
                    .mailbox(flow.mailbox())
                    .is_some_and(|mailbox| mailbox.may_send_to(flow.peer()))
                || held.iter().take(held_count).any(|&it| it == flow)
            {
                continue;
            }
            if !self.form_fits(&waiting, unit) {
                let Some(place) = held.get_mut(held_count) else {
                    break;
                };
                (*place, held_count) = (flow, held_count + 1);
                continue;
            }
            match trouble {
                // The troubled get their turn whenever the other unit is there for the rest.
                None if self.workers.len() == 1 || best.is_none() => return Some((flow, false)),
                Some(age) if best.is_none_or(|(_, oldest)| age > oldest) => {
                    best = Some((flow, age))
                }
                _ => {}
            }
        }
        best.map(|(flow, _)| (flow, true))
    }

    /// Gives the idle `unit` up to `most` of the waiting messages of `flow`.
    pub(super) fn begin_run(&mut self, unit: usize, flow: Flow, mut most: usize) -> Option<()> {
        for worker in &mut self.workers {
            worker.is_open &= worker.flow.peer() != flow.peer();
        }
        self.runs = self.runs.wrapping_add(1);
        let mailbox = self.mailboxes.get(usize::from(flow.mailbox()))?.as_ref()?;
        let worker = self.workers.get_mut(unit)?;
        worker.unit.aim(flow.peer(), flow.mailbox(), mailbox.pace);
        (worker.flow, worker.run, worker.epoch) = (flow, self.runs, mailbox.link.epoch());
        (worker.is_open, worker.was_slow) = (!self.peers.knows(flow.peer()), false);
        // An earlier message's answer would otherwise be handed on from each to the next.
        if mailbox.link.slots.is_missing(flow.peer().id) {
            (worker.is_open, most) = (false, 1);
        }

        let before = self.waiting.len();
        for _ in 0..before {
            let waiting = self.waiting.pop()?;
            if waiting.flow == flow && most != 0 {
                let fits = self.form_fits(&waiting, unit);
                let unit = &mut self.workers.get_mut(unit)?.unit;
                if fits && unit.has_room() && unit.push(waiting.message).is_ok() {
                    most -= 1;
                    continue;
                }
                most = 0;
            }
            // The pop made room.
            let _ = self.waiting.push(waiting);
        }
        let taken = before - self.waiting.len();
        self.mailbox_mut(flow.mailbox())?.waiting -= taken;
        Some(())
    }

    /// Fails the waiting messages of a mailbox for which `is_doomed`.
    pub(super) fn fail_waiting(
        &mut self,
        number: u8,
        reason: Reason,
        finished: Finished<'_>,
        is_doomed: impl Fn(&Waiting) -> bool,
    ) {
        let before = self.waiting.len();
        self.waiting.retain(|waiting| {
            let fails = waiting.flow.mailbox() == number && is_doomed(waiting);
            if fails {
                finished(&[waiting.message.frame], Err(reason));
            }
            !fails
        });
        if let Some(Some(mailbox)) = self.mailboxes.get_mut(usize::from(number)) {
            mailbox.waiting -= before - self.waiting.len();
        }
    }

    /// Deals with the messages that are left in a `unit` that has stopped.
    #[cold]
    pub(super) fn settle(
        &mut self,
        unit: usize,
        failed: usize,
        reason: Reason,
        finished: Finished<'_>,
    ) -> Option<()> {
        let worker = self.workers.get_mut(unit)?;
        let (flow, run) = (worker.flow, worker.run);
        let mut mailbox = self
            .mailboxes
            .get_mut(usize::from(flow.mailbox()))?
            .as_mut();
        let link = mailbox.as_ref().map(|mailbox| &mailbox.link);
        let epoch = link.map_or(worker.epoch, |link| link.epoch());
        let link_failed =
            matches!(reason, Reason::Hardware | Reason::Abandoned) || epoch != worker.epoch;
        if let Some(link) = link.filter(|_| failed != 0 && reason == Reason::TimedOut) {
            worker.rest = Some((Deadline::after(link.timing().rest), link.doubt(None)));
        }

        let mut is_dead = false;
        for message in (0..failed).map_while(|_| worker.unit.queue.pop()) {
            finished(&[message.frame], Err(reason));
            let form = message.form(unit);
            is_dead = self
                .peers
                .note_failed_message(flow.peer(), form, reason, link_failed, epoch);
        }
        while let Some(message) = worker.unit.queue.pop_back() {
            if let Some(mailbox) = &mut mailbox {
                // There is room for every frame.
                let waiting = Waiting { flow, message, run };
                mailbox.waiting += usize::from(self.waiting.push_front(waiting).is_ok());
            }
        }
        if is_dead {
            // It may have come back since this run began, so later messages get a try.
            let is_doomed = |it: &Waiting| it.flow == flow && (it.run.wrapping_sub(run) as i32) < 0;
            self.fail_waiting(flow.mailbox(), Reason::PeerDead, finished, is_doomed);
        }
        Some(())
    }
}
