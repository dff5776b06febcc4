// SPDX-License-Identifier: GPL-2.0

//! Shares the outbound message units among the peers, whichever mailbox a message is for.

mod pace;
mod queue;
mod schedule;
mod unit;

pub(crate) use self::{
    queue::Message,
    schedule::{
        Flow,
        UNITS, //
    }, //
};

use srio_common::{
    Fifo,
    LinkState,
    Peers, //
};
use srio_hal::{
    prelude::*,
    Finished,
    OpenRequest,
    ENTRIES, //
};
use srio_link::Reason;
use srio_support::lock::read_once;

use self::{
    pace::Pace,
    schedule::{
        Mailbox,
        State,
        Worker, //
    },
    unit::{
        Outcome,
        Unit, //
    }, //
};
use crate::{
    sentinel::Sentinel,
    tree::MessageUnit, //
};

/// How often a message that takes long is looked at.
const SLOW_POLL: Delta = Delta::from_millis(2);
/// How often those that wait are, if nothing else asks for that.
const HELD_POLL: Delta = Delta::from_millis(20);

#[pin_data]
pub(crate) struct Sender {
    /// For each unit, the mailbox of its flow.
    serving: [Atomic<u32>; UNITS],
    sentinel: Arc<Sentinel>,
    statistics: Arc<Statistics>,
    #[pin]
    state: SpinLockIrqSave<State>,
}

impl Sender {
    #[inline(never)]
    pub(crate) fn new(
        dev: &Device<Bound>,
        sentinel: Arc<Sentinel>,
        units: &[MessageUnit],
        statistics: &Arc<Statistics>,
    ) -> Result<Arc<Self>> {
        let mut workers = KVec::new();
        for unit in units.iter().take(UNITS) {
            let worker = Worker {
                unit: Unit::new(dev, &unit.outbound, statistics)?,
                flow: Flow::default(),
                is_open: false,
                was_slow: false,
                run: 0,
                epoch: 0,
                rest: None,
            };
            workers.push(worker, GFP_KERNEL)?;
        }
        let state = State {
            workers,
            mailboxes: Default::default(),
            waiting: Fifo::new(UNITS * ENTRIES.end())?,
            peers: Peers::new()?,
            runs: 0,
        };
        let init = pin_init!(Self {
            serving: [const { Atomic::new(0) }; UNITS],
            sentinel,
            statistics: statistics.clone(),
            state <- new_spinlock_irqsave!(state),
        });
        Arc::pin_init(init, GFP_KERNEL)
    }

    pub(crate) fn open(&self, request: &OpenRequest<'_>) -> Result {
        let mut state = self.state.lock();
        *state.mailboxes.get_mut(request.mailbox).ok_or(EINVAL)? = Some(Mailbox {
            link: request.link.clone(),
            pace: Pace::new(request.entries.min(queue::DEPTH)),
            waiting: 0,
        });
        Ok(())
    }

    /// Returns the mailbox that has to be reaped when `unit` interrupts.
    #[inline]
    pub(crate) fn mailbox_of(&self, unit: usize) -> usize {
        self.serving
            .get(unit)
            .map_or(0, |mailbox| read_once(mailbox) as usize)
    }

    /// Sends from an open mailbox, which is on `link`. Returns how soon a reap is needed,
    /// if the message has to wait.
    #[inline(always)]
    pub(crate) fn send(
        &self,
        link: &LinkState,
        flow: Flow,
        message: Message,
    ) -> Result<Option<Delta>> {
        let state = &mut *self.state.lock();
        match self.open_run(state, link, flow) {
            Some(unit) if unit.queue.room() != 0 => unit.push(message).map(|()| None),
            // A copy, or the message would be put on the stack in either case.
            _ => self.hold(state, flow, &Message { ..message }),
        }
    }

    #[inline(never)]
    fn hold(&self, state: &mut State, flow: Flow, message: &Message) -> Result<Option<Delta>> {
        state.hold(flow, *message)?;
        Ok(self.dispatch_held(state))
    }

    /// As [`Sender::send`], for the `first` so many of several, and returns how many as well.
    ///
    /// It takes no more than a unit that is sending them has room for: the rest would wait for it
    /// to run dry.
    #[inline]
    pub(crate) fn send_all<I: Iterator<Item = Message>>(
        &self,
        link: &LinkState,
        flow: Flow,
        first: impl FnOnce(usize) -> I,
        is_polled: bool,
    ) -> Result<(usize, Option<Delta>)> {
        let state = &mut *self.state.lock();
        if let Some(unit) = self.open_run(state, link, flow) {
            return unit.push_all(first, is_polled);
        }
        let held = first(usize::MAX)
            .take_while(|&it| state.hold(flow, it).is_ok())
            .count();
        Ok((held, self.dispatch_held(state)))
    }

    /// Returns the running unit whose run the messages of `flow` may join.
    #[inline(always)]
    fn open_run<'a>(
        &self,
        state: &'a mut State,
        link: &LinkState,
        flow: Flow,
    ) -> Option<&'a mut Unit> {
        let joins = |it: &Worker| it.flow == flow && it.is_open && it.unit.is_running();
        let worker = match &mut state.workers[..] {
            [first, ..] if joins(first) => first,
            [_, second] if joins(second) => second,
            _ => return None,
        };
        if !state.waiting.is_empty() {
            return None;
        }
        let is_first = worker.unit.queue.is_empty();
        if is_first {
            worker.epoch = link.epoch();
        }
        (!is_first || self.sentinel.requests_can_end()).then_some(&mut worker.unit)
    }

    /// Returns how soon a reap is needed, if any message still has to wait.
    fn dispatch_held(&self, state: &mut State) -> Option<Delta> {
        self.dispatch(state);
        (!state.waiting.is_empty()).then_some(HELD_POLL)
    }

    /// Gives each idle unit something to send.
    #[inline(never)]
    fn dispatch(&self, state: &mut State) {
        for (unit, serving) in self.serving.iter().enumerate() {
            let (Some(worker), false) = (state.workers.get_mut(unit), state.waiting.is_empty())
            else {
                return;
            };
            worker
                .rest
                .take_if(|(end, doubt)| end.has_passed() && doubt.is_settled());
            if worker.rest.is_some() || !worker.unit.is_idle() {
                continue;
            }
            let Some((flow, is_troubled)) = state.choose(unit) else {
                continue;
            };
            let is_ready =
                (state.workers.get_mut(unit)).is_some_and(|it| self.prepare(&mut it.unit));
            if is_ready {
                serving.store(flow.mailbox().into(), Relaxed);
                if is_troubled {
                    state.peers.note_slow(flow.peer());
                }
                state.begin_run(unit, flow, if is_troubled { 1 } else { usize::MAX });
            }
        }
    }

    /// Starts an idle `unit` if it has stopped, and returns whether it can be given a message.
    fn prepare(&self, unit: &mut Unit) -> bool {
        if unit.is_stopped() && !self.sentinel.was_reset() {
            unit.start();
        }
        unit.has_room() && self.sentinel.requests_can_end()
    }

    /// Reports a mailbox's results, and returns how soon to call again.
    pub(crate) fn reap(&self, number: u8, finished: Finished<'_>) -> Option<Delta> {
        let state = &mut *self.state.lock();
        let mut soonest = None;
        for unit in 0..state.workers.len() {
            let again = self.reap_unit(state, unit, number, finished);
            soonest = soonest
                .zip(again)
                .map(|(a, b)| Delta::min(a, b))
                .or(soonest)
                .or(again);
        }
        if state.waiting.is_empty() {
            return soonest;
        }

        if state
            .mailbox(number)
            .is_some_and(|it| it.waiting != 0 && it.link.outage() > PATIENCE)
        {
            state.fail_waiting(number, Reason::LinkDown, finished, |_| true);
        }
        if state.workers.iter().all(|worker| worker.unit.is_hung()) {
            state.fail_waiting(number, Reason::Hardware, finished, |_| true);
        }
        let had_waiting = state.mailbox(number).is_some_and(|it| it.waiting != 0);
        self.dispatch(state);
        soonest.or(had_waiting.then_some(HELD_POLL))
    }

    /// Looks at `unit`, if it serves mailbox `number`.
    #[inline(always)]
    fn reap_unit(
        &self,
        state: &mut State,
        unit: usize,
        number: u8,
        finished: Finished<'_>,
    ) -> Option<Delta> {
        let worker = state
            .workers
            .get_mut(unit)
            .filter(|it| it.flow.mailbox() == number && !it.unit.is_stopped())?;
        let link = state
            .mailboxes
            .get(usize::from(number))?
            .as_ref()
            .map(|it| &it.link);
        let (peer, epoch) = (worker.flow.peer(), link.map_or(0, |link| link.epoch()));
        match worker.unit.reap(
            || link.map_or(PATIENCE, |link| link.timing().longest),
            finished,
        ) {
            Outcome::Running { sent, again } => {
                if sent != 0 {
                    state.peers.note_success(peer, true);
                }
                // The next message may have been begun before this look.
                if worker.unit.is_idle() {
                    worker.epoch = epoch;
                }
                again
            }
            Outcome::Slow => {
                if !core::mem::replace(&mut worker.was_slow, true) {
                    state.peers.note_slow(peer);
                }
                Some(SLOW_POLL)
            }
            Outcome::Stopped {
                sent,
                failed,
                reason,
            } => {
                worker.is_open = false;
                if sent != 0 {
                    state.peers.note_success(peer, !worker.was_slow);
                }
                self.statistics
                    .add(Counter::UnitRestarts, u32::from(failed != 0));
                state.settle(unit, failed, reason, finished);
                None
            }
        }
    }

    /// Forgets a mailbox's waiting messages, and has the units end those that they are on.
    pub(crate) fn close(&self, number: u8) {
        let state = &mut *self.state.lock();
        state.fail_waiting(number, Reason::Closed, &mut |_, _| {}, |_| true);
        if let Some(mailbox) = state.mailboxes.get_mut(usize::from(number)) {
            *mailbox = None;
        }
        state.units_of(number).for_each(Unit::give_up);
    }

    /// Returns whether no unit uses the memory of a closed mailbox any more.
    pub(crate) fn has_let_go(&self, number: u8) -> bool {
        self.reap(number, &mut |_, _| {});
        self.state.lock().units_of(number).all(|it| it.is_idle())
    }

    /// Forgets the messages of a closed mailbox that a unit will not let go of.
    pub(crate) fn disown(&self, number: u8) {
        for unit in self.state.lock().units_of(number) {
            unit.lose();
            unit.queue.clear();
        }
        self.statistics.hardware_fault(
            "mailbox",
            "is still being sent from; leaking it",
            number.into(),
        );
    }

    /// Serves the interrupt of a unit that no open mailbox looks after. Returns whether it was that.
    pub(crate) fn serve_unclaimed(&self, unit: usize) -> bool {
        let number = self.mailbox_of(unit) as u8;
        let state = &mut *self.state.lock();
        let Some(worker) = state.workers.get(unit) else {
            return false;
        };
        if worker.unit.is_stopped() {
            return worker.unit.discard_events();
        }
        let is_ending = state.mailbox(number).is_none();
        if is_ending {
            self.reap_unit(state, unit, number, &mut |_, _| {});
        }
        is_ending
    }

    /// Notes that the controller was reset. The next reaps make up for it.
    pub(crate) fn restore(&self) {
        for worker in &mut self.state.lock().workers {
            worker.unit.lose();
        }
    }

    pub(crate) fn audit(&self, audit: &mut Audit) {
        for (worker, offset) in self.state.lock().workers.iter_mut().zip([0x13000, 0x13100]) {
            worker.unit.audit(offset, audit);
        }
    }
}
