// SPDX-License-Identifier: GPL-2.0

//! Interrupt lines that belong to any device-tree node, and that can be masked.

use kernel::{
    error::to_result,
    new_spinlock_irq,
    prelude::*,
    sync::{
        Arc,
        SpinLockIrq, //
    }, //
};

use crate::{
    bindings,
    callback::{
        Attached,
        Slot,
        Source, //
    }, //
};

/// Why a line is masked. It stays so until every reason has gone.
#[derive(Clone, Copy)]
pub enum Reason {
    /// Its source is being served outside the handler.
    Polling = 1,
    /// It keeps firing with nothing to do.
    Storm = 2,
}

struct State {
    requested: bool,
    reasons: u8,
}

/// An interrupt line that is not shared with other drivers.
#[pin_data]
pub struct Line {
    number: u32,
    target: Slot,
    #[pin]
    state: SpinLockIrq<State>,
}

impl Line {
    pub(crate) fn new(number: u32) -> Result<Arc<Self>> {
        let init = pin_init!(Self {
            number,
            target: Slot::new(),
            state <- new_spinlock_irq!(State {
                requested: false,
                reasons: 0,
            }),
        });
        Arc::pin_init(init, GFP_KERNEL)
    }

    /// Returns the Linux interrupt number.
    pub fn number(&self) -> u32 {
        self.number
    }

    /// Requests the line, and makes each interrupt call `handler`.
    ///
    /// Every interrupt counts as handled, so the kernel never disables the line for good. Dealing
    /// with one that is stuck is up to `handler`.
    pub fn attach(
        self: &Arc<Self>,
        name: &'static CStr,
        handler: impl Fn() + Send + Sync + 'static,
    ) -> Result<Attached> {
        let attached = Attached::new(self.clone(), handler)?;
        // SAFETY: `name` is static. `attached` keeps the cookie alive until it frees the line.
        to_result(unsafe {
            bindings::request_irq(
                self.number,
                Some(Self::interrupt),
                bindings::IRQF_NO_AUTOEN as c_ulong,
                name.as_char_ptr(),
                self.cookie(),
            )
        })?;
        // SAFETY: The line is requested. Masked lazily, it would fire once more each time.
        unsafe { bindings::srio_irq_mask_eagerly(self.number) };
        self.change(|state| state.requested = true);
        Ok(attached)
    }

    /// Adds or removes a reason to mask the line. Does not wait for a running handler.
    pub fn set_masked(&self, reason: Reason, masked: bool) {
        self.change(|state| match masked {
            true => state.reasons |= reason as u8,
            false => state.reasons &= !(reason as u8),
        });
    }

    fn change(&self, change: impl FnOnce(&mut State)) {
        let enabled = |state: &State| state.requested && state.reasons == 0;
        let mut state = self.state.lock();
        let was_enabled = enabled(&state);
        change(&mut state);
        match (was_enabled, enabled(&state)) {
            // SAFETY: The line is requested, and the lock keeps these calls balanced.
            (false, true) => unsafe { bindings::enable_irq(self.number) },
            // SAFETY: As above.
            (true, false) => unsafe { bindings::disable_irq_nosync(self.number) },
            _ => {}
        }
    }

    fn cookie(&self) -> *mut c_void {
        core::ptr::from_ref(self).cast_mut().cast()
    }

    /// # Safety
    ///
    /// Only the interrupt core may call this, with the cookie that `attach` gave it.
    unsafe extern "C" fn interrupt(_: c_int, cookie: *mut c_void) -> bindings::irqreturn_t {
        // SAFETY: The cookie is a live `Line`, whose `quiesce` waits for this function.
        unsafe { (*cookie.cast::<Self>()).target.call() };
        bindings::irqreturn::IRQ_HANDLED
    }
}

impl Source for Line {
    fn slot(&self) -> &Slot {
        &self.target
    }

    // A level that nobody clears would interrupt this CPU for ever, before it could free the line.
    fn silence(&self) {
        self.quiesce();
    }

    fn quiesce(&self) {
        let mut requested = false;
        self.change(|state| requested = core::mem::take(&mut state.requested));
        if requested {
            // SAFETY: `attach` requested the line with this cookie, and it is freed only here.
            unsafe { bindings::free_irq(self.number, self.cookie()) };
        }
    }
}
