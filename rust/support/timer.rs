// SPDX-License-Identifier: GPL-2.0

//! A one-shot high-resolution timer that can be started through a shared reference.

use kernel::{
    container_of,
    types::Opaque, //
};

use crate::{
    bindings,
    callback::{
        Attached,
        Slot,
        Source, //
    },
    prelude::*, //
};

/// Calls a closure in hard interrupt context.
///
/// # Invariants
///
/// `timer` is set up, with `Timer::expired` as its function.
#[pin_data(PinnedDrop)]
pub struct Timer {
    #[pin]
    timer: Opaque<bindings::hrtimer>,
    target: Slot,
}

// SAFETY: An hrtimer may be started and cancelled from any thread.
unsafe impl Send for Timer {}
// SAFETY: The hrtimer functions do their own locking.
unsafe impl Sync for Timer {}

impl Timer {
    /// Creates an idle timer.
    pub fn new() -> Result<Arc<Self>> {
        let init = pin_init!(Self {
            // SAFETY: `timer` points to memory for an hrtimer, which stays pinned.
            timer <- Opaque::ffi_init(|timer| unsafe {
                bindings::hrtimer_setup(
                    timer,
                    Some(Self::expired),
                    bindings::CLOCK_MONOTONIC as bindings::clockid_t,
                    bindings::hrtimer_mode_HRTIMER_MODE_REL,
                );
            }),
            target: Slot::new(),
        });
        Arc::pin_init(init, GFP_KERNEL)
    }

    /// Makes each expiry call `closure`.
    pub fn attach(
        self: &Arc<Self>,
        closure: impl Fn() + Send + Sync + 'static,
    ) -> Result<Attached> {
        Attached::new(self.clone(), closure)
    }

    /// Makes the timer expire after `delay`, in place of any pending expiry. Never sleeps.
    pub fn start(&self, delay: Delta) {
        // SAFETY: The timer is set up, and `drop` cancels it.
        unsafe {
            bindings::hrtimer_start_range_ns(
                self.timer.get(),
                delay.as_nanos(),
                0,
                bindings::hrtimer_mode_HRTIMER_MODE_REL,
            );
        }
    }

    /// # Safety
    ///
    /// Only the hrtimer core may call this, for the `timer` of a live `Timer`.
    unsafe extern "C" fn expired(timer: *mut bindings::hrtimer) -> bindings::hrtimer_restart {
        // SAFETY: By the caller's guarantee. `quiesce` cancels the timer, which waits for this.
        unsafe {
            let this = container_of!(Opaque::cast_from(timer), Self, timer);
            (*this).target.call();
        }
        bindings::hrtimer_restart::HRTIMER_NORESTART
    }
}

impl Source for Timer {
    fn slot(&self) -> &Slot {
        &self.target
    }

    fn quiesce(&self) {
        // SAFETY: The timer is set up.
        unsafe { bindings::hrtimer_cancel(self.timer.get()) };
    }
}

#[pinned_drop]
impl PinnedDrop for Timer {
    fn drop(self: Pin<&mut Self>) {
        self.quiesce();
    }
}
