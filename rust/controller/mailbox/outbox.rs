// SPDX-License-Identifier: GPL-2.0

//! The sending side of a mailbox, for a client of the RapidIO core or for a program.

use rapidio::mailbox::Upcall;
use srio_hal::{
    prelude::*,
    Mailboxes,
    OpenRequest, //
};
use srio_support::timer::Timer;
use srio_uapi::RING_ENTRIES;

use super::{
    alarm::{
        Alarm,
        WATCHDOG, //
    },
    flights::Flights,
    program::Program,
    slots::Slots,
    submissions::{
        Submissions,
        Taken, //
    }, //
};
use crate::link::Link;

enum User {
    Client(Slots),
    Program(Submissions),
}

struct Open {
    flights: Flights,
    user: User,
}

impl Open {
    /// Returns whether any message had ended.
    #[inline]
    fn reap(&mut self) -> bool {
        match &mut self.user {
            User::Client(slots) => self.flights.reap(slots) != 0,
            User::Program(submissions) => submissions.reap(&mut self.flights),
        }
    }
}

#[pin_data]
pub(crate) struct Outbox {
    upcall: Arc<Upcall>,
    timer: Arc<Timer>,
    #[pin]
    open: SpinLockIrqSave<Option<Open>>,
}

impl Outbox {
    pub(super) fn new() -> Result<Arc<Self>> {
        let init = try_pin_init!(Self {
            upcall: Upcall::new()?,
            timer: Timer::new()?,
            open <- new_spinlock_irqsave!(None),
        });
        Arc::pin_init(init, GFP_KERNEL)
    }

    /// Fails with `EBUSY` if it is open already.
    pub(super) fn open(
        self: &Arc<Self>,
        request: &OpenRequest<'_>,
        link: &Arc<Link>,
        unit: &dyn Mailboxes,
        program: Option<&Program<'_>>,
    ) -> Result<Arc<Upcall>> {
        let (this, mailbox) = (self.clone(), request.mailbox as u8);
        let alarm = Alarm::new(&self.timer, program, move || this.alarm_rang())?;
        let user = match program {
            Some(program) => User::Program(Submissions::new(program, unit.traits())?),
            None => User::Client(Slots::new(link.index, mailbox, request.entries)?),
        };
        let transmitter = unit.open_transmitter(request)?;
        let flights = Flights::new(alarm, transmitter, link, mailbox, request.entries)?;
        self.open
            .lock()
            .insert(Open { flights, user })
            .flights
            .alarm
            .ring_after(WATCHDOG);
        Ok(self.upcall.clone())
    }

    /// Lets queued messages leave, within a limit, and closes this side.
    pub(super) fn close(&self) {
        let has_unsent = || match &mut *self.open.lock() {
            Some(Open {
                user: User::Program(submissions),
                ..
            }) => submissions.finish_up(),
            _ => false,
        };
        wait_for_stop(|| {
            let had_unsent = has_unsent() && self.kick();
            Option::as_mut(&mut self.open.lock()).is_none_or(|open| {
                open.reap();
                !had_unsent && open.flights.are_over()
            })
        });

        let mut guard = self.open.lock();
        let mut open = guard.take();
        if let Some(Open { flights, user }) = &mut open {
            match user {
                User::Client(_) => flights.stop(drop),
                User::Program(submissions) => submissions.stop(flights),
            }
        }
        // Dropping `open` sleeps.
        drop(guard);
    }

    #[inline(always)]
    pub(crate) fn send(&self, port: u8, message: Result<(u16, &[u8])>) -> Result {
        match &mut *self.open.lock() {
            Some(Open {
                flights,
                user: User::Client(slots),
            }) => slots.send(flights, port, message),
            _ => Err(EINVAL),
        }
    }

    /// Takes a program's sends, and returns whether it had any.
    pub(crate) fn kick(&self) -> bool {
        let take = || match &mut *self.open.lock() {
            Some(Open {
                flights,
                user: User::Program(submissions),
            }) => submissions.kick(flights),
            _ => Taken::Nothing,
        };
        let first = take();
        // Another thread may keep the ring filled. What is left then goes at the next reap.
        if first == Taken::Run {
            (0..RING_ENTRIES).all(|_| take() == Taken::Run);
        }
        first != Taken::Nothing
    }

    /// Completes what has finished, and returns whether anything had. Hard interrupt context only.
    pub(crate) fn service(&self) -> bool {
        let (mut reaped, mut more, mut progress) = (false, true, false);
        self.upcall.report_completions(|| {
            if !more {
                return None;
            }
            let Some(Open {
                flights,
                user: User::Client(slots),
            }) = &mut *self.open.lock()
            else {
                return None;
            };
            if !reaped {
                progress = flights.reap(slots) != 0;
            }
            // The second step takes the slot that the first had to leave. Whatever the client has
            // sent in between waits for the next service.
            more = !reaped && slots.are_all_used();
            reaped = true;
            slots.advance()
        });
        // A program has no upcall, and nor has a client whose mailbox is closing.
        if !reaped {
            progress = Option::as_mut(&mut self.open.lock()).is_some_and(Open::reap);
        }
        progress
    }

    /// Has the hardware looked at soon.
    pub(crate) fn wake(&self) {
        self.look_within(Delta::ZERO);
    }

    fn look_within(&self, delay: Delta) {
        if let Some(open) = &mut *self.open.lock() {
            open.flights.alarm.ring_within(delay);
        }
    }

    fn alarm_rang(&self) {
        if let Some(open) = &mut *self.open.lock() {
            open.flights.alarm.note_expiry();
            open.flights.renew_loop_guard();
        }
        self.service();
        self.look_within(WATCHDOG);
    }
}
