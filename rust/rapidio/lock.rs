// SPDX-License-Identifier: GPL-2.0

//! The lock over all ports, which the core lacks.

use kernel::sync::{
    Mutex,
    MutexGuard, //
};

use crate::bindings;

/// Holds off any change to the ids that are claimed, and the removal of any port.
pub(crate) fn lock_ports() -> MutexGuard<'static, ()> {
    // SAFETY: The mutex is a static that C initialises.
    unsafe { Mutex::from_raw(&raw mut bindings::srio_ports_lock) }.lock()
}
