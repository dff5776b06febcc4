// SPDX-License-Identifier: GPL-2.0

//! The parts that are queued for one engine, and their deadline.

use kernel::sizes::SZ_1M;
use rapidio::dma::{
    Method,
    Part, //
};
use srio_common::{
    Inquiry,
    Turn, //
};
use srio_hal::{
    prelude::*,
    Engine,
    Position,
    Progress,
    QUEUE_DEPTH, //
};
use srio_link::Registers;

use crate::link::Link;

/// A lane with more than this takes no more: about a millisecond of the fastest link.
const QUEUE_BYTES: usize = SZ_1M;

/// How long an engine may stand still beyond its time-outs, as under an Xoff.
const STALL: Delta = Delta::from_secs(1);
/// How often a running engine is looked at, even if it does not interrupt.
const WATCHDOG: Delta = Delta::from_millis(100);
/// Outlasts the time to the next look, which renews it.
const LOOP_GUARD: Delta = Delta::from_millis(250);
/// How often a turn, a verdict or a repair is asked for.
const TURN_POLL: Delta = Delta::from_micros(500);

/// How long an engine has to stop: more than the longest response time-out, which is 6 s.
const STOP_LIMIT: Delta = Delta::from_secs(8);
const STOP_POLL: Delta = Delta::from_micros(200);

/// When a lane needs another look. The sooner compares as less.
#[derive(Clone, Copy, Eq, Ord, PartialEq, PartialOrd)]
pub(super) enum Outlook {
    Changed,
    Wait(Delta),
    Idle,
}

pub(super) struct Lane {
    engine: KBox<dyn Engine>,
    /// Each with its channel, oldest first.
    parts: KVec<(usize, Part)>,
    /// How many of them the engine has.
    started: usize,
    /// That of the oldest, which is then the only one. It stays until its verdict is in.
    inquiry: Option<Inquiry>,
    /// Until when the next part waits for registers that were changed to be put back.
    repair: Option<Deadline>,
    stopping: bool,
    /// Whether the log says that the engine does not stop.
    is_reported: bool,
    turn: Arc<Turn>,
    has_turn: bool,
    /// When the engine was last seen to get on, or when it was told to stop.
    since: Instant<Monotonic>,
    /// How far it had got then.
    mark: Option<Position>,
    /// When it was last known that no request had timed out.
    sound: Instant<Monotonic>,
    link: Arc<Link>,
}

impl Lane {
    pub(super) fn new(engine: KBox<dyn Engine>, link: &Arc<Link>) -> Result<Self> {
        Ok(Self {
            turn: engine.turn(),
            has_turn: false,
            mark: None,
            sound: Instant::now(),
            link: link.clone(),
            engine,
            parts: KVec::with_capacity(QUEUE_DEPTH, GFP_KERNEL)?,
            started: 0,
            inquiry: None,
            repair: None,
            stopping: false,
            is_reported: false,
            since: Instant::now(),
        })
    }

    pub(super) fn carries(&self, channel: usize) -> bool {
        self.parts.iter().any(|&(owner, _)| owner == channel)
    }

    /// Returns the bytes in the queue, or the largest value if it is full.
    pub(super) fn load(&self) -> usize {
        let sizes = self.parts.iter().map(|(_, part)| part.size());
        match sizes.fold(0, usize::saturating_add) {
            bytes @ ..=QUEUE_BYTES if self.parts.len() < QUEUE_DEPTH => bytes,
            _ => usize::MAX,
        }
    }

    /// Queues as much of `rest` as the engine can move in one part, unless the queue is full.
    pub(super) fn accept(&mut self, channel: usize, rest: &mut Option<Part>) -> Option<()> {
        let next = rest.as_mut().filter(|_| self.load() != usize::MAX)?;
        let limits = next.is_wanted().then(|| self.engine.limits(next.address()));
        let front = limits.and_then(|limits| next.split_front(limits));
        let part = front.or_else(|| rest.take())?;
        self.parts.push_within_capacity((channel, part)).ok()
    }

    /// Starts what can be started, and retires at most one part.
    pub(super) fn advance(&mut self) -> Outlook {
        if self.stopping {
            return self.await_stop();
        }
        if self.started == 0 && self.inquiry.is_some() {
            return self.confirm_oldest();
        }
        let mut running = self.parts.iter().take(self.started);
        if self.started != 0 && !running.any(|(_, part)| part.is_wanted()) {
            return self.stop();
        }

        let is_ready = self.parts.first().is_some_and(|(_, part)| part.is_wanted());
        if is_ready && !self.has_turn {
            if self.is_suspect(0) || !self.turn.take(core::ptr::from_ref(self).addr()) {
                return Outlook::Wait(TURN_POLL);
            }
            self.has_turn = true;
        }
        let awaits_repair = self.start_parts();
        if self.started == 0 {
            self.end_turn(Delta::ZERO);
            if awaits_repair {
                return Outlook::Wait(TURN_POLL);
            }
            // An idle engine has refused the oldest, or it was not wanted.
            return if self.parts.is_empty() {
                Outlook::Idle
            } else {
                self.retire_oldest(false)
            };
        }
        let Some((_, oldest)) = self.parts.first() else {
            return Outlook::Idle;
        };
        let _ = self.link.note_destination(oldest.id(), LOOP_GUARD);

        // The time comes first, so that a CPU that was held up still takes one more look.
        let waited = self.since.elapsed();
        let error = match self.engine.poll(oldest) {
            // A port that has lost its link swallows packets, and recovery may not know yet.
            Progress::Ended(Ok(())) if ends_unanswered(oldest) && !self.port_sends() => ENOLINK,
            Progress::Ended(Ok(())) => {
                self.started -= 1;
                (self.since, self.sound, self.mark) = (Instant::now(), Instant::now(), None);
                if self.started == 0 {
                    self.end_turn(Delta::ZERO);
                }
                return self.confirm_oldest();
            }
            Progress::Ended(Err(error)) => error,
            Progress::Running(mark) if self.mark.replace(mark) != Some(mark) => {
                self.since = Instant::now();
                return Outlook::Wait(WATCHDOG);
            }
            _ if waited > STALL && waited > STALL + self.link.timing().longest => ETIMEDOUT,
            Progress::PollAfter(delay) => return Outlook::Wait(delay),
            Progress::Running(_) => return Outlook::Wait(WATCHDOG),
        };
        if error == EIO && self.may_have_timed_out() && oldest.tells_cause() {
            oldest.fail_with(ETIMEDOUT);
        }
        fail(&self.link.statistics, oldest, error);
        self.stop()
    }

    /// The engine does not say why a request failed, but a time-out takes its time.
    fn may_have_timed_out(&self) -> bool {
        self.sound.elapsed() >= self.link.timing().timeout
    }

    fn end_turn(&mut self, rest: Delta) {
        if core::mem::take(&mut self.has_turn) {
            self.turn.release(rest);
        }
    }

    fn is_suspect(&self, place: usize) -> bool {
        let part = self.parts.get(place);
        part.is_some_and(|(_, part)| self.link.suspects(part.id()))
    }

    fn port_sends(&self) -> bool {
        self.link.port.width().is_some() && !self.link.port.is_draining()
    }

    /// Returns whether the next part has to wait for [`Lane::repair`].
    fn start_parts(&mut self) -> bool {
        while let Some((_, part)) = self.parts.get(self.started) {
            let is_answered = part.method().is_answered();
            let inquiry = self.link.slots.inquire(part.id()).filter(|_| is_answered);
            let goes_alone = inquiry.is_some() || self.inquiry.is_some();
            if self.started != 0
                && (goes_alone || self.turn.is_wanted() || self.is_suspect(self.started))
            {
                break;
            }
            let noted = self.link.note_destination(part.id(), LOOP_GUARD);
            match part
                .is_wanted()
                .then(|| noted.and_then(|()| self.engine.start(part)))
            {
                Some(Ok(true)) => {}
                Some(Err(ESTALE)) if !self.repair.is_some_and(|end| end.has_passed()) => {
                    self.repair.get_or_insert(Deadline::after(STALL));
                    self.link.suspect_tampering();
                    return true;
                }
                Some(Err(error)) => {
                    fail(&self.link.statistics, part, error);
                    break;
                }
                Some(Ok(false)) | None => break,
            }
            if self.started == 0 {
                (self.since, self.sound, self.mark) = (Instant::now(), Instant::now(), None);
            }
            self.inquiry = inquiry;
            self.started += 1;
        }
        false
    }

    /// Retires the oldest part, which the engine has moved, once its answers can be believed.
    fn confirm_oldest(&mut self) -> Outlook {
        if let Some(inquiry) = &mut self.inquiry {
            let Some(is_believed) = self.link.verdict(inquiry, true) else {
                return Outlook::Wait(TURN_POLL);
            };
            self.inquiry = None;
            if let Some((_, part)) = self.parts.first().filter(|_| !is_believed) {
                fail(&self.link.statistics, part, ECANCELED);
                return self.retire_oldest(false);
            }
        }
        self.retire_oldest(true)
    }

    fn retire_oldest(&mut self, moved: bool) -> Outlook {
        self.repair = None;
        if let Ok((_, part)) = self.parts.remove(0) {
            retire(&self.link.statistics, part, moved);
        }
        Outlook::Changed
    }

    fn stop(&mut self) -> Outlook {
        self.stopping = true;
        self.since = Instant::now();
        self.await_stop()
    }

    /// Holds every part until the engine has let go: a response that is under way is still stored.
    fn await_stop(&mut self) -> Outlook {
        let waited = self.since.elapsed();
        if !self.engine.stop() {
            if waited < STOP_LIMIT {
                return Outlook::Wait(STOP_POLL);
            }
            if !core::mem::replace(&mut self.is_reported, true) {
                (self.link.statistics).hardware_fault(
                    "DMA engine",
                    "does not stop",
                    self.started as u32,
                );
            }
            let mut running = self.parts.iter().take(self.started);
            if self.engine.is_bus_master() && !running.all(|(_, part)| part.abandon()) {
                return Outlook::Wait(WATCHDOG);
            }
        }
        let (timing, may_have_timed_out) = (self.link.timing(), self.may_have_timed_out());
        let id = self.parts.first().map(|(_, part)| part.id());
        // A reset of the controller ends a request sooner, and leaves it in the switch all the same.
        id.inspect(|&id| self.link.slots.miss(id));
        if may_have_timed_out {
            self.link.doubt(id);
        }
        self.end_turn(if may_have_timed_out {
            timing.rest
        } else {
            Delta::ZERO
        });
        (self.stopping, self.is_reported) = (false, false);
        (self.started, self.inquiry) = (0, None);
        Outlook::Changed
    }
}

impl Drop for Lane {
    fn drop(&mut self) {
        let engine = &mut self.engine;
        if self.started != 0 && !wait_for_stop(|| engine.stop()) && engine.is_bus_master() {
            // Their clients would free memory that the engine may still write.
            core::mem::forget(core::mem::take(&mut self.parts));
        }
    }
}

fn ends_unanswered(part: &Part) -> bool {
    part.is_last() && !part.method().is_answered()
}

/// Fails the transfer of `part`, and logs why if that is news that nobody else will get.
pub(super) fn fail(statistics: &Statistics, part: &Part, error: Error) {
    if part.is_wanted() && !part.tells_cause() {
        let (id, address, size) = (part.id(), part.address(), part.size());
        let verb = if part.method() == Method::Read {
            "read"
        } else {
            "write"
        };
        let cause = match error {
            ETIMEDOUT => "no answer in time",
            ECANCELED => "its card may have answered an earlier request",
            ENOLINK => "the link is not up",
            EIO => "an error, or no response",
            ESTALE => "the controller's registers were changed",
            _ => "the controller did not take it",
        };
        dev_warn_ratelimited!(
            statistics.dev(),
            "id {id}: {verb} failed in the {size} bytes at {address:#x}: {cause}\n"
        );
    }
    part.fail_with(match error {
        // Nobody knows what has become of the data.
        ECANCELED | ESTALE => ETIMEDOUT,
        error => error,
    });
}

/// Lets go of `part`. If it is the last of its transfer, this calls the client.
pub(super) fn retire(statistics: &Statistics, part: Part, moved: bool) {
    if !moved {
        part.fail();
    }
    if part.is_last() {
        statistics.count(match part.is_wanted() {
            true => Counter::TransfersDone,
            false => Counter::TransfersFailed,
        });
    }
    if moved {
        part.done();
    }
}
