// SPDX-License-Identifier: GPL-2.0

//! Synchronisation for paths that run for each message.

use kernel::{
    prelude::*,
    sync::{
        atomic::{
            Atomic,
            AtomicType, //
        },
        lock::{
            spinlock::SpinLockBackend,
            Backend,
            Guard,
            Lock, //
        }, //
    }, //
};

use crate::bindings;

/// Creates a [`SpinLockIrqSave`] with a lock class of its own.
#[macro_export]
macro_rules! new_spinlock_irqsave {
    ($data:expr) => {
        $crate::lock::SpinLockIrqSave::new(
            $data,
            ::kernel::optional_name!(),
            ::kernel::static_lock_class!(),
        )
    };
}

/// C's `spin_lock_irqsave`, since [`kernel::sync::SpinLockIrq`] adds a tenth to a short message.
///
/// That one counts how often interrupts are disabled. This one keeps their state in its guard, and
/// so is no proof that they are off: a guard that is dropped out of turn lets them in early, which
/// can deadlock. It never lets them in under a counted guard, which is such a proof.
pub type SpinLockIrqSave<T> = Lock<T, IrqSaveBackend>;

/// The hold on a [`SpinLockIrqSave`].
pub type IrqSaveGuard<'a, T> = Guard<'a, T, IrqSaveBackend>;

/// The operations behind a [`SpinLockIrqSave`].
pub struct IrqSaveBackend;

// SAFETY: A `spinlock_t` gives mutual exclusion. The default `relock` calls `lock`.
unsafe impl Backend for IrqSaveBackend {
    type State = bindings::spinlock_t;
    type GuardState = c_ulong;

    unsafe fn init(
        lock: *mut Self::State,
        name: *const c_char,
        key: *mut bindings::lock_class_key,
    ) {
        // SAFETY: The requirements are the same.
        unsafe { SpinLockBackend::init(lock, name, key) }
    }

    #[inline]
    unsafe fn lock(lock: *mut Self::State) -> c_ulong {
        // SAFETY: The caller has initialised the lock.
        unsafe { bindings::srio_spin_lock_irqsave(lock) }
    }

    unsafe fn try_lock(lock: *mut Self::State) -> Option<c_ulong> {
        let mut flags = 0;
        // SAFETY: The caller has initialised the lock.
        unsafe { bindings::srio_spin_trylock_irqsave(lock, &mut flags) }.then_some(flags)
    }

    #[inline]
    unsafe fn unlock(lock: *mut Self::State, flags: &c_ulong) {
        // SAFETY: The caller holds the lock, and `flags` came with it.
        unsafe { bindings::srio_spin_unlock_irqrestore(lock, *flags) }
    }

    #[inline]
    unsafe fn assert_is_held(lock: *mut Self::State) {
        if cfg!(CONFIG_LOCKDEP) {
            // SAFETY: The requirements are the same.
            unsafe { SpinLockBackend::assert_is_held(lock) }
        }
    }
}

/// A relaxed load, without the call into C that [`Atomic::load`] makes.
#[inline]
pub fn read_once<T: AtomicType>(value: &Atomic<T>) -> T {
    const_assert!(size_of::<T>() <= size_of::<usize>());
    // SAFETY: The pointer is valid, and in the kernel's memory model a volatile read of up to one
    // word is atomic: it is `READ_ONCE`.
    unsafe { value.as_ptr().read_volatile() }
}
