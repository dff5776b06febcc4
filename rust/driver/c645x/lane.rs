// SPDX-License-Identifier: GPL-2.0

//! One transmit queue, and what is done when its destination does not take its messages.
//!
//! The hardware gives a message 63 retries and then goes on to the next. So a refusal tears the
//! queue down, and what is left goes out one at a time, which keeps the order however often each is
//! refused. A refused message that another has overtaken before the teardown has to fail.

use kernel::{
    prelude::*,
    sync::Arc,
    time::{
        Delta,
        Instant,
        Monotonic, //
    }, //
};

use super::{
    hardware::Hardware,
    memory::Frame,
    outgoing::Outgoing,
    queue::{
        Direction,
        Queue, //
    },
    regs, //
};
use crate::hal::Failure;

/// The pause before a refused message is sent again.
pub(super) const PAUSE: Delta = Delta::from_micros(200);
/// How long messages are offered to a peer that has no room for any.
const PATIENCE: Delta = Delta::from_millis(100);
/// How long messages wait in a queue that does not move, as under an Xoff that is kept up.
const STALL: Delta = Delta::from_secs(1);
/// A teardown waits for responses, so this is above the longest time-out that can be set.
const TEARDOWN_LIMIT: Delta = Delta::from_millis(250);

/// Returns a message's result, or nothing if it was not taken and may be sent again.
fn outcome(status: regs::STATUS) -> Option<Result<(), Failure>> {
    match status.cc().get() {
        0 => Some(Ok(())),
        1 => Some(Err(Failure::Rejected)),
        // The retries were used up, or the link had no credit.
        2 | 7 => None,
        3 => Some(Err(Failure::TimedOut)),
        // A DMA error, a bad descriptor, or a teardown that nobody asked for.
        _ => Some(Err(Failure::Hardware)),
    }
}

/// A teardown has not ended in time.
pub(super) struct Hung;

pub(super) struct Lane {
    /// Its completed frames are those that were refused.
    queue: Queue,
    /// A message has been refused since the queue was last empty.
    one_at_a_time: bool,
    paused: bool,
    /// What becomes of the messages that the teardown gives back, if they are not to be sent.
    verdict: Option<Failure>,
    /// When a message last finished, or entered the empty queue.
    moved: Instant<Monotonic>,
    torn_down: Instant<Monotonic>,
}

impl Lane {
    pub(super) fn new(hardware: &Arc<Hardware>, number: usize) -> Result<Self> {
        let capacity = hardware.memory.frames();
        Ok(Self {
            queue: Queue::new(hardware.clone(), Direction::Transmit, number, capacity)?,
            one_at_a_time: false,
            paused: false,
            verdict: None,
            moved: Instant::now(),
            torn_down: Instant::now(),
        })
    }

    pub(super) fn queued(&self) -> usize {
        self.queue.len()
    }

    #[inline]
    pub(super) fn is_idle(&self) -> bool {
        self.queue.len() == 0 && !self.queue.is_tearing_down()
    }

    /// Returns whether it waits for something that raises no interrupt.
    pub(super) fn needs_polling(&self) -> bool {
        self.paused || self.queue.is_tearing_down()
    }

    /// Returns how long its messages have waited with none finishing.
    pub(super) fn stalled(&self) -> Delta {
        if self.is_idle() {
            Delta::ZERO
        } else {
            self.moved.elapsed()
        }
    }

    /// Sends a frame that `outgoing` knows.
    pub(super) fn send(&mut self, frame: Frame, outgoing: &mut Outgoing) {
        if self.is_idle() {
            (self.one_at_a_time, self.paused, self.moved) = (false, false, Instant::now());
        }
        if self.queue.push(frame).is_err() {
            outgoing.finish(frame, Err(Failure::Hardware));
        }
        // With pacing, a queue that has stopped would otherwise wait for the next interrupt.
        self.advance(outgoing);
    }

    /// Collects what has finished and drops the interrupt. Returns whether it had a cause.
    pub(super) fn interrupt(&mut self, outgoing: &mut Outgoing) -> bool {
        let mut found = self.end_teardown(outgoing);
        self.advance(outgoing);
        while self.queue.acknowledge() {
            found = true;
            self.advance(outgoing);
        }
        found
    }

    /// Does all that depends on time.
    pub(super) fn supervise(
        &mut self,
        link_is_up: bool,
        outgoing: &mut Outgoing,
    ) -> Result<(), Hung> {
        self.collect(outgoing);
        let (limit, failure) = match (link_is_up, self.one_at_a_time && self.needs_polling()) {
            (false, _) => (Delta::ZERO, Failure::LinkDown),
            (true, true) => (PATIENCE, Failure::Refused),
            (true, false) => (STALL, Failure::Congested),
        };
        if !self.is_idle() && self.moved.elapsed() >= limit {
            self.verdict.get_or_insert(failure);
            self.tear_down();
        }

        if self.needs_polling() {
            // The time comes first, so that a CPU that was held up still takes one more look.
            let waited = self.torn_down.elapsed();
            self.end_teardown(outgoing);
            if self.queue.is_tearing_down() && waited > TEARDOWN_LIMIT {
                return Err(Hung);
            }
            self.paused &= waited < PAUSE;
        }
        self.hand_over(outgoing);
        Ok(())
    }

    /// Begins to remove the messages of mailboxes that have been closed.
    pub(super) fn withdraw(&mut self, outgoing: &Outgoing) {
        if self.queue.iter().any(|frame| !outgoing.is_wanted(frame)) {
            self.tear_down();
        }
    }

    /// Fails every message that had not finished when the hardware was reset.
    pub(super) fn abandon(&mut self, outgoing: &mut Outgoing) {
        self.verdict = Some(Failure::Hardware);
        self.rewind(outgoing);
    }

    fn advance(&mut self, outgoing: &mut Outgoing) {
        self.collect(outgoing);
        self.hand_over(outgoing);
    }

    fn hand_over(&mut self, outgoing: &Outgoing) {
        if !self.paused {
            let limit = if self.one_at_a_time { 1 } else { usize::MAX };
            self.queue
                .hand_over(limit, |frame| outgoing.describe(frame));
        }
    }

    fn collect(&mut self, outgoing: &mut Outgoing) {
        let before = self.queue.len();
        while let Some(status) = self.queue.complete() {
            let Some(result) = outcome(status) else {
                (self.one_at_a_time, self.paused) = (true, true);
                self.tear_down();
                continue;
            };
            while let Some(frame) = self.queue.pop() {
                let overtaken = self.queue.completed() != 0;
                outgoing.finish(
                    frame,
                    if overtaken {
                        Err(Failure::Refused)
                    } else {
                        result
                    },
                );
            }
        }
        if self.queue.len() != before {
            self.moved = Instant::now();
        }
    }

    fn tear_down(&mut self) {
        if !self.queue.is_tearing_down() {
            self.queue.tear_down();
            self.torn_down = Instant::now();
        }
    }

    /// Takes the frames back if a teardown is over, and returns whether one was.
    fn end_teardown(&mut self, outgoing: &mut Outgoing) -> bool {
        let over = self.queue.is_tearing_down() && self.queue.is_torn_down();
        if over {
            self.rewind(outgoing);
        }
        over
    }

    fn rewind(&mut self, outgoing: &mut Outgoing) {
        self.collect(outgoing);
        let verdict = self.verdict.take();
        self.queue.rewind(|frame| {
            let failure = verdict.or((!outgoing.is_wanted(frame)).then_some(Failure::Closed));
            if let Some(failure) = failure {
                outgoing.finish(frame, Err(failure));
            }
            failure.is_none()
        });
    }
}
