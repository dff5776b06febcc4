// SPDX-License-Identifier: GPL-2.0

//! Believes no answer that may have waited for an empty slot: a port of the switch with no link.
//!
//! The switch keeps a request until a card boots there, and a card that has lost its link keeps the
//! answers that it owes. Once the link is there, they would complete whatever was sent next. So an
//! id that has let a request go unanswered is *missing*, and recovery looks at the switch's ports
//! before and after each exchange with it. An answer counts if no slot has filled in between.

use srio_support::{
    lock::read_once,
    prelude::*,
    work::Work, //
};

use crate::{
    deadline::{
        Deadline,
        PATIENCE, //
    },
    doubt::Doubt, //
};

/// How long one look lets requests go. It outlasts the pauses of those who wait for it.
const FRESH: Delta = Delta::from_millis(25);

/// What is known of the switch's empty slots, and of the ids that may be in one.
#[pin_data]
pub struct Slots {
    /// For each id, whether it has not been heard since a request for it was given up.
    missing: KVVec<Atomic<bool>>,
    /// Only a switch has slots.
    pub partner_is_switch: Atomic<bool>,
    recovery: Arc<Work>,
    #[pin]
    state: SpinLockIrqSave<State>,
}

/// The counts wrap.
struct State {
    /// A bit for each port of the switch.
    empty: u32,
    fills: u32,
    looks_asked: u32,
    looks_done: u32,
    /// When the next look is given up.
    overdue: Deadline,
    stale: Deadline,
    /// A slot has filled. Until both are over, its card may still answer what had waited there.
    draining: Option<(Deadline, Doubt)>,
}

/// An exchange with an id that is missing.
#[derive(Clone, Copy)]
pub struct Inquiry {
    id: u16,
    /// As it was at the start, unless a card was draining its slot then.
    fills: Option<u32>,
    /// The look that was asked for after the answer.
    look: Option<u32>,
}

impl State {
    fn awaits_look(&self) -> bool {
        self.looks_asked != self.looks_done
    }

    fn is_draining(&mut self) -> bool {
        self.draining
            .take_if(|(end, doubt)| end.has_passed() && doubt.is_settled());
        self.draining.is_some()
    }

    fn ask(&mut self, recovery: &Work) -> u32 {
        if !self.awaits_look() {
            self.overdue = Deadline::after(PATIENCE);
        }
        self.looks_asked = self.looks_asked.wrapping_add(1);
        recovery.kick();
        self.looks_asked
    }
}

impl Slots {
    pub(crate) fn new(last_id: u16, recovery: Arc<Work>) -> Result<Pin<KBox<Self>>> {
        let mut missing = KVVec::with_capacity(usize::from(last_id) + 1, GFP_KERNEL)?;
        for _ in 0..=last_id {
            missing.push(Atomic::new(false), GFP_KERNEL)?;
        }
        let state = State {
            empty: 0,
            fills: 0,
            looks_asked: 0,
            looks_done: 0,
            overdue: Deadline::after(Delta::ZERO),
            stale: Deadline::after(Delta::ZERO),
            draining: None,
        };
        let init = pin_init!(Self {
            missing,
            partner_is_switch: Atomic::new(false),
            recovery,
            state <- new_spinlock_irqsave!(state),
        });
        KBox::pin_init(init, GFP_KERNEL)
    }

    fn set_missing(&self, id: u16, is_missing: bool) {
        if let Some(flag) = self.missing.get(usize::from(id)) {
            flag.store(is_missing, Relaxed);
        }
    }

    /// Notes that a request for `id` has been given up with no answer.
    pub fn miss(&self, id: u16) {
        self.set_missing(id, true);
    }

    /// Whether an answer from `id` needs an [`Inquiry`].
    #[inline]
    pub fn is_missing(&self, id: u16) -> bool {
        self.missing.get(usize::from(id)).is_some_and(read_once) && self.may_be_in_slot(id)
    }

    #[cold]
    fn may_be_in_slot(&self, id: u16) -> bool {
        // Even if no slot was empty at the last look, since its card may have lost its link since.
        let may_be = self.partner_is_switch.load(Relaxed);
        if !may_be {
            self.set_missing(id, false);
        }
        may_be
    }

    /// Whether an id that is missing has to wait. Asks for a look if that is what it waits for.
    #[cold]
    pub fn missing_must_wait(&self) -> bool {
        let mut state = self.state.lock();
        if state.is_draining() {
            return true;
        }
        if !state.awaits_look() && state.stale.has_passed() {
            state.ask(&self.recovery);
        }
        state.awaits_look()
    }

    /// Has the ids that are missing wait for a new look, since one of them has been heard.
    #[cold]
    pub fn ask(&self) {
        self.state.lock().ask(&self.recovery);
    }

    /// Begins an exchange with `id`. With no inquiry its answer can be believed.
    #[inline]
    pub fn inquire(&self, id: u16) -> Option<Inquiry> {
        self.is_missing(id).then(|| self.begin_inquiry(id))
    }

    /// Returns the look that recovery should make now, if any.
    pub fn wanted_look(&self) -> Option<u32> {
        let state = self.state.lock();
        state.awaits_look().then_some(state.looks_asked)
    }

    /// `drain` is called if a card may now be answering what had waited in its slot.
    pub(crate) fn note(
        &self,
        empty: u32,
        look: Option<u32>,
        drain: impl FnOnce() -> (Deadline, Doubt),
    ) {
        let has_filled = self.state.lock().empty & !empty != 0;
        let draining = (has_filled && self.missing.iter().any(read_once)).then(drain);

        let mut state = self.state.lock();
        state.empty = empty;
        state.fills = state.fills.wrapping_add(has_filled.into());
        state.draining = draining.or(state.draining.take());
        if let Some(look) = look {
            state.looks_done = look;
            (state.stale, state.overdue) = (Deadline::after(FRESH), Deadline::after(PATIENCE));
        }
    }

    #[cold]
    fn begin_inquiry(&self, id: u16) -> Inquiry {
        let mut state = self.state.lock();
        Inquiry {
            id,
            fills: (!state.is_draining()).then_some(state.fills),
            look: None,
        }
    }

    pub(crate) fn verdict(
        &self,
        inquiry: &mut Inquiry,
        has_spoken: bool,
        is_up: bool,
    ) -> Option<bool> {
        let mut state = self.state.lock();
        if inquiry.fills != Some(state.fills) {
            return Some(false);
        }
        let look = *inquiry
            .look
            .get_or_insert_with(|| state.ask(&self.recovery));
        if (state.looks_done.wrapping_sub(look) as i32) < 0 {
            return (!is_up || state.overdue.has_passed()).then_some(false);
        }
        if has_spoken {
            self.set_missing(inquiry.id, false);
        }
        Some(true)
    }
}
