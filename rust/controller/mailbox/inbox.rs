// SPDX-License-Identifier: GPL-2.0

//! The receiving side of a mailbox.
//!
//! A message stays in the hardware's ring until the client fetches it into a buffer of its own, so
//! none is acknowledged and then dropped. While the client is not fetching, the interrupt is off
//! and a timer reminds it instead.

use kernel::time::ClockSource;
use rapidio::mailbox::{
    Fetch,
    Filled,
    ReceiveBuffer,
    Upcall, //
};
use srio_common::Fifo;
use srio_hal::{
    prelude::*,
    Mailboxes,
    OpenRequest,
    Receiver, //
};
use srio_support::{
    timer::Timer,
    trace, //
};

use crate::budget::Budget;

/// Stock clients finish setting up only after they have posted their buffers. So the first
/// callback comes this long after the last of `entries` buffers.
const SETTLE: Delta = Delta::from_millis(4);

/// How long a client that posts fewer has to post the next. Also the interval at which the hardware
/// is looked at even if it never interrupts.
const WATCHDOG: Delta = Delta::from_millis(100);

/// The interval between callbacks to a client that leaves messages waiting.
const REMINDER: Delta = Delta::from_millis(4);

/// After this many messages with no end in sight, the CPU gets a pause for other work. The
/// budget makes pauses longer and more frequent if the flood goes on.
const STREAK_MAX: u32 = 256;
const PAUSE: Delta = Delta::from_micros(200);

/// A device's interrupt outranks the CPU's timer, so a stream that the handler only just keeps up
/// with would hold back every timer. After this many messages, a timer fetches the next.
const TIMERS_TURN: u32 = 128;
/// Long enough for the handler to return, even if it is the timer's.
const HANDOVER: Delta = Delta::from_micros(5);

struct Open {
    receiver: KBox<dyn Receiver>,
    port: u8,
    buffers: Fifo<ReceiveBuffer>,
    entries: usize,
    /// Whether the client may be called.
    ready: bool,
    listening: bool,
    /// Messages fetched since the last post. After a whole ring of them rionet sees none at all.
    fetched_since_post: usize,
    /// Messages fetched since the ring was last empty, or the last pause.
    streak: u32,
    /// Messages fetched since the timer last expired.
    since_timer: u32,
    /// Whether the last callback fetched several. Only then is the next one timed, so that a lone
    /// message does not wait for the clock.
    crowded: bool,
    budget: Budget,
    /// Messages fetched and not yet counted.
    uncounted: u32,
    /// Whether the last fetch found the ring empty.
    drained: bool,
    /// Whether another interrupt has done this one's work since this one last found nothing.
    served_early: bool,
    _timer: Attached,
}

impl Open {
    fn listen(&mut self, listen: bool) {
        self.listening = listen;
        self.receiver.listen(listen);
    }
}

#[pin_data]
pub(crate) struct Inbox {
    statistics: Arc<Statistics>,
    upcall: Arc<Upcall>,
    timer: Arc<Timer>,
    #[pin]
    open: SpinLockIrqSave<Option<Open>>,
}

impl Inbox {
    pub(super) fn new(statistics: Arc<Statistics>) -> Result<Arc<Self>> {
        let init = try_pin_init!(Self {
            statistics,
            upcall: Upcall::new()?,
            timer: Timer::new()?,
            open <- new_spinlock_irqsave!(None),
        });
        Arc::pin_init(init, GFP_KERNEL)
    }

    pub(super) fn open(
        self: &Arc<Self>,
        request: &OpenRequest<'_>,
        unit: &dyn Mailboxes,
    ) -> Result<Arc<Upcall>> {
        let this = self.clone();
        let open = Open {
            // This fails if the side is open already.
            _timer: self.timer.attach(move || this.timer_expired())?,
            buffers: Fifo::new(request.entries)?,
            receiver: unit.open_receiver(request)?,
            port: request.link.index,
            entries: request.entries,
            ready: false,
            listening: false,
            fetched_since_post: 0,
            streak: 0,
            since_timer: 0,
            crowded: false,
            budget: Budget::FULL,
            uncounted: 0,
            drained: false,
            served_early: false,
        };
        *self.open.lock() = Some(open);
        self.timer.start(WATCHDOG);
        Ok(self.upcall.clone())
    }

    /// Closes this side, and forgets the client's buffers.
    pub(super) fn close(&self) {
        let mut guard = self.open.lock();
        let mut open = guard.take();
        if let Some(open) = &mut open {
            open.receiver.stop();
            self.count(open);
        }
        // Dropping `open` sleeps.
        drop(guard);
    }

    #[inline]
    pub(crate) fn post(&self, port: u8, buffer: ReceiveBuffer) -> Result {
        let mut guard = self.open.lock();
        let open = Option::as_mut(&mut guard)
            .filter(|open| open.port == port)
            .ok_or(EINVAL)?;
        let was_blocked = open.buffers.is_empty() || open.fetched_since_post >= open.entries - 1;
        open.buffers.push(buffer)?;
        open.fetched_since_post = 0;

        if !open.ready {
            self.timer.start(if open.buffers.is_full() {
                SETTLE
            } else {
                WATCHDOG
            });
        } else if was_blocked && !open.listening {
            open.listen(true);
        }
        Ok(())
    }

    #[inline]
    pub(crate) fn receive<'a>(&self, port: u8, fetch: &'a Fetch) -> Option<Filled<'a>> {
        let mut guard = self.open.lock();
        let open = Option::as_mut(&mut guard).filter(|open| open.port == port)?;
        open.drained = !open.receiver.has_message();
        if open.drained {
            open.streak = 0;
            if open.ready && !open.listening {
                self.count(open);
                open.listen(true);
            }
            return None;
        }
        if open.fetched_since_post >= open.entries - 1 {
            return None;
        }

        let (filled, received) = open.receiver.take(open.buffers.pop()?, fetch).ok()?;
        // A client of the core is told neither.
        if let (Some(source), Some(length)) = (received.source, received.length) {
            trace::message(self.statistics.dev(), source, length);
        }
        open.fetched_since_post = open.fetched_since_post.wrapping_add(1);
        open.streak = open.streak.wrapping_add(1);
        open.uncounted = open.uncounted.wrapping_add(1);
        Some(filled)
    }

    /// Calls the client if messages are waiting, and returns whether any were. Hard interrupt
    /// context only.
    pub(crate) fn service(&self) -> bool {
        let entered_ns = match &mut *self.open.lock() {
            None => return false,
            Some(open) => {
                let waiting = open.receiver.has_message();
                if !(waiting && open.ready) {
                    self.count(open);
                    let ready = open.ready;
                    open.listen(ready);
                    return core::mem::take(&mut open.served_early);
                }
                open.drained = false;
                open.crowded.then(Monotonic::ktime_get)
            }
        };

        self.upcall.report_arrival();

        if let Some(open) = &mut *self.open.lock() {
            let fetched_some = open.uncounted != 0;
            open.crowded = open.uncounted > 1;
            self.count(open);
            let rest = entered_ns.and_then(|ns| open.budget.charge(ns, Monotonic::ktime_get()));
            if rest.is_none() && (open.drained || (fetched_some && open.streak < STREAK_MAX)) {
                open.listen(open.since_timer < TIMERS_TURN);
                if !open.listening {
                    self.timer.start(HANDOVER);
                }
            } else {
                open.listen(false);
                open.streak = 0;
                let least = if fetched_some { PAUSE } else { REMINDER };
                self.timer.start(rest.map_or(least, |rest| rest.max(least)));
            }
        }
        true
    }

    /// Serves this side from another interrupt, if a message seems to have come.
    pub(crate) fn service_early(&self) {
        let is_due = |open: &Open| open.listening && open.receiver.message_is_near();
        if !Option::as_ref(&self.open.lock()).is_some_and(is_due) || !self.service() {
            return;
        }
        if let Some(open) = &mut *self.open.lock() {
            open.served_early = true;
        }
    }

    /// Notes that the controller was reset.
    pub(crate) fn restore(&self) {
        if let Some(open) = &mut *self.open.lock() {
            open.receiver.restore();
            self.timer.start(SETTLE);
        }
    }

    pub(crate) fn audit(&self, audit: &mut Audit) {
        if let Some(open) = &mut *self.open.lock() {
            let mut own = Audit::default();
            open.receiver.audit(&mut own);
            if own.finding().is_some() {
                self.timer.start(SETTLE);
            }
            audit.include(own);
        }
    }

    fn timer_expired(&self) {
        if let Some(open) = &mut *self.open.lock() {
            open.ready |= !open.buffers.is_empty();
            open.since_timer = 0;
            self.timer.start(WATCHDOG);
        }
        self.service();
    }

    fn count(&self, open: &mut Open) {
        let fetched = core::mem::take(&mut open.uncounted);
        open.since_timer = open.since_timer.saturating_add(fetched);
        self.statistics.add(Counter::MessagesReceived, fetched);
    }
}
