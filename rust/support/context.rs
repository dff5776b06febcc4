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

/// Returns whether a task has this CPU, or would but for an interrupt, or waits for it. With
/// `ignore_worker`, a workqueue's thread that has it to itself does not count.
#[inline]
pub fn cpu_is_wanted(ignore_worker: bool) -> bool {
    // SAFETY: It only reads the state of this CPU and task.
    unsafe { bindings::srio_cpu_is_wanted(ignore_worker) }
}

/// Returns whether the running or interrupted task is the kernel's own, as the idle one is.
#[inline]
pub fn is_kernel_thread() -> bool {
    // SAFETY: It only reads the state of this task.
    unsafe { bindings::srio_is_kernel_thread() }
}

/// Returns whether a softirq is pending on this CPU, or has been interrupted, or is being held off.
#[inline]
pub fn softirqs_are_busy() -> bool {
    // SAFETY: It only reads the state of this CPU.
    unsafe { bindings::srio_softirqs_are_busy() }
}
