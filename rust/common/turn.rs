// SPDX-License-Identifier: GPL-2.0

//! The right to use a piece of hardware that several users take in turn.

use srio_support::prelude::*;

use crate::deadline::Deadline;

/// How long a user who was turned away stays first in line. Users ask again sooner than this.
pub const RESERVATION: Delta = Delta::from_millis(3);

#[derive(Default)]
struct State {
    taken: bool,
    /// Until then, a late answer to the last user could be taken for the next one's.
    rest: Option<Deadline>,
    next: Option<(usize, Deadline)>,
}

impl State {
    fn next(&mut self) -> Option<usize> {
        self.next.take_if(|(_, lapse)| lapse.has_passed());
        self.next.map(|(user, _)| user)
    }

    fn is_vacant(&mut self) -> bool {
        self.rest.take_if(|rest| rest.has_passed());
        !self.taken && self.rest.is_none()
    }

    fn is_free(&mut self) -> bool {
        self.is_vacant() && self.next().is_none()
    }
}

/// Nobody sleeps on it, so it can be taken in any context. A user is known by any unique number.
#[pin_data]
pub struct Turn {
    #[pin]
    state: SpinLockIrqSave<State>,
}

impl Turn {
    /// Creates a turn that nobody has.
    pub fn new() -> Result<Arc<Self>> {
        let init = pin_init!(Self { state <- new_spinlock_irqsave!(State::default()) });
        Arc::pin_init(init, GFP_KERNEL)
    }

    /// Takes the turn, or else puts `user` in line if nobody is.
    pub fn take(&self, user: usize) -> bool {
        let mut state = self.state.lock();
        if state.next().is_some_and(|next| next != user) {
            return false;
        }
        let is_free = state.is_vacant();
        state.next = (!is_free).then(|| (user, Deadline::after(RESERVATION)));
        state.taken |= is_free;
        is_free
    }

    /// Returns whether nobody has the turn or waits for it.
    pub fn is_free(&self) -> bool {
        self.state.lock().is_free()
    }

    /// Takes the turn if that is so, for a user who will not wait.
    pub fn take_if_free(&self) -> bool {
        let mut state = self.state.lock();
        let is_free = state.is_free();
        state.taken |= is_free;
        is_free
    }

    /// Takes `user` out of the line.
    pub fn withdraw(&self, user: usize) {
        self.state.lock().next.take_if(|(next, _)| *next == user);
    }

    /// Returns whether somebody is in line.
    pub fn is_wanted(&self) -> bool {
        self.state.lock().next().is_some()
    }

    /// Gives the turn up. Nobody gets it for `rest`.
    pub fn release(&self, rest: Delta) {
        let mut state = self.state.lock();
        state.taken = false;
        state.rest = (!rest.is_zero()).then(|| Deadline::after(rest));
    }
}
