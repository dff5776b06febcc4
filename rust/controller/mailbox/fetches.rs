// SPDX-License-Identifier: GPL-2.0

//! Receiving for a client of the RapidIO core.
//!
//! A message stays in the hardware's ring until the client fetches it into a buffer of its own, so
//! none is acknowledged and then dropped. While the client is not fetching, the interrupt is off
//! and a timer reminds it instead.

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
use srio_support::{
    context,
    trace, //
};

use super::alarm::{
    Alarm,
    WATCHDOG, //
};
use crate::budget::Account;

/// Stock clients finish setting up only after they have posted their buffers. So the first
/// callback comes this long after the last of `entries` buffers.
pub(super) const SETTLE: Delta = Delta::from_millis(4);
/// One that posts fewer is called once it has posted none for between one and two of these.
const POSTING_PAUSE: Delta = Delta::from_millis(50);

/// The interval between callbacks to a client that leaves messages waiting.
const REMINDER: Delta = Delta::from_millis(4);

/// Callbacks run with interrupts off, and a device's interrupt outranks the CPU's timer. So after
/// this many messages they are shown no more, and a timer fetches the next.
const TIMERS_TURN: u32 = 32;
/// Long enough for the handler to return, even if it is the timer's.
const HANDOVER: Delta = Delta::from_micros(5);
/// That timer waits this long, this often, for softirqs to end. The network stack would drop
/// frames that came faster than those take them.
const POSTPONEMENT: Delta = Delta::from_micros(25);
const POSTPONEMENTS_MAX: u8 = 40;

/// Dropping it may sleep.
pub(super) struct Fetches {
    pub(super) receiver: KBox<dyn Receiver>,
    port: u8,
    buffers: Fifo<ReceiveBuffer>,
    entries: usize,
    /// Whether the client may be called.
    ready: bool,
    pub(super) listening: bool,
    /// Whether a buffer was posted since the timer last expired, with room for more.
    is_posting: bool,
    /// Messages fetched since the last post. After a whole ring of them rionet sees none at all.
    fetched_since_post: usize,
    /// Messages fetched since the timer last had its turn.
    since_timer: u32,
    postponements: u8,
    /// How many more the callback that is running may fetch.
    allowance: Option<u32>,
    account: Account,
    /// Messages fetched and not yet counted.
    uncounted: u32,
    /// Whether the last fetch found the ring empty.
    drained: bool,
    statistics: Arc<Statistics>,
    pub(super) alarm: Alarm,
}

impl Fetches {
    pub(super) fn new(
        alarm: Alarm,
        account: Account,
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
            is_posting: false,
            fetched_since_post: 0,
            since_timer: 0,
            postponements: 0,
            allowance: None,
            account,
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
            // Starting the timer for each buffer would cost more than posting it.
            self.is_posting = !self.buffers.is_full();
            if !self.is_posting {
                self.alarm.ring_after(SETTLE);
            } else if self.buffers.len() == 1 {
                self.alarm.ring_after(POSTING_PAUSE);
            }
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
            if self.ready && !self.listening && self.allowance.is_none() {
                self.count();
                self.listen(true);
            }
            return None;
        }
        if self.fetched_since_post >= self.entries - 1 {
            return None;
        }
        if let Some(allowance) = &mut self.allowance {
            *allowance = allowance.checked_sub(1)?;
        }

        let (filled, received) = self.receiver.take(self.buffers.pop()?, fetch).ok()?;
        // A client of the core is told neither.
        if let (Some(source), Some(length)) = (received.source, received.length) {
            trace::message(self.statistics.dev(), source, length);
        }
        self.fetched_since_post = self.fetched_since_post.wrapping_add(1);
        self.uncounted = self.uncounted.wrapping_add(1);
        Some(filled)
    }

    /// Returns whether the client should be called. If so, [`Fetches::end_callback`] follows.
    #[inline]
    pub(super) fn begin_callback(&mut self) -> bool {
        // Another CPU is in a callback, whose end listens again or starts the timer.
        if self.allowance.is_some() {
            self.listen(false);
            return false;
        }
        if !(self.receiver.has_message() && self.ready) {
            self.count();
            self.listen(self.ready);
            return false;
        }
        self.drained = false;
        self.allowance = Some(TIMERS_TURN.saturating_sub(self.since_timer));
        self.account.begin();
        true
    }

    #[inline]
    pub(super) fn end_callback(&mut self) {
        let (fetched, was_cut_short) = (self.uncounted, self.allowance.take() == Some(0));
        self.count();
        let delay = match self.account.end(fetched) {
            _ if fetched == 0 && !self.drained && !was_cut_short => Some(REMINDER),
            None => (self.since_timer >= TIMERS_TURN).then_some(HANDOVER),
            rest => rest,
        };
        self.listen(delay.is_none());
        if let Some(delay) = delay {
            self.alarm.ring_after(delay);
        }
    }

    /// Returns whether the hardware should be looked at now.
    pub(super) fn note_alarm(&mut self) -> bool {
        let is_postponed = self.since_timer >= TIMERS_TURN
            && self.postponements < POSTPONEMENTS_MAX
            && context::softirqs_are_busy();
        if is_postponed {
            self.postponements += 1;
            self.alarm.ring_after(POSTPONEMENT);
            return false;
        }
        if core::mem::take(&mut self.is_posting) {
            self.alarm.ring_after(POSTING_PAUSE);
            return true;
        }
        self.ready |= !self.buffers.is_empty();
        (self.since_timer, self.postponements) = (0, 0);
        self.alarm.ring_after(WATCHDOG);
        true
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
