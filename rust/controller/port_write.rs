// SPDX-License-Identifier: GPL-2.0

//! Inbound port-writes.
//!
//! A controller holds one, and loses any that arrive before it is taken. So each is logged from the
//! interrupt handler, which stays to poll during a burst, and leaves the rest of a long one to a
//! softirq. The core's handler is far slower, and is fed from a queue of its own.

use kernel::{
    time::ClockSource,
    workqueue, //
};
use rapidio::{
    port_write::PortWrite,
    Mport, //
};
use srio_common::Fifo;
use srio_hal::{
    prelude::*,
    Arrival,
    PortWriteReceiver, //
};
use srio_support::{
    context,
    lock::IrqSaveGuard,
    new_work,
    timer::Timer,
    work::Work, //
};

use crate::{
    budget::{
        between,
        Budget,
        Overdraft,
        Server,
        Shift, //
    },
    events::{
        EventLog,
        Taken, //
    }, //
};

/// Port-writes that come closer than this are polled for, as an interrupt takes about as long.
const BURST_GAP_NS: i32 = 4_000;
/// How long the handler polls, with interrupts off.
const HANDLER_SLICE_NS: i32 = 100_000;
/// How long the softirq then polls, before the line's other causes and other softirqs have a turn.
/// Each turn loses about twenty, so it is short only once the overdraft is gone.
const SOFTIRQ_SLICE_NS: core::ops::RangeInclusive<i32> = 1_000_000..=8_000_000;
/// How much longer either may take to find the controller empty, which is the best time to stop.
const OVERTIME_NS: i32 = 20_000;
/// How long the handler leaves port-writes to a softirq that may not get to run at once.
const TAKE_BACK: Delta = Delta::from_micros(20);

/// How many the core is handed in one run, which lets the work be cancelled during a flood.
const FEED: usize = 32;
/// It gets fewer, with pauses, once a flood has had to be stopped. It would otherwise take half of
/// what the budget leaves.
const FLOOD_FEED: usize = 4;
const FLOOD_FEED_PAUSE: Delta = Delta::from_millis(2);

const CORE_QUEUE: usize = 256;

/// Port-writes on their way to the core.
///
/// Only the core's handler clears a switch port's pending report. So once this is half full it
/// refuses repeats, and one port that floods cannot crowd out another.
struct CoreQueue {
    reports: Fifo<PortWrite>,
    /// How many are queued for each value of [`CoreQueue::sender`].
    senders: KVec<u16>,
}

impl CoreQueue {
    fn sender(&mut self, report: &PortWrite) -> Option<&mut u16> {
        let hash = (report.tag() as u8)
            .wrapping_mul(37)
            .wrapping_add(report.port());
        self.senders.get_mut(usize::from(hash))
    }

    fn push(&mut self, report: &PortWrite) -> Result {
        let crowded = self.reports.len() >= CORE_QUEUE / 2;
        let full = self.reports.is_full();
        match self.sender(report) {
            Some(queued) if !full && (!crowded || *queued == 0) => *queued += 1,
            _ => return Err(ENOBUFS),
        }
        self.reports.push(*report)
    }

    fn pop(&mut self) -> Option<PortWrite> {
        let report = self.reports.pop()?;
        *self.sender(&report)? -= 1;
        Some(report)
    }
}

struct State {
    unit: KBox<dyn PortWriteReceiver>,
    /// What the unit gave last.
    report: PortWrite,
    queue: CoreQueue,
    /// Whether the work item will see what is queued now without a kick.
    feeding: bool,
    /// Whether the last look at the controller found no port-write.
    was_empty: bool,
    last_arrival_ns: i64,
    /// Whether the softirq is polling.
    is_polled: bool,
    overdraft: Overdraft,
    /// Whether a flood has been stopped since the core's queue was last empty.
    was_flooded: bool,
    resting: bool,
}

impl State {
    /// Returns nothing while reception is off.
    #[inline(always)]
    fn take(&mut self) -> Option<Arrival> {
        (!self.resting).then(|| self.unit.take(&mut self.report))
    }

    fn stop(&mut self) {
        self.resting = true;
        self.unit.mask(false);
        self.unit.listen(false);
    }
}

#[pin_data]
pub(crate) struct PortWrites {
    statistics: Arc<Statistics>,
    log: Arc<EventLog>,
    budget: Arc<Budget>,
    rest: Arc<Timer>,
    burst: Arc<Work>,
    feed: Arc<Work>,
    #[pin]
    state: SpinLockIrqSave<State>,
}

/// Keeps the unit listening. It has to go before the handler does, since a line that is shared stays
/// enabled without one. Dropping it waits for the unit.
pub(crate) struct Logging {
    port_writes: Arc<PortWrites>,
    callbacks: Option<[Attached; 2]>,
}

impl Drop for Logging {
    fn drop(&mut self) {
        self.callbacks = None;
        let state = &self.port_writes.state;
        state.lock().stop();
        wait_for_stop(|| state.lock().unit.is_idle());
    }
}

impl PortWrites {
    pub(crate) fn new(
        unit: KBox<dyn PortWriteReceiver>,
        statistics: &Arc<Statistics>,
        budget: &Arc<Budget>,
        log: &Arc<EventLog>,
    ) -> Result<Arc<Self>> {
        let state = State {
            unit,
            report: PortWrite::default(),
            queue: CoreQueue {
                reports: Fifo::new(CORE_QUEUE)?,
                senders: KVec::from_elem(0, 1 << u8::BITS, GFP_KERNEL)?,
            },
            feeding: false,
            was_empty: true,
            last_arrival_ns: 0,
            is_polled: false,
            overdraft: Overdraft::FULL,
            was_flooded: false,
            resting: true,
        };
        let init = try_pin_init!(Self {
            statistics: statistics.clone(),
            log: log.clone(),
            budget: budget.clone(),
            rest: Timer::new()?,
            burst: new_work!(workqueue::system_bh_highpri(), "srio::port_write_burst")?,
            feed: new_work!(workqueue::system_dfl(), "srio::port_writes")?,
            state <- new_spinlock_irqsave!(state),
        });
        Arc::pin_init(init, GFP_KERNEL)
    }

    /// Starts to log port-writes.
    pub(crate) fn start(self: &Arc<Self>) -> Result<Logging> {
        let this = self.clone();
        let rest = self.rest.attach(move || this.resume())?;
        let this = self.clone();
        let burst = self.burst.attach(move || this.follow_burst())?;
        self.resume();
        Ok(Logging {
            port_writes: self.clone(),
            callbacks: Some([burst, rest]),
        })
    }

    /// Starts to hand port-writes to the core.
    pub(crate) fn deliver_to(self: &Arc<Self>, mport: Arc<Mport>) -> Result<Attached> {
        let this = self.clone();
        self.feed.attach(move || this.feed_core(&mport))
    }

    /// Notes that the controller was reset, which may have lost some.
    pub(crate) fn restore(&self) {
        self.pause(&mut self.state.lock(), Delta::ZERO);
    }

    pub(crate) fn audit(&self, audit: &mut Audit) {
        self.state.lock().unit.audit(audit);
    }

    fn resume(&self) {
        let mut state = self.state.lock();
        // Starting to listen empties the controller, which only a pause's gap record covers.
        if state.resting {
            (state.resting, state.was_empty) = (false, true);
            state.unit.listen(true);
        } else if !state.is_polled {
            state.unit.mask(false);
        }
    }

    /// Takes what the controller holds, and returns whether that was anything.
    #[inline(always)]
    pub(crate) fn interrupt(&self) -> bool {
        // Before anything else, as the controller loses the next one until then.
        let mut state = self.state.lock();
        let arrival = state.take();
        self.follow_interrupt(state, arrival)
    }

    #[inline(never)]
    fn follow_interrupt(&self, state: IrqSaveGuard<'_, State>, first: Option<Arrival>) -> bool {
        let (found, goes_on) = self.poll(state, first, Taken::Interrupt, HANDLER_SLICE_NS);
        if goes_on {
            let mut state = self.state.lock();
            if !state.resting {
                // It may be left to ksoftirqd, but the end of any interrupt runs it too.
                if context::softirqs_are_busy() {
                    self.rest.start(TAKE_BACK);
                }
                state.unit.mask(true);
                self.burst.kick();
            }
        }
        found
    }

    fn follow_burst(&self) {
        let mut state = self.state.lock();
        state.is_polled = true;
        let left_ns = state.overdraft.left_ns(state.last_arrival_ns);
        let slice_ns = left_ns.clamp(*SOFTIRQ_SLICE_NS.start(), *SOFTIRQ_SLICE_NS.end());
        let first = state.take();
        self.poll(state, first, Taken::Polling, slice_ns);

        let mut state = self.state.lock();
        state.is_polled = false;
        if !state.resting {
            // A loss raises no interrupt, so one behind the last port-write would go unmarked.
            if !state.was_empty {
                self.log.discard();
            }
            state.unit.mask(false);
        }
    }

    /// Logs the `next` and further port-writes until a burst or `slice_ns` ends. Returns whether there were any, and
    /// whether the burst goes on.
    fn poll<'a>(
        &'a self,
        mut guard: IrqSaveGuard<'a, State>,
        mut next: Option<Arrival>,
        mut taken: Taken,
        slice_ns: i32,
    ) -> (bool, bool) {
        let (mut shift, mut entered_ns) = (None, None);
        let (mut found, mut in_burst) = (false, matches!(taken, Taken::Polling));
        loop {
            let state = &mut *guard;
            let Some(arrival) = next else {
                self.wake_feed(state);
                return (found, false);
            };
            let shift = *shift.get_or_insert_with(|| self.budget.begin(Server::Both));
            // A loss that shows beside a port-write came after it, and perhaps before it too,
            // unless the controller had been seen empty.
            if arrival.lost && !state.was_empty {
                self.log.discard();
            }
            let now_ns = if arrival.taken {
                let is_queued = state.queue.push(&state.report).is_ok();
                let taken = core::mem::replace(&mut taken, Taken::Polling);
                self.log.port_write(&state.report.0, taken, is_queued)
            } else {
                Monotonic::ktime_get()
            };
            if arrival.lost {
                self.log.discard();
            }
            found |= arrival.taken | arrival.lost;
            state.was_empty = !arrival.taken;

            let close = between(state.last_arrival_ns, now_ns) < BURST_GAP_NS;
            if arrival.taken {
                (in_burst, state.last_arrival_ns) = (close || (in_burst && arrival.lost), now_ns);
            }
            let goes_on = arrival.taken || (in_burst && close);
            let limit_ns = slice_ns + i32::from(arrival.taken) * OVERTIME_NS;
            if !goes_on || between(*entered_ns.get_or_insert(now_ns), now_ns) >= limit_ns {
                if let Some(shift) = shift {
                    self.charge(state, shift, now_ns);
                }
                self.wake_feed(state);
                return (found, goes_on);
            }
            drop(guard);
            guard = self.state.lock();
            next = guard.take();
        }
    }

    #[inline]
    fn wake_feed(&self, state: &mut State) {
        if !state.feeding && !state.queue.reports.is_empty() {
            state.feeding = true;
            self.feed.kick();
        }
    }

    fn charge(&self, state: &mut State, shift: Shift, now_ns: i64) {
        let bill = self.budget.end(shift);
        if let Some(rest) = (bill.rest).filter(|_| !state.overdraft.covers(bill.cost_ns, now_ns)) {
            state.was_flooded = true;
            self.statistics.count(Counter::PortWriteThrottles);
            self.pause(state, rest);
        }
    }

    /// Turns reception off until a timer has expired.
    fn pause(&self, state: &mut State, delay: Delta) {
        state.stop();
        self.log.discard();
        self.rest.start(delay);
    }

    fn feed_core(&self, mport: &Mport) {
        let is_flooded = self.state.lock().was_flooded;
        for _ in 0..if is_flooded { FLOOD_FEED } else { FEED } {
            let report = {
                let mut state = self.state.lock();
                let report = state.queue.pop();
                state.feeding = report.is_some();
                state.was_flooded &= state.feeding;
                report
            };
            let Some(report) = report else {
                return;
            };
            if mport.deliver_port_write(&report).is_err() {
                self.log.count_core_rejected();
            }
        }
        match is_flooded {
            true => self.feed.kick_after(FLOOD_FEED_PAUSE),
            false => self.feed.kick(),
        }
    }
}
