// SPDX-License-Identifier: GPL-2.0

//! What the calling context allows, for interfaces whose C callers do not say.

use crate::bindings;

/// Returns whether the caller may sleep. A kernel without preemption cannot tell, and says no.
#[inline]
pub fn may_sleep() -> bool {
    // SAFETY: It only reads the state of this CPU and task.
    unsafe { bindings::srio_may_sleep() }
}

/// Returns whether this CPU's interrupts are off.
#[inline]
pub fn interrupts_are_off() -> bool {
    // SAFETY: It only reads the state of this CPU.
    unsafe { bindings::srio_irqs_disabled() }
}

/// Returns whether the running task has a fatal signal.
pub fn is_being_killed() -> bool {
    // SAFETY: It only reads the state of this task.
    unsafe { bindings::srio_is_being_killed() }
}
