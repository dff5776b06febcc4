// SPDX-License-Identifier: GPL-2.0

//! The sending side of a mailbox.
//!
//! Every send takes the client's next slot, and every slot completes once and in order, whatever
//! became of its message. Clients are told nothing else, so failures are counted and logged here.
//!
//! A message is copied when it is sent, so a slot stands only for room. Any message that finishes
//! completes the oldest slot, and one that waits for its peer keeps no other's from completing.

use rapidio::mailbox::Upcall;
use srio_common::{
    Fifo,
    Inquiry, //
};
use srio_hal::{
    prelude::*,
    Mailboxes,
    OpenRequest,
    Transmitter, //
};
use srio_link::Reason;
use srio_support::timer::Timer;

use crate::link::Link;

/// The smallest message that the wire can carry.
const MESSAGE_MIN: usize = 8;

/// The hardware is looked at this often even if it never interrupts.
const WATCHDOG: Delta = Delta::from_millis(100);

/// Outlasts the time to the timer's next expiry, which renews it.
const LOOP_GUARD: Delta = Delta::from_millis(250);

const NEVER: Delta = Delta::from_nanos(i64::MAX);

/// The room for one message.
#[derive(Clone, Copy, Default)]
struct Frame {
    destination: u16,
    in_flight: bool,
    /// How many sends took a slot before this one.
    number: u32,
}

/// A message whose answer may be that to an earlier one. Its frame stays in flight.
struct Unconfirmed {
    index: u16,
    result: Result<(), Reason>,
    inquiry: Inquiry,
}

struct Open {
    transmitter: KBox<dyn Transmitter>,
    link: Arc<Link>,
    port: u8,
    /// One for each slot, so the length is a power of two.
    frames: KVec<Frame>,
    /// Those that are not in flight.
    free: KVec<u16>,
    unconfirmed: Fifo<Unconfirmed>,
    /// How many sends have taken a slot, and how many slots the client has been told are complete.
    sends: u32,
    completions: u32,
    /// The delay that the timer was last started with, or `NEVER` once it has expired.
    timer_delay: Delta,
    _timer: Attached,
}

impl Open {
    #[inline]
    fn used_slots(&self) -> usize {
        self.sends.wrapping_sub(self.completions) as usize
    }

    #[inline]
    fn in_flight(&self) -> usize {
        self.frames.len().wrapping_sub(self.free.len())
    }

    /// Completes a slot for each message that has finished, and returns the first that is left.
    fn advance(&mut self) -> Option<u16> {
        let last = self.frames.len().wrapping_sub(1);
        // To a client, a step of a whole ring looks like no step at all.
        let step = self.used_slots().wrapping_sub(self.in_flight()).min(last);
        self.completions = self.completions.wrapping_add(step as u32);
        (step != 0).then_some((self.completions as usize & last) as u16)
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

    pub(super) fn open(
        self: &Arc<Self>,
        request: &OpenRequest<'_>,
        link: &Arc<Link>,
        unit: &dyn Mailboxes,
    ) -> Result<Arc<Upcall>> {
        let this = self.clone();
        let mut free = KVec::with_capacity(request.entries, GFP_KERNEL)?;
        for frame in (0..request.entries as u16).rev() {
            free.push(frame, GFP_KERNEL)?;
        }
        let open = Open {
            // This fails if the side is open already.
            _timer: self.timer.attach(move || this.timer_expired())?,
            frames: KVec::from_elem(Frame::default(), request.entries, GFP_KERNEL)?,
            free,
            unconfirmed: Fifo::new(request.entries)?,
            transmitter: unit.open_transmitter(request)?,
            link: link.clone(),
            port: link.index,
            sends: 0,
            completions: 0,
            timer_delay: WATCHDOG,
        };
        *self.open.lock() = Some(open);
        self.timer.start(WATCHDOG);
        Ok(self.upcall.clone())
    }

    /// Lets queued messages leave, within a limit, and closes this side.
    pub(super) fn close(&self) {
        wait_for_stop(|| {
            Option::as_mut(&mut self.open.lock()).is_none_or(|open| {
                self.reap(open);
                open.in_flight() == 0
            })
        });

        let mut guard = self.open.lock();
        let mut open = guard.take();
        if let Some(open) = &mut open {
            open.transmitter.stop();
            for frame in open.frames.iter().filter(|frame| frame.in_flight) {
                self.record_failure(&open.link, *frame, Reason::Closed);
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
        if open.used_slots() == open.frames.len() {
            return Err(ENOBUFS);
        }
        // A frame is in use for no longer than a slot.
        let index = open.free.pop().ok_or(ENOBUFS)?;
        let frame = open.frames.get_mut(usize::from(index)).ok_or(ENOBUFS)?;
        let (destination, bytes) = message.unwrap_or((u16::MAX, &[]));
        *frame = Frame {
            destination,
            in_flight: true,
            number: open.sends,
        };
        open.sends = open.sends.wrapping_add(1);

        let (reason, error) = if bytes.len() < MESSAGE_MIN
            || open.link.note_destination(destination, LOOP_GUARD).is_err()
        {
            (Reason::Invalid, EINVAL)
        } else if !open.link.is_up() {
            (Reason::LinkDown, ENOLINK)
        } else {
            match open.transmitter.send(index, destination, bytes) {
                Ok(None) => return Ok(()),
                Ok(Some(delay)) => {
                    self.look_within(open, delay);
                    return Ok(());
                }
                Err(error) => (Reason::Hardware, error),
            }
        };
        self.refuse(open, index, reason);
        Err(error)
    }

    /// Fails the send that took frame `index`. The timer completes its slot.
    #[cold]
    fn refuse(&self, open: &mut Open, index: u16, reason: Reason) {
        if let Some(frame) = open.frames.get_mut(usize::from(index)) {
            frame.in_flight = false;
            self.record_failure(&open.link, *frame, reason);
            let _ = open.free.push_within_capacity(index);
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
            more = !reaped && open.used_slots() == open.frames.len();
            reaped = true;
            open.advance()
        });
        // While the mailbox closes it has no client, but an error still holds the interrupt line.
        if !reaped {
            progress = Option::as_mut(&mut self.open.lock()).is_some_and(|open| self.reap(open));
        }
        progress
    }

    /// Has the hardware looked at soon.
    pub(crate) fn wake(&self) {
        if let Some(open) = &mut *self.open.lock() {
            self.look_within(open, Delta::ZERO);
        }
    }

    fn timer_expired(&self) {
        if let Some(open) = &mut *self.open.lock() {
            open.timer_delay = NEVER;
            if open.in_flight() != 0 && open.link.refuses_unassigned() {
                for frame in open.frames.iter().filter(|frame| frame.in_flight) {
                    let _ = open.link.note_destination(frame.destination, LOOP_GUARD);
                }
            }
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
        let (frames, free, link) = (&mut open.frames, &mut open.free, &open.link);
        let unconfirmed = &mut open.unconfirmed;
        // There is room for every frame, in both lists.
        let mut finish = |index: u16, frame: &mut Frame, result| {
            frame.in_flight = false;
            let _ = free.push_within_capacity(index);
            match result {
                Ok(()) => sent = sent.wrapping_add(1),
                Err(reason) => {
                    failed = true;
                    self.record_failure(link, *frame, reason);
                }
            }
        };
        let again = open.transmitter.reap(&mut |index, result| {
            let Some(frame) = frames
                .get_mut(usize::from(index))
                .filter(|frame| frame.in_flight)
            else {
                return;
            };
            // A transmitter begins none while a slot drains, so the inquiry need not begin sooner.
            match link.slots.inquire(frame.destination) {
                Some(inquiry) if matches!(result, Ok(()) | Err(Reason::Rejected)) => {
                    // Now, since the transmitter goes on to the next before it returns.
                    link.slots.ask();
                    let _ = unconfirmed.push(Unconfirmed {
                        index,
                        result,
                        inquiry,
                    });
                }
                _ => finish(index, frame, result),
            }
        });
        for _ in 0..unconfirmed.len() {
            let Some(mut message) = unconfirmed.pop() else {
                break;
            };
            let verdict = link.verdict(&mut message.inquiry, message.result.is_ok());
            match (verdict, frames.get_mut(usize::from(message.index))) {
                (Some(true), Some(frame)) => finish(message.index, frame, message.result),
                (Some(false), Some(frame)) => finish(message.index, frame, Err(Reason::TimedOut)),
                _ => {
                    let _ = unconfirmed.push(message);
                }
            }
        }
        self.statistics.add(Counter::MessagesSent, sent);
        // While interrupts keep coming, the timer is put off and never fires.
        if let Some(delay) = again {
            self.look_after(open, delay);
        }
        sent != 0 || failed
    }

    #[cold]
    #[inline(never)]
    fn record_failure(&self, link: &Link, frame: Frame, reason: Reason) {
        self.statistics.count(Counter::MessagesFailed);
        if reason == Reason::TimedOut {
            self.statistics.count(Counter::MessagesTimedOut);
        }
        // One that had no credit may have left in part.
        if reason.may_have_arrived() || reason == Reason::Congested {
            link.slots.miss(frame.destination);
        }
        link.report_message(frame.destination, self.number, frame.number, reason);
    }
}
