// SPDX-License-Identifier: GPL-2.0

//! The receiving side of a mailbox, for a client of the RapidIO core or for a program.

use rapidio::mailbox::{
    Fetch,
    Filled,
    ReceiveBuffer,
    Upcall, //
};
use srio_hal::{
    prelude::*,
    Backlog,
    Mailboxes,
    OpenRequest,
    Receiver, //
};
use srio_support::timer::Timer;

use super::{
    alarm::{
        Alarm,
        WATCHDOG, //
    },
    arrivals::{
        Arrivals,
        Look, //
    },
    fetches::{
        Fetches,
        SETTLE, //
    },
    program::Program, //
};
use crate::budget::{
    Account,
    Budget, //
};

enum User {
    Client(Fetches),
    Program(Arrivals),
}

impl User {
    #[inline]
    fn message_is_near(&self) -> bool {
        match self {
            Self::Client(it) => it.listening && it.receiver.message_is_near(),
            Self::Program(it) => it.listening && it.receiver.message_is_near(),
        }
    }

    /// Has `repair` see to the hardware, which is looked at soon if that returns true.
    fn repair(&mut self, repair: impl FnOnce(&mut dyn Receiver) -> bool) {
        let (receiver, alarm) = match self {
            Self::Client(it) => (&mut it.receiver, &mut it.alarm),
            Self::Program(it) if it.is_stopped => return,
            Self::Program(it) => (&mut it.receiver, &mut it.alarm),
        };
        if repair(&mut **receiver) {
            alarm.ring_after(SETTLE);
        }
    }
}

#[derive(Default)]
struct State {
    user: Option<User>,
    /// Whether another interrupt has done this one's work since this one last found nothing.
    served_early: bool,
}

#[pin_data]
pub(crate) struct Inbox {
    statistics: Arc<Statistics>,
    budget: Arc<Budget>,
    upcall: Arc<Upcall>,
    timer: Arc<Timer>,
    #[pin]
    state: SpinLockIrqSave<State>,
}

impl Inbox {
    pub(super) fn new(statistics: Arc<Statistics>, budget: Arc<Budget>) -> Result<Arc<Self>> {
        let init = try_pin_init!(Self {
            statistics,
            budget,
            upcall: Upcall::new()?,
            timer: Timer::new()?,
            state <- new_spinlock_irqsave!(State::default()),
        });
        Arc::pin_init(init, GFP_KERNEL)
    }

    /// Fails with `EBUSY` if it is open already.
    pub(super) fn open(
        self: &Arc<Self>,
        request: &OpenRequest<'_>,
        unit: &dyn Mailboxes,
        program: Option<&Program<'_>>,
    ) -> Result<Arc<Upcall>> {
        let (this, statistics) = (self.clone(), &self.statistics);
        let alarm = Alarm::new(&self.timer, program, move || this.alarm_rang())?;
        let receiver = unit.open_receiver(request)?;
        let user = match program {
            Some(program) => User::Program(Arrivals::new(alarm, receiver, program, statistics)),
            None => {
                let account = Account::new(&self.budget);
                User::Client(Fetches::new(alarm, account, receiver, request, statistics)?)
            }
        };
        match self.state.lock().user.insert(user) {
            User::Client(fetches) => fetches.alarm.ring_after(WATCHDOG),
            User::Program(arrivals) => _ = arrivals.look(Look::Kick),
        }
        Ok(self.upcall.clone())
    }

    /// Gives a program all that has come and fits, and returns what did not. May sleep.
    pub(super) fn close(&self) -> Backlog {
        let mut state = self.state.lock();
        let client = state.user.take_if(|user| match user {
            User::Client(fetches) => {
                fetches.stop();
                true
            }
            User::Program(arrivals) => {
                arrivals.stop();
                false
            }
        });
        // Dropping a user sleeps.
        drop((state, client));

        let mut left = None;
        wait_for_stop(|| {
            left = match &mut self.state.lock().user {
                Some(User::Program(arrivals)) => arrivals.drain(),
                _ => Some(Backlog::default()),
            };
            left.is_some()
        });
        let left = left.unwrap_or(Backlog {
            count: 0,
            has_lost: true,
        });
        self.statistics
            .add(Counter::MessagesLost, left.count as u32);
        let _user = self.state.lock().user.take();
        left
    }

    #[inline]
    pub(crate) fn post(&self, port: u8, buffer: ReceiveBuffer) -> Result {
        match &mut self.state.lock().user {
            Some(User::Client(fetches)) => fetches.post(port, buffer),
            _ => Err(EINVAL),
        }
    }

    #[inline]
    pub(crate) fn receive<'a>(&self, port: u8, fetch: &'a Fetch) -> Option<Filled<'a>> {
        match &mut self.state.lock().user {
            Some(User::Client(fetches)) => fetches.receive(port, fetch),
            _ => None,
        }
    }

    /// Looks at the hardware for a program.
    pub(crate) fn look(&self, why: Look) {
        if let Some(User::Program(arrivals)) = &mut self.state.lock().user {
            arrivals.look(why);
        }
    }

    /// Hands over the messages that are waiting, and returns whether any were. Hard interrupt
    /// context only.
    #[inline]
    pub(crate) fn service(&self) -> bool {
        self.serve(false)
    }

    /// The same from another interrupt, if a message seems to have come.
    #[inline]
    pub(crate) fn service_early(&self) -> bool {
        self.serve(true)
    }

    #[inline(never)]
    fn serve(&self, is_early: bool) -> bool {
        let mut state = self.state.lock();
        let found = match &mut state.user {
            None => return false,
            Some(user) if is_early && !user.message_is_near() => return false,
            Some(User::Program(arrivals)) => arrivals.look(Look::Interrupt),
            Some(User::Client(fetches)) => {
                let is_due = fetches.begin_callback();
                if is_due {
                    drop(state);
                    self.upcall.report_arrival();
                    state = self.state.lock();
                    if let Some(User::Client(fetches)) = &mut state.user {
                        fetches.end_callback();
                    }
                }
                is_due
            }
        };
        if is_early {
            state.served_early |= found;
            return found;
        }
        found || core::mem::take(&mut state.served_early)
    }

    /// Notes that the controller was reset.
    pub(crate) fn restore(&self) {
        if let Some(user) = &mut self.state.lock().user {
            user.repair(|receiver| {
                receiver.restore();
                true
            });
        }
    }

    pub(crate) fn audit(&self, audit: &mut Audit) {
        let mut own = Audit::default();
        if let Some(user) = &mut self.state.lock().user {
            user.repair(|receiver| {
                receiver.audit(&mut own);
                own.finding().is_some()
            });
        }
        audit.include(own);
    }

    fn alarm_rang(&self) {
        match &mut self.state.lock().user {
            Some(User::Client(fetches)) => {
                if !fetches.note_alarm() {
                    return;
                }
            }
            Some(User::Program(arrivals)) => {
                arrivals.alarm.note_expiry();
                arrivals.look(Look::Alarm);
                return;
            }
            None => return,
        }
        self.service();
    }
}
