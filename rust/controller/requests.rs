// SPDX-License-Identifier: GPL-2.0

//! Requests that have one answer: maintenance, doorbells and atomics.
//!
//! Nobody waits for one with interrupts off. A caller who may sleep does so, and one who may not
//! spins. Whoever waits also does the work of all the others, so a caller who has been preempted
//! holds nobody up.
//!
//! A caller gives up after the response time-out, but the hardware goes on waiting for as long as
//! an answer may come. A late one thus completes its own request, and no other.

mod call;
mod doorbells;
mod state;
mod units;
mod waiter;

use srio_hal::{
    prelude::*,
    LogicalErrors,
    Operation,
    Requesters, //
};
use srio_support::{
    context,
    lock::IrqSaveGuard,
    timer::Timer, //
};

pub(crate) use self::call::Caller;
use self::{
    call::Call,
    doorbells::Doorbells,
    state::State,
    units::{
        Ticket,
        Units, //
    },
    waiter::{
        Waiter,
        NUDGE,
        SPIN, //
    }, //
};
use crate::link::Link;

#[pin_data]
pub(crate) struct Requests {
    timer: Arc<Timer>,
    #[pin]
    state: SpinLockIrqSave<State>,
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
            timer_delay: None,
        };
        let init = try_pin_init!(Self {
            timer: Timer::new()?,
            state <- new_spinlock_irqsave!(state),
        });
        Arc::pin_init(init, GFP_KERNEL)
    }

    /// Makes a request other than a doorbell, at most once, and returns the value that it read.
    ///
    /// After `ETIMEDOUT` it may have happened, and `EIO` is an ERROR response. After any other
    /// error it was not sent.
    pub(crate) fn perform(&self, link: &Link, operation: Operation, caller: Caller) -> Result<u32> {
        Call::perform(&self.state, link, &operation, caller)
    }

    /// Sends a doorbell, after those that are queued for the same peer.
    ///
    /// A caller who cannot wait for the result gets `EINPROGRESS`, and the result is then counted
    /// and logged.
    pub(crate) fn ring(&self, link: &Arc<Link>, id: u16, info: u16) -> Result {
        let waiter = Waiter::new(context::may_sleep());
        let can_wait = !context::interrupts_are_off();
        let mut state = self.state.lock();
        let ticket = can_wait
            .then(|| state.units.enrol(waiter.may_sleep).ok())
            .flatten();
        self.ring_with(state, ticket, waiter, link, id, info)
    }

    /// The same for a caller who may sleep, and who always gets the result.
    pub(crate) fn ring_and_wait(&self, link: &Arc<Link>, id: u16, info: u16) -> Result {
        let mut state = self.state.lock();
        let ticket = state.units.enrol(true)?;
        self.ring_with(state, Some(ticket), Waiter::new(true), link, id, info)
    }

    #[inline]
    fn ring_with<'a>(
        &'a self,
        mut guard: IrqSaveGuard<'a, State>,
        ticket: Option<Ticket>,
        mut waiter: Waiter,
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
        let mut nudge = NUDGE;
        let result = loop {
            let (state, waited) = (&mut *guard, waiter.waited);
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
            waiter.pause();
            guard = self.state.lock();
        };
        guard.units.leave(ticket);
        self.advance(&mut guard);
        result
    }

    /// Moves the queued doorbells on, and has the timer do so again while there are any.
    fn advance(&self, state: &mut State) {
        let delay = state.doorbells.advance(&mut state.units);
        if let Some(delay) = delay.filter(|&it| state.timer_delay.is_none_or(|set| it < set)) {
            state.timer_delay = Some(delay);
            self.timer.start(delay);
        }
    }

    /// Starts to send the doorbells for which nobody waits.
    pub(crate) fn start_timer(self: &Arc<Self>) -> Result<Attached> {
        let this = self.clone();
        self.timer.attach(move || {
            let state = &mut *this.state.lock();
            state.timer_delay = None;
            this.advance(state);
        })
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
