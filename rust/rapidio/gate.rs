// SPDX-License-Identifier: GPL-2.0

//! The way from a C callback to the driver's data.

use core::ptr;

use kernel::{
    new_srcu,
    sync::{
        atomic::Release,
        rcu,
        Srcu, //
    }, //
};
use srio_support::{
    lock::read_once,
    prelude::*, //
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
    sleepers: Srcu,
}

impl Gate {
    pub(crate) fn new() -> impl PinInit<Self, Error> {
        try_pin_init!(Self {
            data: Atomic::new(ptr::null_mut()),
            sleepers <- new_srcu!(),
        })
    }

    /// # Safety
    ///
    /// `data` must stay valid until [`Gate::close`] has returned and the port has been released.
    pub(crate) unsafe fn open<T: Sync>(&self, data: &T) {
        self.data
            .store(ptr::from_ref(data).cast_mut().cast(), Release);
    }

    /// Waits for the callbacks that are inside.
    pub(crate) fn close(&self) {
        self.data.store(ptr::null_mut(), Release);
        rcu::synchronize_rcu();
        self.sleepers.synchronize_expedited();
    }

    /// Runs `call`, which may sleep, and never outlasts [`Gate::close`].
    pub(crate) fn while_open<R>(&self, call: impl FnOnce() -> Result<R>) -> Result<R> {
        let _sleeper = self.sleepers.read_lock();
        match read_once(&self.data).is_null() {
            true => Err(ENODEV),
            false => call(),
        }
    }

    /// Runs `call`, which should not sleep. SRCU would add a tenth to the cost of a short message.
    ///
    /// A call that sleeps all the same can outlast [`Gate::close`], but not the data.
    ///
    /// # Safety
    ///
    /// The gate must have been opened with a `T`, and the port must not be released meanwhile.
    #[inline]
    pub(crate) unsafe fn enter<T, R>(&self, call: impl FnOnce(&T) -> Result<R>) -> Result<R> {
        // SAFETY: The two calls pair up. The pointer is null or a `T`, which outlasts the port. As
        // with `rcu_dereference`, the address dependency orders the accesses through it.
        unsafe {
            bindings::srio_rcu_read_lock();
            let data = read_once(&self.data).cast::<T>().as_ref();
            let result = data.map_or(Err(ENODEV), call);
            bindings::srio_rcu_read_unlock();
            result
        }
    }

    /// Runs `call`, which may sleep if its caller may, and never outlasts [`Gate::close`].
    ///
    /// # Safety
    ///
    /// The gate must have been opened with a `T`.
    #[inline]
    pub(crate) unsafe fn enter_sleeping<T, R>(
        &self,
        call: impl FnOnce(&T) -> Result<R>,
    ) -> Result<R> {
        let _sleeper = self.sleepers.read_lock();
        // SAFETY: The pointer is null or a `T`, and `close` waits for the readers of `sleepers`.
        unsafe { read_once(&self.data).cast::<T>().as_ref() }.map_or(Err(ENODEV), call)
    }
}
