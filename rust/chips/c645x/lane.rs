// SPDX-License-Identifier: GPL-2.0

//! One transmit queue, and what is done when its destination does not take its messages.
//!
//! A message that has been refused in part can be neither sent again nor taken back, so the hardware
//! resends without limit. Only a reset of the whole unit ends that.
//!
//! After a failure the hardware would go on to the next message, which may not be safe to send. So
//! a queue that stalls is torn down, and what is left goes out one at a time.

use srio_common::{
    next_look,
    Doubt,
    LinkState,
    Timing, //
};
use srio_hal::prelude::*;
use srio_link::Reason;

use crate::{
    hardware::Hardware,
    memory::Frame,
    outgoing::Outgoing,
    queue::{
        Direction,
        Queue, //
    },
    regs, //
};

/// How often a queue that is held back is looked at.
const HELD_POLL: Delta = Delta::from_millis(10);

fn outcome(status: regs::STATUS) -> Result<(), Reason> {
    match status.cc().get() {
        0 => Ok(()),
        1 => Err(Reason::Rejected),
        2 => Err(Reason::Refused),
        3 => Err(Reason::TimedOut),
        // The link had no credit for some of it.
        7 => Err(Reason::Congested),
        // A DMA error, a bad descriptor, or a teardown that nobody asked for.
        _ => Err(Reason::Hardware),
    }
}

/// How a queue is getting on.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Standing {
    /// The hardware has nothing of it.
    Clear,
    Moving,
    Stalled,
    /// Its oldest message has had its time, and the hardware will not let go of it.
    Overdue,
}

pub(crate) struct Lane {
    queue: Queue,
    /// It has stalled or had a failure since it was last empty.
    one_at_a_time: bool,
    /// Nothing is handed to the hardware.
    held: bool,
    /// Until then, an answer may come to a message that the hardware has forgotten.
    rest: Option<Deadline>,
    /// The oldest message has run out of patience, and fails if the teardown gives it back.
    is_late: bool,
    /// A peer that has been proven dead, with the first message that gets a try all the same.
    dead: Option<(u16, u32)>,
    /// When the hardware could begin the oldest message, and how many had been added by then.
    moved: Instant<Monotonic>,
    added: u32,
    /// The link's epoch from before that, and as it was last seen.
    epoch: u32,
    last_epoch: u32,
    torn_down: Instant<Monotonic>,
    /// A message has had no answer since the last supervision.
    timed_out: bool,
    /// The test of the link that must then come before the next message.
    doubt: Option<Doubt>,
}

impl Lane {
    pub(crate) fn new(hardware: &Arc<Hardware>, number: usize) -> Result<Self> {
        let capacity = hardware.memory.frames();
        Ok(Self {
            queue: Queue::new(hardware.clone(), Direction::TRANSMIT, number, capacity)?,
            one_at_a_time: false,
            held: false,
            rest: None,
            is_late: false,
            dead: None,
            moved: Instant::now(),
            added: 0,
            epoch: 0,
            last_epoch: 0,
            torn_down: Instant::now(),
            timed_out: false,
            doubt: None,
        })
    }

    pub(crate) fn queued(&self) -> usize {
        self.queue.len()
    }

    #[inline]
    pub(crate) fn is_idle(&self) -> bool {
        self.queue.len() == 0 && !self.queue.is_tearing_down() && !self.expects_stray()
    }

    /// Whether an answer may still come to a message that the hardware has given up.
    #[inline]
    fn expects_stray(&self) -> bool {
        self.rest.is_some()
            || self.timed_out
            || self.doubt.as_ref().is_some_and(|it| !it.is_settled())
    }

    /// Returns how soon it needs a look, if it waits for something that raises no interrupt.
    pub(crate) fn next_look(&self) -> Option<Delta> {
        if self.queue.is_tearing_down() {
            Some(next_look(self.torn_down.elapsed()))
        } else {
            (self.queue.in_hardware() == 0 && self.queue.len() != 0).then_some(HELD_POLL)
        }
    }

    /// Returns how long its messages have waited with none finishing.
    pub(crate) fn stalled(&self) -> Delta {
        if self.queue.len() == 0 {
            Delta::ZERO
        } else {
            self.moved.elapsed()
        }
    }

    pub(crate) fn standing(&self, outgoing: &Outgoing, timing: &Timing) -> Standing {
        let is_wanted = self
            .queue
            .oldest()
            .is_some_and(|frame| outgoing.is_wanted(frame));
        let will_not_stop =
            self.queue.is_tearing_down() && self.torn_down.elapsed() > timing.timeout;
        if will_not_stop && (self.is_late || !is_wanted) {
            Standing::Overdue
        } else if self.queue.in_hardware() == 0 {
            Standing::Clear
        } else if self.moved.elapsed() > timing.timeout {
            Standing::Stalled
        } else {
            Standing::Moving
        }
    }

    /// Sends a frame that `outgoing` knows.
    pub(crate) fn send(&mut self, frame: Frame, outgoing: &mut Outgoing, link: &LinkState) {
        self.last_epoch = link.epoch();
        if self.queue.len() == 0 {
            (self.one_at_a_time, self.held) = (false, false);
            self.restart_clock(outgoing);
        }
        if self.queue.push(frame).is_err() {
            outgoing.finish(frame, Err(Reason::Hardware));
        }
        // With pacing, a queue that has stopped would otherwise wait for the next interrupt.
        self.advance(outgoing);
    }

    /// Collects what has finished and drops the interrupt. Returns whether it had a cause.
    pub(crate) fn interrupt(&mut self, outgoing: &mut Outgoing) -> bool {
        let mut found = self.end_teardown(outgoing);
        self.advance(outgoing);
        while self.queue.acknowledge() {
            found = true;
            self.advance(outgoing);
        }
        found
    }

    /// Does all that depends on time or on the link. [`Lane::proceed`] must follow.
    pub(crate) fn supervise(&mut self, outgoing: &mut Outgoing, link: &LinkState, timing: &Timing) {
        self.last_epoch = link.epoch();
        self.rest.take_if(|rest| rest.has_passed());
        self.doubt.take_if(|doubt| doubt.is_settled());
        self.collect(outgoing);

        if self.queue.in_hardware() != 0 {
            let waited = self.moved.elapsed();
            let has_stalled = waited > timing.timeout || !link.is_up();
            self.is_late = waited > PATIENCE.max(timing.longest);
            if self.is_late || (has_stalled && !self.one_at_a_time) {
                self.one_at_a_time = true;
                self.tear_down();
            }
        } else if !self.queue.is_tearing_down() {
            self.restart_clock(outgoing);
            if link.outage() > PATIENCE {
                self.rewind(outgoing, Some(Reason::LinkDown));
            }
        }
        self.end_teardown(outgoing);
        if core::mem::take(&mut self.timed_out) {
            self.doubt = Some(link.doubt(None));
        }
    }

    /// Lets the hardware go on, unless the lane is `held`.
    pub(crate) fn proceed(&mut self, outgoing: &mut Outgoing, held: bool) {
        self.held = held;
        self.hand_over(outgoing);
    }

    pub(crate) fn is_careful(&self) -> bool {
        self.one_at_a_time
    }

    /// Has the hardware give back all but the message that it is on.
    pub(crate) fn recall(&mut self) {
        if self.queue.in_hardware() != 0 {
            self.tear_down();
        }
    }

    /// Begins to remove the messages of mailboxes that have been closed.
    pub(crate) fn withdraw(&mut self, outgoing: &Outgoing) {
        if self.queue.iter().any(|frame| !outgoing.is_wanted(frame)) {
            self.tear_down();
        }
    }

    /// Notes that the unit has been reset to end the oldest message, if the hardware had any.
    pub(crate) fn cut_off(&mut self, outgoing: &mut Outgoing, timing: &Timing) {
        self.collect(outgoing);
        if let Some(oldest) = self.queue.head() {
            self.rest = Some(Deadline::after(timing.life));
            self.fail_oldest(oldest, Reason::Abandoned, outgoing);
        }
        self.rewind(outgoing, None);
    }

    /// Fails every message after a reset of the controller, which takes their payloads too.
    pub(crate) fn abandon(&mut self, outgoing: &mut Outgoing) {
        self.collect(outgoing);
        if let Some(oldest) = self.queue.head() {
            self.fail_oldest(oldest, Reason::Hardware, outgoing);
        }
        self.rewind(outgoing, Some(Reason::Hardware));
    }

    fn restart_clock(&mut self, outgoing: &Outgoing) {
        (self.moved, self.added, self.epoch) = (Instant::now(), outgoing.added, self.last_epoch);
        self.is_late = false;
    }

    fn advance(&mut self, outgoing: &mut Outgoing) {
        self.collect(outgoing);
        self.hand_over(outgoing);
    }

    fn hand_over(&mut self, outgoing: &mut Outgoing) {
        if !self.held && !self.expects_stray() {
            let limit = if self.one_at_a_time { 1 } else { usize::MAX };
            let oldest = self.queue.oldest().map(Frame::index);
            self.queue.hand_over(limit, |frame| {
                outgoing.describe(frame, Some(frame.index()) == oldest)
            });
        }
    }

    fn collect(&mut self, outgoing: &mut Outgoing) {
        while let Some((status, frame)) = self
            .queue
            .complete()
            .and_then(|it| Some((it, self.queue.pop()?)))
        {
            let result = outcome(status);
            self.conclude(frame, result, outgoing);
            if result.is_err() {
                self.timed_out |= result != Err(Reason::Rejected);
                self.one_at_a_time = true;
                self.tear_down();
            }
        }
    }

    fn conclude(&mut self, frame: Frame, result: Result<(), Reason>, outgoing: &mut Outgoing) {
        let link_failed = self.epoch != self.last_epoch;
        if outgoing.conclude(frame, result, link_failed, self.last_epoch) {
            // It may have come back since that message was begun.
            self.dead = Some((outgoing.message(frame).destination, self.added));
        }
        self.restart_clock(outgoing);
    }

    /// Takes the frames back from hardware that has let go of them, and fails the oldest.
    fn fail_oldest(&mut self, oldest: Frame, reason: Reason, outgoing: &mut Outgoing) {
        self.queue.rewind(|frame| frame.index() != oldest.index());
        self.conclude(oldest, Err(reason), outgoing);
    }

    fn tear_down(&mut self) {
        if !self.queue.is_tearing_down() {
            self.queue.tear_down();
            self.torn_down = Instant::now();
        }
    }

    /// Takes the frames back if a teardown is over, and returns whether one was.
    fn end_teardown(&mut self, outgoing: &mut Outgoing) -> bool {
        if !self.queue.is_tearing_down() || !self.queue.is_torn_down() {
            return false;
        }
        self.collect(outgoing);
        if let Some(oldest) = self.queue.oldest().filter(|_| self.is_late) {
            self.fail_oldest(oldest, Reason::Congested, outgoing);
        }
        self.rewind(outgoing, None);
        true
    }

    /// Takes the frames back, and fails those that are doomed, or with a `verdict` all.
    fn rewind(&mut self, outgoing: &mut Outgoing, verdict: Option<Reason>) {
        let dead = self.dead.take();
        self.queue.rewind(|frame| {
            let message = outgoing.message(frame);
            let is_doomed = dead.is_some_and(|(id, spared)| {
                message.destination == id && (message.order.wrapping_sub(spared) as i32) < 0
            });
            let reason = verdict
                .or(is_doomed.then_some(Reason::PeerDead))
                .or((!outgoing.is_wanted(frame)).then_some(Reason::Closed));
            reason
                .inspect(|&reason| outgoing.finish(frame, Err(reason)))
                .is_none()
        });
    }
}
