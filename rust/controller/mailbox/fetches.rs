// SPDX-License-Identifier: GPL-2.0

//! Receiving for a client of the RapidIO core.
//!
//! A message stays in the hardware's ring until the client fetches it into a buffer of its own, so
//! none is acknowledged and then dropped. While the client is not fetching, the interrupt is off
//! and a timer reminds it instead.

use kernel::time::ClockSource;
use rapidio::mailbox::{
    Fetch,
    Filled,
    ReceiveBuffer, //
};
use srio_common::Fifo;
use srio_hal::{
    prelude::*,
    OpenRequest,
    Receiver, //
};
use srio_support::trace;

use super::alarm::{
    Alarm,
    WATCHDOG, //
};
use crate::budget::Budget;

/// Stock clients finish setting up only after they have posted their buffers. So the first
/// callback comes this long after the last of `entries` buffers. One that posts fewer has until the
/// [`WATCHDOG`] to post the next.
pub(super) const SETTLE: Delta = Delta::from_millis(4);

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

/// Dropping it may sleep.
pub(super) struct Fetches {
    pub(super) receiver: KBox<dyn Receiver>,
    port: u8,
    buffers: Fifo<ReceiveBuffer>,
    entries: usize,
    /// Whether the client may be called.
    ready: bool,
    pub(super) listening: bool,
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
    statistics: Arc<Statistics>,
    pub(super) alarm: Alarm,
}

/// A call of the client that is due.
pub(super) struct Callback {
    entered_ns: Option<i64>,
}

impl Fetches {
    pub(super) fn new(
        alarm: Alarm,
        receiver: KBox<dyn Receiver>,
        request: &OpenRequest<'_>,
        statistics: &Arc<Statistics>,
    ) -> Result<Self> {
        Ok(Self {
            buffers: Fifo::new(request.entries)?,
            receiver,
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
            statistics: statistics.clone(),
            alarm,
        })
    }

    fn listen(&mut self, listen: bool) {
        self.listening = listen;
        self.receiver.listen(listen);
    }

    #[inline]
    pub(super) fn post(&mut self, port: u8, buffer: ReceiveBuffer) -> Result {
        if port != self.port {
            return Err(EINVAL);
        }
        let was_blocked = self.buffers.is_empty() || self.fetched_since_post >= self.entries - 1;
        self.buffers.push(buffer)?;
        self.fetched_since_post = 0;

        if !self.ready {
            self.alarm.ring_after(if self.buffers.is_full() {
                SETTLE
            } else {
                WATCHDOG
            });
        } else if was_blocked && !self.listening {
            self.listen(true);
        }
        Ok(())
    }

    #[inline]
    pub(super) fn receive<'a>(&mut self, port: u8, fetch: &'a Fetch) -> Option<Filled<'a>> {
        if port != self.port {
            return None;
        }
        self.drained = !self.receiver.has_message();
        if self.drained {
            self.streak = 0;
            if self.ready && !self.listening {
                self.count();
                self.listen(true);
            }
            return None;
        }
        if self.fetched_since_post >= self.entries - 1 {
            return None;
        }

        let (filled, received) = self.receiver.take(self.buffers.pop()?, fetch).ok()?;
        // A client of the core is told neither.
        if let (Some(source), Some(length)) = (received.source, received.length) {
            trace::message(self.statistics.dev(), source, length);
        }
        self.fetched_since_post = self.fetched_since_post.wrapping_add(1);
        self.streak = self.streak.wrapping_add(1);
        self.uncounted = self.uncounted.wrapping_add(1);
        Some(filled)
    }

    /// Returns whether the client should be called. If so, [`Fetches::end_callback`] follows.
    #[inline]
    pub(super) fn begin_callback(&mut self) -> Option<Callback> {
        if !(self.receiver.has_message() && self.ready) {
            self.count();
            self.listen(self.ready);
            return None;
        }
        self.drained = false;
        Some(Callback {
            entered_ns: self.crowded.then(Monotonic::ktime_get),
        })
    }

    #[inline]
    pub(super) fn end_callback(&mut self, Callback { entered_ns }: Callback) {
        let fetched_some = self.uncounted != 0;
        self.crowded = self.uncounted > 1;
        self.count();
        let rest = entered_ns.and_then(|ns| self.budget.charge(ns, Monotonic::ktime_get()));
        if rest.is_none() && (self.drained || (fetched_some && self.streak < STREAK_MAX)) {
            self.listen(self.since_timer < TIMERS_TURN);
            if !self.listening {
                self.alarm.ring_after(HANDOVER);
            }
        } else {
            self.listen(false);
            self.streak = 0;
            let least = if fetched_some { PAUSE } else { REMINDER };
            self.alarm
                .ring_after(rest.map_or(least, |rest| rest.max(least)));
        }
    }

    pub(super) fn note_alarm(&mut self) {
        self.ready |= !self.buffers.is_empty();
        self.since_timer = 0;
        self.alarm.ring_after(WATCHDOG);
    }

    /// Stops the unit. Only the drop follows, which forgets the client's buffers.
    pub(super) fn stop(&mut self) {
        self.receiver.stop();
        self.count();
    }

    fn count(&mut self) {
        let fetched = core::mem::take(&mut self.uncounted);
        self.since_timer = self.since_timer.saturating_add(fetched);
        self.statistics.add(Counter::MessagesReceived, fetched);
    }
}
