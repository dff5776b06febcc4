// SPDX-License-Identifier: GPL-2.0

//! What a sender remembers of the peers that have given it trouble.

use srio_link::Reason;
use srio_support::prelude::*;

use crate::deadline::Deadline;

/// A peer that lets this many messages or doorbells in a row fail is taken for dead.
const STRIKES: u8 = 3;

/// The longest that the standard lets a receiver keep part of a message.
const ASSEMBLY_LIFE: Delta = Delta::from_secs(6);

/// Beyond this many, the one that has been quiet for longest is forgotten.
const CAPACITY: usize = 64;

/// A device, as one port reaches it.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Peer {
    /// The index of the port in its controller.
    pub port: u8,
    /// Its device id.
    pub id: u16,
}

/// What a receiver tells two messages of one sender apart by.
///
/// It keeps the segments of a message that failed half way, and would complete them with those of
/// the next one of that form: a message that nobody sent. It need not compare the segments' sizes.
#[derive(Clone, Copy, PartialEq)]
pub struct Form {
    /// From 1 to 16.
    pub segments: u8,
    /// Whether it has the other of two letters.
    pub second_letter: bool,
}

impl Form {
    fn bit(self) -> u32 {
        1 << (self.segments.wrapping_sub(1) % 16 + 16 * u8::from(self.second_letter))
    }
}

/// A message that failed on a link that seemed to work. The peer may have woken in its middle.
#[derive(Clone, Copy)]
struct Doubtful {
    form: Form,
    reason: Reason,
    /// The link's, when it failed.
    epoch: u32,
    end: Deadline,
}

struct Record {
    peer: Peer,
    strikes: u8,
    troubled: bool,
    /// When it last had a turn, by [`Peers::turns`].
    turn: u32,
    /// The forms of the messages that are likely to have been cut, and when the last has expired.
    cut: Option<(u32, Deadline)>,
    /// Only the last of a run of like failures, or a dead peer's messages would each wait for 6 s.
    doubtful: Option<Doubtful>,
}

impl Record {
    fn expire(&mut self) {
        self.cut.take_if(|(_, end)| end.has_passed());
        self.doubtful.take_if(|it| it.end.has_passed());
    }

    fn note_cut(&mut self, form: Form) {
        let forms = self.cut.map_or(0, |(forms, _)| forms);
        self.cut = Some((forms | form.bit(), Deadline::after(ASSEMBLY_LIFE)));
    }
}

/// The records of one sender.
pub struct Peers {
    records: KVec<Record>,
    turns: u32,
}

impl Peers {
    /// Begins with nothing against anybody.
    pub fn new() -> Result<Self> {
        Ok(Self {
            records: KVec::with_capacity(CAPACITY, GFP_KERNEL)?,
            turns: 0,
        })
    }

    #[inline]
    fn find(&self, peer: Peer) -> Option<&Record> {
        self.records.iter().find(|record| record.peer == peer)
    }

    fn find_mut(&mut self, peer: Peer) -> Option<&mut Record> {
        self.records.iter_mut().find(|record| record.peer == peer)
    }

    /// Returns whether anything is held against `peer`.
    #[inline]
    pub fn knows(&self, peer: Peer) -> bool {
        self.find(peer).is_some()
    }

    /// If `peer` was slow or failed last time, returns how many turns ago that was.
    #[inline]
    pub fn trouble(&self, peer: Peer) -> Option<u32> {
        let record = self.find(peer).filter(|record| record.troubled)?;
        Some(self.turns.wrapping_sub(record.turn))
    }

    /// Notes that `peer` has kept the hardware waiting, and sends it to the back of the line.
    pub fn note_slow(&mut self, peer: Peer) {
        self.record(peer);
    }

    fn record(&mut self, peer: Peer) -> Option<&mut Record> {
        self.turns = self.turns.wrapping_add(1);
        let turns = self.turns;
        if !self.knows(peer) {
            let ages = self
                .records
                .iter()
                .map(|record| turns.wrapping_sub(record.turn));
            if let Some((CAPACITY.., (oldest, _))) =
                Some(self.records.len()).zip(ages.enumerate().max_by_key(|&(_, age)| age))
            {
                let _ = self.records.remove(oldest);
            }
            let record = Record {
                peer,
                strikes: 0,
                troubled: true,
                turn: turns,
                cut: None,
                doubtful: None,
            };
            self.records.push_within_capacity(record).ok()?;
        }
        let record = self.find_mut(peer)?;
        (record.troubled, record.turn) = (true, turns);
        Some(record)
    }

    /// Notes that `peer` has taken something, `promptly` or not.
    #[inline]
    pub fn note_success(&mut self, peer: Peer, promptly: bool) {
        let Some(record) = self.find_mut(peer) else {
            return;
        };
        record.strikes = 0;
        record.troubled &= !promptly;
        record.expire();
        self.records
            .retain(|it| it.troubled || it.cut.is_some() || it.doubtful.is_some());
    }

    /// Notes a failure on a link that stayed up, and returns whether it proves `peer` dead.
    pub fn note_failure(&mut self, peer: Peer, reason: Reason) -> bool {
        self.record(peer).is_some_and(|record| {
            record.strikes = match reason {
                Reason::Rejected => 0,
                _ => record.strikes.saturating_add(1),
            };
            record.strikes >= STRIKES
        })
    }

    /// Notes that a message has failed, and returns whether that proves `peer` dead.
    ///
    /// It may have part of the message, which is likely if the link failed. `epoch` is the link's.
    pub fn note_failed_message(
        &mut self,
        peer: Peer,
        form: Form,
        reason: Reason,
        link_failed: bool,
        epoch: u32,
    ) -> bool {
        self.note_torn(peer, form, reason, link_failed, epoch);
        !link_failed && self.note_failure(peer, reason)
    }

    fn note_torn(&mut self, peer: Peer, form: Form, reason: Reason, link_failed: bool, epoch: u32) {
        if form.segments < 2 {
            return;
        }
        let Some(record) = self.record(peer) else {
            return;
        };
        record.expire();
        if link_failed {
            return record.note_cut(form);
        }
        let latest = Doubtful {
            form,
            reason,
            epoch,
            end: Deadline::after(ASSEMBLY_LIFE),
        };
        let Some(earlier) = record.doubtful.replace(latest) else {
            return;
        };
        let is_one_run = record.strikes != 0 && (earlier.reason, earlier.epoch) == (reason, epoch);
        if !is_one_run && earlier.reason != Reason::Rejected {
            record.note_cut(earlier.form);
        }
    }

    /// Returns whether a message for `peer` may go in `form` now, given its `other` form if any.
    pub fn allows(&mut self, peer: Peer, form: Form, other: Option<Form>) -> bool {
        let Some(record) = self.find_mut(peer) else {
            return true;
        };
        record.expire();
        let is_cut = |form: Form| record.cut.is_some_and(|(forms, _)| forms & form.bit() != 0);
        match record.doubtful.filter(|it| it.form == form) {
            _ if is_cut(form) => false,
            // A receiver drops a message that it has rejected, so that is not worth waiting out.
            Some(it) if it.reason == Reason::Rejected => other.is_none_or(is_cut),
            Some(_) => false,
            None => true,
        }
    }
}
