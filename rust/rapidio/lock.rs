// SPDX-License-Identifier: GPL-2.0

//! The lock over all ports, which the core lacks.

use kernel::sync::{
    Mutex,
    MutexGuard, //
};

use crate::bindings;

pub(crate) type PortsGuard = MutexGuard<'static, ()>;

/// Holds off any change to the ids that are claimed, the removal of any port, the delivery of a
/// port-write, and the addition and removal of a switch.
pub(crate) fn lock_ports() -> PortsGuard {
    // SAFETY: The mutex is a static that C initialises.
    unsafe { Mutex::from_raw(&raw mut bindings::srio_ports_lock) }.lock()
}
