// SPDX-License-Identifier: GPL-2.0

//! Interrupt lines that can be masked, and whose number may come from any device-tree node.

use kernel::{
    error::to_result,
    types::ScopeGuard, //
};

use crate::{
    bindings,
    prelude::*, //
};

/// Whether other devices may interrupt on a line.
#[derive(Clone, Copy, PartialEq)]
pub enum Sharing {
    /// They may not. The line can be masked, and its handler must deal with it if it is stuck.
    Exclusive,
    /// They may, so the line is not masked for [`Reason::Polling`], which may last for any
    /// time. The kernel disables the line if it keeps firing and no handler owns up.
    Shared,
}

/// Why a line is masked. It stays so until every reason has gone.
#[derive(Clone, Copy)]
pub enum Reason {
    /// Its source is being served outside the handler.
    Polling = 1,
    /// It keeps firing with nothing to do.
    Storm = 2,
    /// Its source is being polled for a moment, which a handler could do only with interrupts off.
    Burst = 4,
}

#[derive(Default)]
struct State {
    /// The [`Handler`]s that have the line.
    handlers: usize,
    reasons: u8,
}

/// An interrupt line.
#[pin_data]
pub struct Line {
    number: u32,
    sharing: Sharing,
    #[pin]
    state: SpinLockIrq<State>,
}

impl Line {
    /// Wraps a Linux interrupt number, such as that of a [`kernel::irq::IrqRequest`].
    ///
    /// # Safety
    ///
    /// `number` must be an interrupt of the caller's device whenever the line is attached.
    pub unsafe fn new(number: u32, sharing: Sharing) -> Result<Arc<Self>> {
        let init = pin_init!(Self {
            number,
            sharing,
            state <- new_spinlock_irq!(State::default()),
        });
        Arc::pin_init(init, GFP_KERNEL)
    }

    /// Returns the Linux interrupt number.
    pub fn number(&self) -> u32 {
        self.number
    }

    /// Returns whether other devices may interrupt on the line.
    #[inline]
    pub fn is_shared(&self) -> bool {
        self.sharing == Sharing::Shared
    }

    /// Requests the line for `handler`, which returns whether an interrupt was its device's.
    pub fn attach<F>(self: &Arc<Self>, name: &'static CStr, handler: F) -> Result<Handler>
    where
        F: Fn() -> bool + Send + Sync + 'static,
    {
        let action = Arc::new((self.is_shared(), handler), GFP_KERNEL)?;
        let flags = match self.sharing {
            Sharing::Exclusive => bindings::IRQF_NO_AUTOEN,
            Sharing::Shared => bindings::IRQF_SHARED,
        };
        let (name, cookie) = (name.as_char_ptr(), Arc::as_ptr(&action).cast_mut().cast());
        // SAFETY: `name` is static, and the `Handler` keeps the cookie until it has freed the line.
        to_result(unsafe {
            bindings::srio_request_irq(self.number, Some(interrupt::<F>), flags, name, cookie)
        })?;
        self.change(|state| state.handlers += 1);
        // INVARIANT: The request has succeeded.
        Ok(Handler {
            line: self.clone(),
            action,
        })
    }

    /// Keeps the line masked for a moment, for all of its devices, before it is attached.
    pub fn hush(self: &Arc<Self>) -> Result<impl Sized> {
        self.set_masked(Reason::Storm, true);
        let line = self.clone();
        let reason = ScopeGuard::new(move || line.set_masked(Reason::Storm, false));
        Ok((self.attach(c"hushed", || false)?, reason))
    }

    /// Adds or removes a reason to mask the line. Does not wait for a running handler.
    pub fn set_masked(&self, reason: Reason, masked: bool) {
        self.change(|state| match masked {
            true => state.reasons |= reason as u8,
            false => state.reasons &= !(reason as u8),
        });
    }

    fn change(&self, change: impl FnOnce(&mut State)) {
        let enabled = |state: &State| match self.sharing {
            Sharing::Exclusive => state.handlers != 0 && state.reasons == 0,
            Sharing::Shared => state.handlers == 0 || state.reasons & !(Reason::Polling as u8) == 0,
        };
        let mut state = self.state.lock();
        let was_enabled = enabled(&state);
        change(&mut state);
        let switch = match (was_enabled, enabled(&state)) {
            (false, true) => bindings::enable_irq,
            (true, false) => bindings::disable_irq_nosync,
            _ => return,
        };
        // SAFETY: The line is requested, and the lock keeps these calls balanced.
        unsafe { switch(self.number) };
    }
}

/// # Safety
///
/// `cookie` must point to a live `(bool, F)`.
unsafe extern "C" fn interrupt<F: Fn() -> bool>(
    _: c_int,
    cookie: *mut c_void,
) -> bindings::irqreturn_t {
    // SAFETY: By the caller's guarantee.
    let (is_shared, handler) = unsafe { &*cookie.cast::<(bool, F)>() };
    // The kernel would disable for good a line that is only stuck for a while.
    match handler() || !is_shared {
        true => bindings::irqreturn::IRQ_HANDLED,
        false => bindings::irqreturn::IRQ_NONE,
    }
}

/// Keeps a line requested. Dropping it waits for a running call, and so may sleep.
///
/// # Invariants
///
/// `line` is requested with the address of `action` as its cookie, and only this frees it.
#[must_use = "dropping this frees the line"]
pub struct Handler {
    line: Arc<Line>,
    action: Arc<dyn Send + Sync>,
}

impl Drop for Handler {
    fn drop(&mut self) {
        self.line.change(|state| state.handlers -= 1);
        let cookie = Arc::as_ptr(&self.action).cast_mut().cast();
        // SAFETY: By the invariant.
        unsafe { bindings::free_irq(self.line.number, cookie) };
    }
}
