// SPDX-License-Identifier: GPL-2.0

//! A maintenance or atomic request, from its caller's wait for a unit to the answer.

use kernel::time::delay::fsleep;
use srio_common::{
    next_look,
    next_look_before,
    Inquiry,
    RESERVATION, //
};
use srio_hal::{
    prelude::*,
    Operation, //
};
use srio_support::{
    context,
    lock::IrqSaveGuard, //
};

use super::{
    state::State,
    units::{
        Ticket,
        QUEUE_LIMIT, //
    },
    waiter::{
        Waiter,
        NUDGE,
        SPIN, //
    }, //
};
use crate::link::Link;

/// A switch answers for itself sooner than this, however slow the cards are.
const SWITCH_ANSWER: Delta = Delta::from_millis(1);

/// How long a posted write keeps its unit from going to the next.
const POSTING: Delta = Delta::from_micros(100);

/// On whose behalf a request is made.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Caller {
    /// It needs the link to be up, and to stay so.
    Client,
    /// It runs in the work item that would put things right, so it cannot wait for that.
    Recovery,
    /// The same, and it does not wait for a unit either.
    Hurried,
}

/// The lock, which is kept from one step to the next and given up only to wait.
struct Hold<'a> {
    lock: &'a SpinLockIrqSave<State>,
    guard: Option<IrqSaveGuard<'a, State>>,
}

impl Hold<'_> {
    #[inline(always)]
    fn state(&mut self) -> &mut State {
        self.guard.get_or_insert_with(|| self.lock.lock())
    }

    fn release(&mut self) {
        self.guard = None;
    }
}

pub(super) struct Call<'a> {
    link: &'a Link,
    operation: &'a Operation,
    caller: Caller,
    ticket: Ticket,
    hold: Hold<'a>,
    /// Counts the time until the request is sent.
    waiter: Waiter,
}

impl<'a> Call<'a> {
    #[inline]
    pub(super) fn perform(
        lock: &'a SpinLockIrqSave<State>,
        link: &'a Link,
        operation: &'a Operation,
        caller: Caller,
    ) -> Result<u32> {
        let waiter = Waiter::new(context::may_sleep());
        let mut hold = Hold { lock, guard: None };
        let ticket = hold.state().units.enrol(waiter.may_sleep)?;
        let mut call = Self {
            link,
            operation,
            caller,
            ticket,
            hold,
            waiter,
        };
        let result = loop {
            let result = call.attempt();
            // Flow control has kept it from being sent.
            if result != Err(EAGAIN) || !call.waiter.may_sleep || call.waiter.waited > PATIENCE {
                break result;
            }
            call.pause();
        };

        let state = call.hold.state();
        if result.is_err() {
            state.units.withdraw(ticket);
        } else if caller != Caller::Client {
            state.recovery_first = None;
        }
        state.units.leave(ticket);
        result
    }

    #[cold]
    fn pause(&mut self) {
        self.hold.release();
        self.waiter.pause();
    }

    fn attempt(&mut self) -> Result<u32> {
        let (epoch, inquiry) = self.start()?;
        match (self.await_answer(epoch), inquiry) {
            (answer @ (Ok(_) | Err(EIO)), Some(inquiry)) => self.confirm(inquiry, answer),
            (answer, _) => answer,
        }
    }

    /// Waits for a unit, and starts the request. What it returns is from before that: the link's
    /// epoch, and the inquiry that the answer needs.
    fn start(&mut self) -> Result<(u32, Option<Inquiry>)> {
        let (link, operation, may_sleep) = (self.link, self.operation, self.waiter.may_sleep);
        // Only a caller who sleeps lets recovery run.
        let vetted = operation.routed_to().filter(|_| may_sleep);
        loop {
            // Under the lock, so that no client's request slips in after `distrust`.
            let units = &mut self.hold.state().units;
            let epoch = link.epoch();
            if self.caller == Caller::Client && !link.is_up() {
                return Err(ENOLINK);
            }
            units.poll();
            // The core makes hundreds of requests under one spinlock, and ignores their results.
            if !may_sleep && units.is_silent(link, operation) {
                return Err(ETIMEDOUT);
            }
            let is_suspect = vetted.is_some_and(|id| link.suspects(id));
            let inquiry = vetted.and_then(|id| link.slots.inquire(id));
            let started = if is_suspect {
                Ok(false)
            } else {
                self.start_in_turn()
            };

            let limit = match started {
                Ok(true) => return Ok((epoch, inquiry)),
                Ok(false) if self.caller == Caller::Hurried => return Err(EBUSY),
                Ok(false) if may_sleep => QUEUE_LIMIT,
                Ok(false) => link.timing().longest,
                Err(ESTALE) if may_sleep && self.caller == Caller::Client => PATIENCE,
                Err(ESTALE) => return Err(EBUSY),
                Err(error) => return Err(error),
            };
            if self.waiter.waited > limit {
                return Err(EBUSY);
            }
            self.pause();
        }
    }

    /// Starts the request if a unit is free, and recovery does not wait for it.
    fn start_in_turn(&mut self) -> Result<bool> {
        let (state, is_client) = (self.hold.state(), self.caller == Caller::Client);
        state.recovery_first.take_if(|lapse| lapse.has_passed());
        if is_client && state.recovery_first.is_some() {
            return Ok(false);
        }
        let started = state.units.start(self.link, self.operation, self.ticket)?;
        if !is_client && (!started || state.recovery_first.is_some()) {
            state.recovery_first = Some(Deadline::after(RESERVATION));
        }
        Ok(started)
    }

    fn await_answer(&mut self, epoch: u32) -> Result<u32> {
        let units = &mut self.hold.state().units;
        units.poll();
        match units.take_result(self.ticket) {
            Some(Err(ETIMEDOUT)) => Err(self.note_silence(self.has_outlived(epoch))),
            Some(result) => result,
            None => self.await_slow_answer(epoch),
        }
    }

    fn has_outlived(&self, epoch: u32) -> bool {
        self.caller == Caller::Client && self.link.epoch() != epoch
    }

    #[inline(never)]
    fn await_slow_answer(&mut self, epoch: u32) -> Result<u32> {
        let (link, is_client) = (self.link, self.caller == Caller::Client);
        let mut waiter = Waiter::new(self.waiter.may_sleep);
        let (mut nudge, mut last_busy) = (NUDGE, Delta::ZERO);
        loop {
            self.hold.release();
            waiter.pause_for(|waited| next_look_before(link.timing().timeout, waited));
            let waited = waiter.waited;
            if !is_client && waited > SPIN && !link.switch_has_all() {
                last_busy = waited;
            }
            // These come first, so that a CPU that was held up still takes one more look.
            let link_failed = match is_client {
                true => self.has_outlived(epoch),
                false => waited > NUDGE && (link.is_broken() || waited > last_busy + SWITCH_ANSWER),
            };
            let expired = match self.operation {
                Operation::Post(..) => waited > POSTING,
                _ => waited > SPIN && waited > link.timing().timeout,
            };

            let units = &mut self.hold.state().units;
            units.poll();
            match units.take_result(self.ticket) {
                Some(Err(ETIMEDOUT)) => return Err(self.note_silence(link_failed)),
                Some(result) => return result,
                None if link_failed || expired => {
                    units.abandon(self.ticket, link_failed);
                    return Err(self.note_silence(link_failed));
                }
                None => {}
            }
            if waited > nudge && is_client {
                nudge = waited + waited;
                link.work.kick();
            }
        }
    }

    /// Notes that the request has had no answer, and returns the error for that.
    #[cold]
    fn note_silence(&self, link_failed: bool) -> Error {
        let id = self.operation.routed_to();
        id.inspect(|&id| self.link.slots.miss(id));
        if !link_failed {
            self.link.doubt(id);
        }
        ETIMEDOUT
    }

    /// Sleeps until `answer` is known to be the request's own, and gives `ETIMEDOUT` if it may not be.
    #[cold]
    fn confirm(&mut self, mut inquiry: Inquiry, answer: Result<u32>) -> Result<u32> {
        self.hold.release();
        let began = Instant::<Monotonic>::now();
        loop {
            match self.link.verdict(&mut inquiry, answer.is_ok()) {
                Some(true) => return answer,
                Some(false) => return Err(ETIMEDOUT),
                None => fsleep(next_look(began.elapsed())),
            }
        }
    }
}
