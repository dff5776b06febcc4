// SPDX-License-Identifier: GPL-2.0

//! The doorbells that are on their way out.
//!
//! One is sent at a time. Those for one peer keep their order, and a peer that answers RETRY waits
//! between its tries while the others go on.

use srio_common::{
    next_look,
    Fifo,
    Inquiry,
    Peer,
    Peers, //
};
use srio_hal::{
    prelude::*,
    Operation, //
};
use srio_link::Reason;

use super::units::{
    Ticket,
    Units,
    QUEUE_LIMIT, //
};
use crate::link::Link;

/// Enough for rionet to greet every peer of a large fabric.
const CAPACITY: usize = 1024;

/// A refused doorbell is sent again at once this often, and then after each [`PAUSE`].
const EAGER_TRIES: u32 = 16;
const PAUSE: Delta = Delta::from_micros(200);

/// How often those that wait are checked for their age.
const REVIEW: Delta = Delta::from_millis(1);

/// The most peers whose doorbells wait between two tries. Further ones wait for a first try.
const REFUSING_MAX: usize = 16;

struct Doorbell {
    link: Arc<Link>,
    peer: Peer,
    info: u16,
    /// That of the caller who waits for it.
    ticket: Option<Ticket>,
    queued: Instant<Monotonic>,
}

/// The oldest doorbell of a peer, from its first try to its last.
struct Attempt {
    doorbell: Doorbell,
    tries: u32,
    began: Instant<Monotonic>,
    not_before: Option<Deadline>,
}

/// The attempt that the hardware has.
struct Flight {
    attempt: Attempt,
    sent: Instant<Monotonic>,
    epoch: u32,
    inquiry: Option<Inquiry>,
    /// The answer, while it waits for the inquiry's verdict.
    answer: Option<Result<u32>>,
}

pub(super) struct Doorbells {
    waiting: Fifo<Doorbell>,
    /// In the order of their next tries.
    refused: Fifo<Attempt>,
    flight: Option<Flight>,
    /// When the waiting ones were last checked for their age.
    last_review: Instant<Monotonic>,
    peers: Peers,
    statistics: Arc<Statistics>,
}

fn finish(
    statistics: &Statistics,
    units: &mut Units,
    doorbell: &Doorbell,
    result: Result<(), Reason>,
) {
    statistics.count(match result {
        Ok(()) => Counter::DoorbellsSent,
        Err(_) => Counter::DoorbellsFailed,
    });
    let error = |reason| match reason {
        Reason::Rejected => EIO,
        Reason::Refused => EAGAIN,
        Reason::LinkDown => ENOLINK,
        Reason::Congested | Reason::PeerDead => EBUSY,
        _ => ETIMEDOUT,
    };
    match (doorbell.ticket, result) {
        (Some(ticket), _) => units.set_result(ticket, result.map(|()| 0).map_err(error)),
        (None, Err(reason)) => {
            doorbell
                .link
                .report_doorbell(doorbell.peer.id, doorbell.info, reason)
        }
        (None, Ok(())) => {}
    }
}

impl Doorbell {
    /// Returns why it should wait no longer. A caller is told at once that the link is not up.
    fn expiry(&self) -> Option<Reason> {
        if self.link.is_up() {
            (self.queued.elapsed() > QUEUE_LIMIT).then_some(Reason::Congested)
        } else {
            (self.ticket.is_some() || self.link.outage() > PATIENCE).then_some(Reason::LinkDown)
        }
    }
}

impl Doorbells {
    pub(super) fn new(statistics: Arc<Statistics>) -> Result<Self> {
        Ok(Self {
            waiting: Fifo::new(CAPACITY)?,
            refused: Fifo::new(REFUSING_MAX)?,
            flight: None,
            last_review: Instant::now(),
            peers: Peers::new()?,
            statistics,
        })
    }

    /// Queues a doorbell, or fails with `ENOLINK`, `EINVAL` or `ENOBUFS`.
    pub(super) fn push(
        &mut self,
        link: &Arc<Link>,
        id: u16,
        info: u16,
        ticket: Option<Ticket>,
    ) -> Result {
        let doorbell = Doorbell {
            link: link.clone(),
            peer: Peer {
                port: link.index,
                id,
            },
            info,
            ticket,
            queued: Instant::now(),
        };
        let queued = if link.is_up() {
            link.note_destination(id, Delta::ZERO)
                .and_then(|()| self.waiting.push(doorbell))
        } else {
            Err(ENOLINK)
        };
        queued.inspect_err(|_| self.statistics.count(Counter::DoorbellsFailed))
    }

    /// Does all that can be done now, and returns how soon to call again.
    pub(super) fn advance(&mut self, units: &mut Units) -> Option<Delta> {
        if self.flight.is_none() && self.waiting.is_empty() && self.refused.is_empty() {
            return None;
        }
        units.poll();
        let now = Instant::now();
        self.land(units, now);
        if now - self.last_review >= REVIEW {
            self.last_review = now;
            self.fail_where(units, Doorbell::expiry);
        }
        if self.flight.is_none() {
            self.launch(units);
        }
        match &self.flight {
            Some(flight) => Some(next_look(now - flight.sent)),
            None => (!self.waiting.is_empty() || !self.refused.is_empty()).then_some(PAUSE),
        }
    }

    /// Deals with the doorbell in flight, if it has ended.
    fn land(&mut self, units: &mut Units, now: Instant<Monotonic>) {
        let Some(flight) = &mut self.flight else {
            return;
        };
        let (doorbell, ticket) = (&flight.attempt.doorbell, Ticket::DOORBELLS);
        let link_failed = doorbell.link.epoch() != flight.epoch;
        let waited = now - flight.sent;
        let mut result = match flight.answer.or_else(|| units.take_result(ticket)) {
            Some(result) => result,
            // With no caller to keep waiting, the hardware's own verdict is worth having.
            None if doorbell.ticket.is_none() || waited < PAUSE => return,
            None if !link_failed && waited <= doorbell.link.timing().timeout => return,
            None => {
                units.poll();
                units.take_result(ticket).unwrap_or_else(|| {
                    units.abandon(ticket, link_failed);
                    Err(ETIMEDOUT)
                })
            }
        };
        if let Some(inquiry) = flight.inquiry.as_mut().filter(|_| result != Err(ETIMEDOUT)) {
            flight.answer = Some(result);
            let has_spoken = matches!(result, Ok(_) | Err(EBUSY));
            match doorbell.link.verdict(inquiry, has_spoken) {
                Some(true) => {}
                Some(false) => result = Err(ETIMEDOUT),
                None => return,
            }
        }
        let Some(Flight { mut attempt, .. }) = self.flight.take() else {
            return;
        };

        let peer = attempt.doorbell.peer;
        let reason = match result {
            Ok(_) => {
                self.peers.note_success(peer, waited < PAUSE);
                return finish(&self.statistics, units, &attempt.doorbell, Ok(()));
            }
            Err(EAGAIN | EBUSY) if attempt.began.elapsed() < PATIENCE => {
                attempt.tries = attempt.tries.saturating_add(1);
                if attempt.tries > EAGER_TRIES || waited > PAUSE {
                    attempt.not_before = Some(Deadline::after(PAUSE));
                }
                // A first try is made only while there is room here.
                let _ = self.refused.push(attempt);
                return;
            }
            Err(EAGAIN | EBUSY) => Reason::Refused,
            Err(EIO) => Reason::Rejected,
            Err(ETIMEDOUT) => {
                attempt.doorbell.link.slots.miss(peer.id);
                attempt.doorbell.link.doubt(Some(peer.id));
                Reason::TimedOut
            }
            Err(_) => Reason::Hardware,
        };
        finish(&self.statistics, units, &attempt.doorbell, Err(reason));
        if !link_failed && self.peers.note_failure(peer, reason) {
            // It may have come back since this was sent. Callers who wait get a try of their own.
            let is_doomed = |it: &Doorbell| {
                it.peer == peer
                    && it.ticket.is_none()
                    && it.queued.elapsed() > attempt.began.elapsed()
            };
            self.fail_where(units, |it| is_doomed(it).then_some(Reason::PeerDead));
        }
    }

    /// Returns the place of the waiting doorbell that should go next. Troubled peers come last.
    fn choose(&self) -> Option<usize> {
        let is_free = |doorbell: &Doorbell| {
            doorbell.link.is_up()
                && !doorbell.link.suspects(doorbell.peer.id)
                && self
                    .refused
                    .iter()
                    .all(|it| it.doorbell.peer != doorbell.peer)
        };
        let mut best = None;
        for (place, doorbell) in self
            .waiting
            .iter()
            .enumerate()
            .filter(|(_, it)| is_free(it))
        {
            match self.peers.trouble(doorbell.peer) {
                None => return Some(place),
                Some(age) if best.is_none_or(|(_, oldest)| age > oldest) => {
                    best = Some((place, age))
                }
                Some(_) => {}
            }
        }
        best.map(|(place, _)| place)
    }

    /// Starts a doorbell that has had no try, or else the refused one that is due.
    fn launch(&mut self, units: &mut Units) {
        let is_due = |it: &Attempt| {
            it.not_before.is_none_or(Deadline::has_passed) && it.doorbell.link.is_up()
        };
        let again = self.refused.iter().position(is_due);
        // A stream of new ones must not keep a refused one from ever being tried.
        let is_overdue = again
            .and_then(|place| self.refused.get(place))
            .is_some_and(|it| it.tries > EAGER_TRIES);
        let first = self
            .choose()
            .filter(|_| !self.refused.is_full() && !is_overdue);
        let doorbell = match (first, again) {
            (Some(place), _) => self.waiting.get(place),
            (None, Some(place)) => self.refused.get(place).map(|it| &it.doorbell),
            (None, None) => None,
        };
        let Some(doorbell) = doorbell else {
            return;
        };

        let epoch = doorbell.link.epoch();
        let inquiry = doorbell.link.slots.inquire(doorbell.peer.id);
        let operation = Operation::Doorbell {
            id: doorbell.peer.id,
            info: doorbell.info,
        };
        if units.start(&doorbell.link, &operation, Ticket::DOORBELLS) != Ok(true) {
            return;
        }
        let sent = Instant::now();
        let attempt = match first {
            Some(place) => self.waiting.remove(place).map(|doorbell| Attempt {
                doorbell,
                tries: 0,
                began: sent,
                not_before: None,
            }),
            None => again.and_then(|place| self.refused.remove(place)),
        };
        self.flight = attempt.map(|attempt| Flight {
            attempt,
            sent,
            epoch,
            inquiry,
            answer: None,
        });
    }

    /// Fails each doorbell, other than the one in flight, for which `verdict` gives a reason.
    fn fail_where(&mut self, units: &mut Units, verdict: impl Fn(&Doorbell) -> Option<Reason>) {
        let statistics = &self.statistics;
        let mut keep = |doorbell: &Doorbell| {
            let reason = verdict(doorbell);
            reason
                .inspect(|&reason| finish(statistics, units, doorbell, Err(reason)))
                .is_none()
        };
        self.refused.retain(|attempt| keep(&attempt.doorbell));
        self.waiting.retain(keep);
    }

    /// Notes that the caller with `ticket` waits no longer.
    pub(super) fn disown(&mut self, ticket: Ticket) {
        let attempts = Iterator::chain(
            self.flight.iter_mut().map(|it| &mut it.attempt),
            self.refused.iter_mut(),
        );
        for doorbell in
            Iterator::chain(attempts.map(|it| &mut it.doorbell), self.waiting.iter_mut())
        {
            doorbell.ticket.take_if(|held| *held == ticket);
        }
    }

    pub(super) fn has_any_for(&self, link: &Link) -> bool {
        let attempts = Iterator::chain(
            self.flight.iter().map(|it| &it.attempt),
            self.refused.iter(),
        );
        Iterator::chain(attempts.map(|it| &it.doorbell), self.waiting.iter())
            .any(|it| it.peer.port == link.index)
    }

    /// Fails every doorbell for `link`.
    pub(super) fn close(&mut self, link: &Link, units: &mut Units) {
        let is_closed = |doorbell: &Doorbell| doorbell.peer.port == link.index;
        if let Some(flight) = self.flight.take_if(|it| is_closed(&it.attempt.doorbell)) {
            let ticket = Ticket::DOORBELLS;
            units.abandon(ticket, false);
            units.take_result(ticket);
            finish(
                &self.statistics,
                units,
                &flight.attempt.doorbell,
                Err(Reason::Closed),
            );
        }
        self.fail_where(units, |it| is_closed(it).then_some(Reason::Closed));
    }
}
