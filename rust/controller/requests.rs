// SPDX-License-Identifier: GPL-2.0

//! Requests that have one answer: maintenance, doorbells and atomics.
//!
//! Nobody waits for one with interrupts off. A caller who may sleep does so, and one who may not
//! spins. Whoever waits also does the work of all the others, so a caller who has been preempted
//! holds nobody up.
//!
//! A caller gives up after the response time-out, but the hardware goes on waiting for as long as
//! an answer may come. A late one thus completes its own request, and no other.

mod doorbells;
mod units;

use kernel::{
    processor::cpu_relax,
    sync::SpinLockIrqGuard,
    time::delay::fsleep, //
};
use srio_common::{
    next_look,
    next_look_before,
    Inquiry,
    RESERVATION, //
};
use srio_hal::{
    prelude::*,
    LogicalErrors,
    Operation,
    Requesters, //
};
use srio_support::{
    context,
    timer::Timer, //
};

use self::{
    doorbells::Doorbells,
    units::{
        Ticket,
        Units,
        QUEUE_LIMIT, //
    }, //
};
use crate::link::Link;

/// A healthy device answers sooner than a sleep would end.
const SPIN: Delta = Delta::from_micros(20);

/// After this long with no answer, recovery is asked to look at the link.
const NUDGE: Delta = Delta::from_micros(200);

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

struct State {
    units: Units,
    doorbells: Doorbells,
    /// Recovery has had to wait for a unit. Until then clients let it go first, or one that
    /// keeps asking would keep a broken link from being repaired.
    recovery_first: Option<Deadline>,
}

impl State {
    fn start(
        &mut self,
        link: &Link,
        operation: Operation,
        caller: Caller,
        ticket: Ticket,
    ) -> Result<bool> {
        self.recovery_first.take_if(|lapse| lapse.has_passed());
        if caller == Caller::Client && self.recovery_first.is_some() {
            return Ok(false);
        }
        let started = self.units.start(link, operation, ticket)?;
        if caller != Caller::Client && (!started || self.recovery_first.is_some()) {
            self.recovery_first = Some(Deadline::after(RESERVATION));
        }
        Ok(started)
    }
}

#[pin_data]
pub(crate) struct Requests {
    timer: Arc<Timer>,
    #[pin]
    state: SpinLockIrq<State>,
}

/// Lets time pass between two looks at the hardware.
struct Waiter {
    began: Instant<Monotonic>,
    may_sleep: bool,
}

impl Waiter {
    fn new() -> Self {
        Self {
            began: Instant::now(),
            may_sleep: context::may_sleep(),
        }
    }

    /// Returns the time since the start, as it is before the next look.
    fn pause(&self) -> Delta {
        self.pause_for(next_look)
    }

    /// The same, where `sleep` gives the length of a sleep from the time since the start.
    fn pause_for(&self, sleep: impl FnOnce(Delta) -> Delta) -> Delta {
        match self.began.elapsed() {
            waited if self.may_sleep && waited > SPIN => fsleep(sleep(waited)),
            _ => cpu_relax(),
        }
        self.began.elapsed()
    }
}

/// Sleeps until `answer` is known to be the request's own, and gives `ETIMEDOUT` if it may not be.
#[cold]
fn confirm(link: &Link, mut inquiry: Inquiry, answer: Result<u32>) -> Result<u32> {
    if !matches!(answer, Ok(_) | Err(EIO)) {
        return answer;
    }
    let waiter = Waiter::new();
    loop {
        match link.verdict(&mut inquiry, answer.is_ok()) {
            Some(true) => return answer,
            Some(false) => return Err(ETIMEDOUT),
            None => fsleep(next_look(waiter.began.elapsed())),
        }
    }
}

impl Requests {
    #[inline(never)]
    pub(crate) fn new(
        hardware: KBox<dyn Requesters>,
        errors: Arc<dyn LogicalErrors>,
        statistics: &Arc<Statistics>,
    ) -> Result<Arc<Self>> {
        let state = State {
            units: Units::new(hardware, errors, statistics.clone())?,
            doorbells: Doorbells::new(statistics.clone())?,
            recovery_first: None,
        };
        let init = try_pin_init!(Self {
            timer: Timer::new()?,
            state <- new_spinlock_irq!(state),
        });
        Arc::pin_init(init, GFP_KERNEL)
    }

    /// Makes a request other than a doorbell, at most once, and returns the value that it read.
    ///
    /// After `ETIMEDOUT` it may have happened, and `EIO` is an ERROR response. After any other
    /// error it was not sent.
    pub(crate) fn perform(&self, link: &Link, operation: Operation, caller: Caller) -> Result<u32> {
        let waiter = Waiter::new();
        let ticket = self.state.lock().units.enrol(waiter.may_sleep)?;
        let result = loop {
            let result = self
                .start(&waiter, link, operation, caller, ticket)
                .and_then(|(epoch, inquiry)| {
                    let answer = self.await_answer(link, operation, caller, ticket, epoch);
                    inquiry.map_or(answer, |inquiry| confirm(link, inquiry, answer))
                });
            // Flow control has kept it from being sent.
            if result != Err(EAGAIN) || !waiter.may_sleep || waiter.pause() > PATIENCE {
                break result;
            }
        };
        let mut state = self.state.lock();
        if result.is_err() {
            state.units.withdraw(ticket);
        } else if caller != Caller::Client {
            state.recovery_first = None;
        }
        state.units.leave(ticket);
        result
    }

    /// Waits for a unit, and starts the request. What it returns is from before that: the link's
    /// epoch, and the inquiry that the answer needs.
    fn start(
        &self,
        waiter: &Waiter,
        link: &Link,
        operation: Operation,
        caller: Caller,
        ticket: Ticket,
    ) -> Result<(u32, Option<Inquiry>)> {
        // Only a caller who sleeps lets recovery run.
        let vetted = operation.routed_to().filter(|_| waiter.may_sleep);
        let mut waited = Delta::ZERO;
        loop {
            // Under the lock, so that no client's request slips in after `distrust`.
            let mut state = self.state.lock();
            let epoch = link.epoch();
            if caller == Caller::Client && !link.is_up() {
                return Err(ENOLINK);
            }
            state.units.poll();
            // The core makes hundreds of requests under one spinlock, and ignores their results.
            if !waiter.may_sleep && state.units.is_silent(link, operation) {
                return Err(ETIMEDOUT);
            }
            let is_suspect = vetted.is_some_and(|id| link.suspects(id));
            let inquiry = vetted.and_then(|id| link.slots.inquire(id));
            let started = if is_suspect {
                Ok(false)
            } else {
                state.start(link, operation, caller, ticket)
            };
            drop(state);

            let limit = match started {
                Ok(true) => return Ok((epoch, inquiry)),
                Ok(false) if caller == Caller::Hurried => return Err(EBUSY),
                Ok(false) if waiter.may_sleep => QUEUE_LIMIT,
                Ok(false) => link.timing().longest,
                Err(ESTALE) if waiter.may_sleep && caller == Caller::Client => PATIENCE,
                Err(ESTALE) => return Err(EBUSY),
                Err(error) => return Err(error),
            };
            if waited > limit {
                return Err(EBUSY);
            }
            waited = waiter.pause();
        }
    }

    fn await_answer(
        &self,
        link: &Link,
        operation: Operation,
        caller: Caller,
        ticket: Ticket,
        epoch: u32,
    ) -> Result<u32> {
        let waiter = Waiter::new();
        let (mut waited, mut nudge) = (Delta::ZERO, NUDGE);
        let mut last_busy = Delta::ZERO;
        loop {
            if caller != Caller::Client && waited > SPIN && !link.switch_has_all() {
                last_busy = waited;
            }
            // These come first, so that a CPU that was held up still takes one more look.
            let link_failed = match caller {
                Caller::Client => link.epoch() != epoch,
                _ => waited > NUDGE && (link.is_broken() || waited > last_busy + SWITCH_ANSWER),
            };
            let expired = match operation {
                Operation::Post(..) => waited > POSTING,
                _ => waited > SPIN && waited > link.timing().timeout,
            };

            let mut state = self.state.lock();
            state.units.poll();
            let mut result = state.units.take_result(ticket);
            if result.is_none() && (link_failed || expired) {
                state.units.abandon(ticket, link_failed);
                result = Some(Err(ETIMEDOUT));
            }
            drop(state);

            if let Some(result) = result {
                if result == Err(ETIMEDOUT) {
                    operation.routed_to().inspect(|&id| link.slots.miss(id));
                    if !link_failed {
                        link.doubt(operation.routed_to());
                    }
                }
                return result;
            }
            if waited > nudge && caller == Caller::Client {
                nudge = waited + waited;
                link.work.kick();
            }
            waited = waiter.pause_for(|waited| next_look_before(link.timing().timeout, waited));
        }
    }

    /// Sends a doorbell, after those that are queued for the same peer.
    ///
    /// A caller who cannot wait for the result gets `EINPROGRESS`, and the result is then counted
    /// and logged.
    pub(crate) fn ring(&self, link: &Arc<Link>, id: u16, info: u16) -> Result {
        let (waiter, can_wait) = (Waiter::new(), !context::interrupts_are_off());
        let mut state = self.state.lock();
        let ticket = can_wait
            .then(|| state.units.enrol(waiter.may_sleep).ok())
            .flatten();
        self.ring_with(state, ticket, &waiter, link, id, info)
    }

    /// The same for a caller who may sleep, and who always gets the result.
    pub(crate) fn ring_and_wait(&self, link: &Arc<Link>, id: u16, info: u16) -> Result {
        let waiter = Waiter {
            began: Instant::now(),
            may_sleep: true,
        };
        let mut state = self.state.lock();
        let ticket = state.units.enrol(true)?;
        self.ring_with(state, Some(ticket), &waiter, link, id, info)
    }

    #[inline]
    fn ring_with<'a>(
        &'a self,
        mut guard: SpinLockIrqGuard<'a, State>,
        ticket: Option<Ticket>,
        waiter: &Waiter,
        link: &Arc<Link>,
        id: u16,
        info: u16,
    ) -> Result {
        let state = &mut *guard;
        let queued = state.doorbells.push(link, id, info, ticket);

        let (Some(ticket), Ok(())) = (ticket, queued) else {
            ticket.inspect(|&ticket| state.units.leave(ticket));
            self.advance(state);
            return queued.and(Err(EINPROGRESS));
        };
        let (mut waited, mut nudge) = (Delta::ZERO, NUDGE);
        let result = loop {
            let state = &mut *guard;
            state.doorbells.advance(&mut state.units);
            if let Some(result) = state.units.take_result(ticket) {
                break result.map(drop);
            }
            if !waiter.may_sleep && waited > SPIN && waited > link.timing().timeout {
                state.doorbells.disown(ticket);
                break Err(EINPROGRESS);
            }
            drop(guard);
            if waited > nudge {
                nudge = waited + waited;
                link.work.kick();
            }
            waited = waiter.pause();
            guard = self.state.lock();
        };
        guard.units.leave(ticket);
        self.advance(&mut guard);
        result
    }

    /// Moves the queued doorbells on, and has the timer do so again while there are any.
    fn advance(&self, state: &mut State) {
        if let Some(delay) = state.doorbells.advance(&mut state.units) {
            self.timer.start(delay);
        }
    }

    /// Starts to send the doorbells for which nobody waits.
    pub(crate) fn start_timer(self: &Arc<Self>) -> Result<Attached> {
        let this = self.clone();
        self.timer
            .attach(move || this.advance(&mut this.state.lock()))
    }

    /// Gives the doorbells that are queued for `link` time to leave, and fails the rest. May sleep.
    pub(crate) fn flush(&self, link: &Link) {
        wait_for_stop(|| !self.state.lock().doorbells.has_any_for(link));
        let state = &mut *self.state.lock();
        state.doorbells.close(link, &mut state.units);
    }

    /// Waits until the hardware has no request left, whose answer a later driver could get.
    pub(crate) fn settle(&self) {
        wait_for_stop(|| {
            let mut state = self.state.lock();
            state.units.poll();
            state.units.are_idle()
        });
    }

    /// Frees the units whose requests have ended with nobody waiting, for transfers to use.
    pub(crate) fn tidy(&self) {
        self.state.lock().units.poll();
    }

    /// Believes no answer to the requests that are under way on `link`, which is no longer up.
    pub(crate) fn distrust(&self, link: &Link) {
        self.state.lock().units.distrust(link);
    }

    /// Ends every request, after a reset of the controller.
    pub(crate) fn restore(&self) {
        self.state.lock().units.restore();
    }
}
