// SPDX-License-Identifier: GPL-2.0

//! The sending half of one message unit, in chaining mode.
//!
//! It sends one message at a time, and halts on any failure. Its ring holds messages for one peer.
//!
//! A message that has been refused in part can be neither sent again nor taken back. So the unit
//! resends without limit, and is given a limit only when patience has run out.

use rapidio::mailbox::MESSAGE_MAX;
use srio_common::Peer;
use srio_hal::{
    prelude::*,
    Finished, //
};
use srio_link::Reason;

use super::{
    pace::{
        Pace,
        LOOKAHEAD, //
    },
    queue::{
        Message,
        Queue,
        DESCRIPTORS, //
    }, //
};
use crate::regs::{
    self,
    OMMR,
    OMRETCR,
    OMSR, //
};

const NAME: &str = "outbound message unit";

/// A message that takes this long is the last of its run, so that the unit can serve other peers.
const SLOW: Delta = Delta::from_millis(1);

#[derive(Clone, Copy, PartialEq)]
enum State {
    Running,
    /// It starts no further message, and has shown these bits of [`OMSR`] so far.
    Ending(u32),
    /// The same, and its registers cannot be believed.
    Lost,
    Stopped,
}

/// What [`Unit::reap`] found.
pub(super) enum Outcome {
    /// It has `sent` some. It needs another look by then, unless an interrupt will ask for one.
    Running { sent: usize, again: Option<Delta> },
    /// It is on a message that takes long.
    Slow,
    /// It has stopped, after `sent`. Its oldest `failed` messages have, and the rest were not begun.
    Stopped {
        sent: usize,
        failed: usize,
        reason: Reason,
    },
}

pub(super) struct Unit {
    regs: regs::OutboundUnit,
    statistics: Arc<Statistics>,
    mode: OMMR,
    pub(super) queue: Queue,
    state: State,
    /// Since when the oldest message has been seen to stay the oldest.
    stuck_since: Option<Instant<Monotonic>>,
}

impl Unit {
    pub(super) fn new(
        dev: &Device<Bound>,
        regs: &regs::OutboundUnit,
        statistics: &Arc<Statistics>,
    ) -> Result<Self> {
        // Firmware, or the kernel before a kexec, may have left it running.
        regs.write_reg(regs.read(OMMR).with_mus(false).with_eie(false));
        regs.write_reg(OMRETCR::from_raw(regs::RETRY_NO_MORE));
        regs.write_reg(OMSR::EVENTS);
        let mode = OMMR::zeroed().with_snoop(true).with_eie(true);
        Ok(Self {
            regs: regs.clone(),
            statistics: statistics.clone(),
            mode: mode.try_with_cirq_siz(regs::size_code(DESCRIPTORS))?,
            queue: Queue::new(dev)?,
            state: State::Stopped,
            stuck_since: None,
        })
    }

    #[inline]
    pub(super) fn is_running(&self) -> bool {
        self.state == State::Running
    }

    #[inline]
    pub(super) fn has_room(&self) -> bool {
        self.is_running() && self.queue.room() != 0
    }

    #[inline]
    pub(super) fn is_idle(&self) -> bool {
        self.queue.is_empty() && matches!(self.state, State::Running | State::Stopped)
    }

    pub(super) fn is_stopped(&self) -> bool {
        self.state == State::Stopped
    }

    /// Returns whether it is still on a message that has been given up.
    pub(super) fn is_hung(&self) -> bool {
        self.is_stopped() && self.regs.read(OMSR).mub()
    }

    /// Acknowledges the end of a message that was given up, which would hold a line for ever.
    /// Returns whether there was one.
    pub(super) fn discard_events(&self) -> bool {
        let events = self.regs.read(OMSR).into_raw() & OMSR::EVENTS.into_raw();
        self.regs.write_reg(OMSR::from_raw(events));
        events != 0
    }

    /// Starts the stopped unit, unless it is still busy with a message that was given up.
    pub(super) fn start(&mut self) {
        if self.regs.read(OMSR).mub() {
            return;
        }
        let (high, low) = regs::split(self.queue.ring.bus_address());
        self.regs.write_reg(self.regs.read(OMMR).with_mus(false));
        self.regs.write_reg(OMSR::EVENTS);
        self.regs.write_reg(regs::EOMDQDPAR::from_raw(high));
        self.regs.write_reg(regs::OMDQDPAR::from_raw(low));
        self.regs.write_reg(regs::EOMDQEPAR::from_raw(high));
        self.regs.write_reg(regs::OMDQEPAR::from_raw(low));
        self.regs.write_reg(OMRETCR::from_raw(regs::RETRY_FOR_EVER));
        self.regs.write_reg(self.mode);
        self.regs.write_reg(self.mode.with_mus(true));
        self.queue.clear();
        self.state = State::Running;
    }

    /// Says where the messages go that the idle unit is given next.
    pub(super) fn aim(&mut self, peer: Peer, mailbox: u8, pace: Pace) {
        self.queue.aim(peer, mailbox, pace);
        self.stuck_since = None;
    }

    /// Sends a message, for which the unit [`Unit::has_room`].
    #[inline(always)]
    pub(super) fn push(&mut self, message: Message) -> Result {
        self.queue.append(Some(message))?;
        self.announce();
        Ok(())
    }

    /// Has the running unit send the `first` so many messages as it has room for. Returns how many,
    /// and how soon to look at them in case their peer is slow.
    #[inline(always)]
    pub(super) fn push_all<I: Iterator<Item = Message>>(
        &mut self,
        first: impl FnOnce(usize) -> I,
        is_polled: bool,
    ) -> Result<(usize, Option<Delta>)> {
        // Whoever sends a batch to an idle unit is likely to wait for its end.
        let (before, messages) = (self.queue.len(), first(self.queue.room()));
        if before == 0 {
            self.queue.pace.begin_awaited_batch();
        }
        self.queue.append_many(messages)?;
        if before == 0 && !is_polled {
            self.queue.interrupt_at_end()?;
        }
        self.announce();
        let count = self.queue.len().wrapping_sub(before);
        Ok((count, (count != 1).then_some(SLOW)))
    }

    /// Shows the unit the descriptors that have been appended.
    #[inline(always)]
    fn announce(&self) {
        self.regs
            .write_reg(regs::OMDQEPAR::from_raw(self.queue.enqueue_pointer()));
    }

    /// Returns how many of the queued messages the unit has fetched, if its pointer makes sense.
    #[inline]
    fn fetched(&self) -> Option<usize> {
        let pointer = self.regs.read(regs::OMDQDPAR).into_raw();
        let fetched = self.queue.count_before(pointer);
        if fetched.is_none() {
            self.statistics
                .hardware_fault(NAME, "impossible dequeue pointer", pointer);
        }
        fetched
    }

    #[inline]
    fn deliver(&mut self, mut count: usize, finished: Finished<'_>) {
        while let run @ [_, ..] = self.queue.pop_run(count) {
            count = count.wrapping_sub(run.len());
            finished(run, Ok(()));
        }
    }

    fn stuck_for(&mut self) -> Delta {
        self.stuck_since.get_or_insert_with(Instant::now).elapsed()
    }

    /// Reports the messages that have arrived. Working hardware ends any other by `longest`.
    #[inline]
    pub(super) fn reap(&mut self, longest: impl Fn() -> Delta, finished: Finished<'_>) -> Outcome {
        if self.state == State::Running {
            if let Some(outcome) = self.collect(finished) {
                return outcome;
            }
        }
        self.await_end(longest(), finished)
    }

    /// Looks at a running unit, and returns nothing if that has to end.
    fn collect(&mut self, finished: Finished<'_>) -> Option<Outcome> {
        // In this order, whatever ends after the pointer is read interrupts again.
        self.regs.write_reg(OMSR::zeroed().with_eomi(true));
        let Some(fetched) = self.fetched() else {
            self.lose();
            return None;
        };
        let status = self.regs.read(OMSR);
        if status.has_error() {
            self.end();
            return None;
        }

        let sent = fetched.saturating_sub(if status.mub() { LOOKAHEAD } else { 0 });
        self.deliver(sent, finished);
        if sent != 0 || self.queue.is_empty() {
            self.stuck_since = None;
        } else if self.stuck_for() >= SLOW {
            self.end();
            return None;
        }
        let left = self.queue.len();
        let again = self.queue.pace.note_look(sent, left);
        Some(Outcome::Running { sent, again })
    }

    /// Lets the unit finish the message that it is on, and no other.
    fn end(&mut self) {
        if self.state == State::Running {
            self.regs.write_reg(self.mode);
            self.state = State::Ending(0);
        }
    }

    /// The same, but that message is not resent if it is refused.
    pub(super) fn give_up(&mut self) {
        self.end();
        self.regs.write_reg(OMRETCR::from_raw(regs::RETRY_NO_MORE));
    }

    /// The same, and nothing more can be learnt of any message.
    pub(super) fn lose(&mut self) {
        if self.state != State::Stopped {
            self.give_up();
            (self.state, self.stuck_since) = (State::Lost, None);
        }
    }

    #[cold]
    fn await_end(&mut self, longest: Delta, finished: Finished<'_>) -> Outcome {
        // An error holds the shared line, so it is cleared before the unit has come to rest.
        let status = self.regs.read(OMSR);
        self.regs
            .write_reg(OMSR::from_raw(status.into_raw() & OMSR::EVENTS.into_raw()));
        let seen = match &mut self.state {
            State::Ending(seen) => {
                *seen |= status.into_raw();
                OMSR::from_raw(*seen)
            }
            State::Stopped => {
                return Outcome::Running {
                    sent: 0,
                    again: None,
                }
            }
            _ => OMSR::zeroed().with_te(true),
        };

        if status.mub() {
            let (waited, patience) = (self.stuck_for(), PATIENCE.max(longest));
            if seen.has_error() || waited > patience {
                self.give_up();
            }
            if waited <= patience + longest {
                return Outcome::Slow;
            }
            self.statistics
                .hardware_fault(NAME, "will not stop", status.into_raw());
        }
        let fetched = (self.state != State::Lost)
            .then(|| self.fetched())
            .flatten();
        self.state = State::Stopped;
        let has_failed = seen.has_error() || status.mub();
        let (sent, failed) =
            fetched.map_or((0, self.queue.len()), |it| self.divide(it, has_failed));
        self.deliver(sent, finished);
        let reason = match fetched {
            Some(_) if status.mub() => Reason::Abandoned,
            Some(_) => self.reason(seen),
            None => Reason::Hardware,
        };
        Outcome::Stopped {
            sent,
            failed,
            reason,
        }
    }

    fn reason(&self, seen: OMSR) -> Reason {
        if seen.te() || seen.qoi() {
            self.statistics
                .hardware_fault(NAME, "local error", seen.into_raw());
            Reason::Hardware
        } else if seen.prt() {
            Reason::TimedOut
        } else if seen.mer() {
            Reason::Rejected
        } else if seen.rete() {
            Reason::Refused
        } else {
            Reason::Hardware
        }
    }

    /// Returns how many of its messages the idle unit has sent, and how many after those it may
    /// have begun.
    ///
    /// The dequeue pointer may be past the last one begun, or on it if that `failed`. So the source
    /// address decides.
    fn divide(&self, fetched: usize, failed: bool) -> (usize, usize) {
        let source = self.regs.read(regs::OMSAR).into_raw();
        let is_source =
            |message: Message| source.wrapping_sub(message.address as u32) < MESSAGE_MAX as u32;
        let mut doubtful = fetched.saturating_sub(LOOKAHEAD)
            ..(fetched + usize::from(failed)).min(self.queue.len());
        let unknown = (doubtful.start, doubtful.len());
        match doubtful.find(|&n| self.queue.get(n).is_some_and(is_source)) {
            Some(last) if failed => (last, 1),
            Some(last) => (last + 1, 0),
            None => unknown,
        }
    }

    /// Puts right the unit at `offset` in configuration space.
    pub(super) fn audit(&mut self, offset: u32, audit: &mut Audit) {
        if self.state != State::Running {
            return;
        }
        let (mode, limit) = (
            self.regs.read(OMMR).into_raw(),
            self.regs.read(OMRETCR).into_raw(),
        );
        if !audit.check(offset + 0x2c, limit, u32::MAX, regs::RETRY_FOR_EVER) {
            self.regs.write_reg(OMRETCR::from_raw(regs::RETRY_FOR_EVER));
        }
        if !audit.check(offset, mode, u32::MAX, self.mode.with_mus(true).into_raw()) {
            self.end();
        }
    }
}

impl Drop for Unit {
    fn drop(&mut self) {
        self.give_up();
        self.regs.write_reg(self.mode.with_eie(false));
        if !wait_for_stop(|| !self.regs.read(OMSR).mub()) {
            let status = self.regs.read(OMSR).into_raw();
            self.statistics
                .hardware_fault(NAME, "will not stop; leaking its ring", status);
            self.queue.ring.abandon();
        }
        self.regs.write_reg(OMSR::EVENTS);
    }
}
