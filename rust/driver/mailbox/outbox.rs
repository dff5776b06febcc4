// SPDX-License-Identifier: GPL-2.0

//! The sending side of a mailbox.
//!
//! Every send takes the client's next slot, and every slot completes once and in order, whatever
//! became of its message. Clients are told nothing else, so failures are counted and logged here.

use kernel::{
    prelude::*,
    sync::Arc,
    time::{
        delay::fsleep,
        Delta, //
    }, //
};
use rapidio::mailbox::Upcall;
use srio_support::{
    dev_warn_ratelimited,
    lock::SpinLockIrqSave,
    new_spinlock_irqsave,
    timer::Timer,
    Attached, //
};

use crate::{
    hal::{
        Failure,
        OpenRequest,
        Transmitter, //
    },
    link::Link,
    statistics::{
        Counter,
        Statistics, //
    }, //
};

/// The smallest message that the wire can carry.
const MESSAGE_MIN: usize = 8;

/// The hardware is looked at this often even if it never interrupts.
const WATCHDOG: Delta = Delta::from_millis(100);

const NEVER: Delta = Delta::from_nanos(i64::MAX);

/// Queued messages get this many milliseconds to leave when the mailbox is closed.
const FLUSH_MS: usize = 50;

#[derive(Clone, Copy, Default)]
struct Slot {
    destination: u16,
    in_flight: bool,
}

struct Open {
    transmitter: KBox<dyn Transmitter>,
    link: Arc<Link>,
    port: u8,
    /// The length is a power of two.
    slots: KVec<Slot>,
    /// The first slot that the client has not been told is complete.
    oldest: usize,
    /// The slots from there on that are in use.
    used: usize,
    /// The delay that the timer was last started with, or `NEVER` once it has expired.
    timer_delay: Delta,
    _timer: Attached,
}

impl Open {
    #[inline]
    fn wrap(&self, slot: usize) -> usize {
        slot & self.slots.len().wrapping_sub(1)
    }

    /// Frees the finished slots at the front, and returns the first that is left, if it moved.
    fn advance(&mut self) -> Option<u16> {
        // To a client, a step of a whole ring looks like no step at all.
        let limit = self.used.min(self.slots.len() - 1);
        let (front, back) = self.slots.split_at_checked(self.oldest)?;
        let finished = |slots: &[Slot], limit: usize| {
            let slots = slots.get(..limit).unwrap_or(slots);
            slots
                .iter()
                .position(|slot| slot.in_flight)
                .unwrap_or(slots.len())
        };
        let mut step = finished(back, limit);
        if step == back.len() {
            step += finished(front, limit - step);
        }
        self.oldest = self.wrap(self.oldest + step);
        self.used -= step;
        (step != 0).then_some(self.oldest as u16)
    }
}

#[pin_data]
pub(crate) struct Outbox {
    number: u8,
    statistics: Arc<Statistics>,
    upcall: Arc<Upcall>,
    timer: Arc<Timer>,
    #[pin]
    open: SpinLockIrqSave<Option<Open>>,
}

impl Outbox {
    pub(super) fn new(number: u8, statistics: Arc<Statistics>) -> Result<Arc<Self>> {
        let init = try_pin_init!(Self {
            number,
            statistics,
            upcall: Upcall::new()?,
            timer: Timer::new()?,
            open <- new_spinlock_irqsave!(None),
        });
        Arc::pin_init(init, GFP_KERNEL)
    }

    /// Opens this side, with the transmitter that `start` gives.
    pub(crate) fn open(
        self: &Arc<Self>,
        request: &OpenRequest<'_>,
        link: Arc<Link>,
        start: impl FnOnce() -> Result<KBox<dyn Transmitter>>,
    ) -> Result<Arc<Upcall>> {
        let this = self.clone();
        let open = Open {
            // This fails if the side is open already.
            _timer: self.timer.attach(move || this.timer_expired())?,
            slots: KVec::from_elem(Slot::default(), request.entries, GFP_KERNEL)?,
            transmitter: start()?,
            link,
            port: request.port,
            oldest: 0,
            used: 0,
            timer_delay: WATCHDOG,
        };
        *self.open.lock() = Some(open);
        self.timer.start(WATCHDOG);
        Ok(self.upcall.clone())
    }

    /// Lets queued messages leave, within a limit, and closes this side.
    pub(crate) fn close(&self) {
        for _ in 0..FLUSH_MS {
            let busy = Option::as_mut(&mut self.open.lock()).is_some_and(|open| {
                self.reap(open);
                open.slots.iter().any(|slot| slot.in_flight)
            });
            if !busy {
                break;
            }
            fsleep(Delta::from_millis(1));
        }

        let mut guard = self.open.lock();
        let mut open = guard.take();
        if let Some(open) = &mut open {
            open.transmitter.stop();
            for slot in open.slots.iter().filter(|slot| slot.in_flight) {
                self.record_failure(slot.destination, Failure::Closed);
            }
        }
        // Dropping `open` sleeps.
        drop(guard);
    }

    #[inline(always)]
    pub(crate) fn send(&self, port: u8, message: Result<(u16, &[u8])>) -> Result {
        let mut guard = self.open.lock();
        let open = Option::as_mut(&mut guard)
            .filter(|open| open.port == port)
            .ok_or(EINVAL)?;
        let index = open.wrap(open.oldest.wrapping_add(open.used));
        let has_room = open.used != open.slots.len();
        let slot = open
            .slots
            .get_mut(index)
            .filter(|_| has_room)
            .ok_or(ENOBUFS)?;
        open.used = open.used.wrapping_add(1);

        let (destination, bytes) = message.unwrap_or((u16::MAX, &[]));
        (slot.destination, slot.in_flight) = (destination, true);
        let (failure, error) = if bytes.len() < MESSAGE_MIN {
            (Failure::Invalid, EINVAL)
        } else if !open.link.is_up() {
            (Failure::LinkDown, ENOLINK)
        } else if let Err(error) = open.transmitter.send(index as u16, destination, bytes) {
            (Failure::Hardware, error)
        } else {
            return Ok(());
        };
        self.refuse(open, failure);
        Err(error)
    }

    /// Fails the send that took the newest slot. The timer completes that slot.
    #[cold]
    fn refuse(&self, open: &mut Open, failure: Failure) {
        let newest = open.wrap(open.oldest.wrapping_add(open.used).wrapping_sub(1));
        if let Some(slot) = open.slots.get_mut(newest) {
            slot.in_flight = false;
            self.record_failure(slot.destination, failure);
        }
        self.look_within(open, Delta::from_micros(50));
    }

    /// Completes what has finished, and returns whether anything had. Hard interrupt context only.
    pub(crate) fn service(&self) -> bool {
        let (mut reaped, mut more, mut progress) = (false, true, false);
        self.upcall.report_completions(|| {
            if !more {
                return None;
            }
            let mut guard = self.open.lock();
            let open = Option::as_mut(&mut guard)?;
            if !reaped {
                progress = self.reap(open);
            }
            // The second step takes the slot that the first had to leave. Whatever the client has
            // sent in between waits for the next service.
            more = !reaped && open.used == open.slots.len();
            reaped = true;
            open.advance()
        });
        // While the mailbox closes it has no client, but an error still holds the interrupt line.
        if !reaped {
            progress = Option::as_mut(&mut self.open.lock()).is_some_and(|open| self.reap(open));
        }
        progress
    }

    /// Notes that the controller was reset.
    pub(crate) fn restore(&self) {
        if let Some(open) = &mut *self.open.lock() {
            open.transmitter.restore();
            self.look_within(open, Delta::ZERO);
        }
    }

    fn timer_expired(&self) {
        if let Some(open) = &mut *self.open.lock() {
            open.timer_delay = NEVER;
        }
        self.service();
        if let Some(open) = &mut *self.open.lock() {
            self.look_within(open, WATCHDOG);
        }
    }

    fn look_within(&self, open: &mut Open, delay: Delta) {
        if delay < open.timer_delay {
            self.look_after(open, delay);
        }
    }

    fn look_after(&self, open: &mut Open, delay: Delta) {
        open.timer_delay = delay;
        self.timer.start(delay);
    }

    fn reap(&self, open: &mut Open) -> bool {
        let (mut sent, mut failed) = (0u32, false);
        let slots = &mut open.slots;
        let again = open
            .transmitter
            .reap(open.link.is_up(), &mut |slot, result| {
                let Some(slot) = slots
                    .get_mut(usize::from(slot))
                    .filter(|slot| slot.in_flight)
                else {
                    return;
                };
                slot.in_flight = false;
                match result {
                    Ok(()) => sent = sent.wrapping_add(1),
                    Err(failure) => {
                        failed = true;
                        self.record_failure(slot.destination, failure);
                    }
                }
            });
        self.statistics.add(Counter::MessagesSent, sent);
        // While interrupts keep coming, the timer is put off and never fires.
        if let Some(delay) = again {
            self.look_after(open, delay);
        }
        sent != 0 || failed
    }

    #[cold]
    #[inline(never)]
    fn record_failure(&self, destination: u16, failure: Failure) {
        self.statistics.count(Counter::MessagesFailed);
        if failure == Failure::TimedOut {
            self.statistics.count(Counter::MessagesTimedOut);
        }
        let cause = match failure {
            Failure::TimedOut => "response time-out",
            Failure::Rejected => "error response",
            Failure::Refused => "too many retries",
            Failure::Congested => "its flow stayed stopped",
            Failure::LinkDown => "the link is not up",
            Failure::Hardware => "controller fault",
            Failure::Closed => "the mailbox was closed",
            Failure::Invalid => "bad length or id",
        };
        let (dev, mailbox) = (self.statistics.dev(), self.number);
        dev_warn_ratelimited!(
            dev,
            "message to {destination:#06x} mailbox {mailbox} failed: {cause}\n"
        );
    }
}
