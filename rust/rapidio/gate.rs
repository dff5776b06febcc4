// SPDX-License-Identifier: GPL-2.0

//! The way from a C callback to the driver's data.

use core::ptr;

use kernel::{
    new_mutex,
    new_srcu,
    prelude::*,
    sync::{
        atomic::{
            Atomic,
            Release, //
        },
        rcu,
        Mutex,
        Srcu, //
    }, //
};

use crate::bindings;

/// Lets callbacks in until it is closed, and gives `ENODEV` from then on.
///
/// # Invariants
///
/// `data` is null, or the pointer given to [`Gate::open`].
#[pin_data]
pub(crate) struct Gate {
    data: Atomic<*mut c_void>,
    #[pin]
    sleepers: Mutex<()>,
    #[pin]
    waiters: Srcu,
}

impl Gate {
    pub(crate) fn new() -> impl PinInit<Self, Error> {
        try_pin_init!(Self {
            data: Atomic::new(ptr::null_mut()),
            sleepers <- new_mutex!(()),
            waiters <- new_srcu!(),
        })
    }

    /// # Safety
    ///
    /// `data` must stay valid until [`Gate::close`] has returned.
    pub(crate) unsafe fn open<T: Sync>(&self, data: &T) {
        self.data
            .store(ptr::from_ref(data).cast_mut().cast(), Release);
    }

    /// Waits for the callbacks that are inside.
    pub(crate) fn close(&self) {
        let _sleepers = self.sleepers.lock();
        self.data.store(ptr::null_mut(), Release);
        rcu::synchronize_rcu();
        self.waiters.synchronize_expedited();
    }

    /// Runs `call`, which must not sleep.
    ///
    /// # Safety
    ///
    /// `T` must be the type that the gate was opened with.
    #[inline]
    pub(crate) unsafe fn enter<T, R>(&self, call: impl FnOnce(&T) -> Result<R>) -> Result<R> {
        // SAFETY: The section ends below, and nothing in between sleeps.
        unsafe { bindings::srio_rcu_read_lock() };
        // SAFETY: The pointer is null or a `T`, and `close` waits for RCU readers. As with
        // `rcu_dereference`, the address dependency orders the accesses through it.
        let result = unsafe { self.data().cast::<T>().as_ref() }.map_or(Err(ENODEV), call);
        // SAFETY: The section began above.
        unsafe { bindings::srio_rcu_read_unlock() };
        result
    }

    /// Runs `call`, which may sleep if its caller may. Such calls can overlap.
    ///
    /// # Safety
    ///
    /// `T` must be the type that the gate was opened with.
    #[inline]
    pub(crate) unsafe fn enter_waiting<T, R>(
        &self,
        call: impl FnOnce(&T) -> Result<R>,
    ) -> Result<R> {
        let _waiter = self.waiters.read_lock();
        // SAFETY: The pointer is null or a `T`, and `close` waits for the readers of `waiters`.
        unsafe { self.data().cast::<T>().as_ref() }.map_or(Err(ENODEV), call)
    }

    /// A relaxed load, without the call into C that [`Atomic::load`] makes.
    #[inline]
    fn data(&self) -> *mut c_void {
        // SAFETY: The pointer is valid, and this is `READ_ONCE`, which is atomic for one word.
        unsafe { self.data.as_ptr().read_volatile() }
    }

    /// Runs `call`, which may sleep. Such calls run one at a time.
    ///
    /// # Safety
    ///
    /// `T` must be the type that the gate was opened with.
    pub(crate) unsafe fn enter_sleeping<T, R>(
        &self,
        call: impl FnOnce(&T) -> Result<R>,
    ) -> Result<R> {
        let _sleepers = self.sleepers.lock();
        // SAFETY: The pointer is null or a `T`, and `close` needs the mutex to clear it.
        call(unsafe { self.data().cast::<T>().as_ref() }.ok_or(ENODEV)?)
    }
}
