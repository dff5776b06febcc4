// SPDX-License-Identifier: GPL-2.0

//! Keeps the core from taking a link that is down for a card that has gone.
//!
//! To service a report the core reads the port's status, and compares Port OK with its own bit in
//! `port_ok`. If only its bit is set, it locks the port out and zeroes its ackIDs, which loses a card
//! whose link merely bounced. If only Port OK is, it lifts any lockout.
//!
//! So when that very read says down, or fails, the bit is hidden until the core has finished. It then
//! sees no loss, nor an arrival when the link returns. A port that the scan found empty still has its
//! arrival. Deciding on a read of our own would leave a window between the two.

use core::{
    cell::Cell,
    ptr, //
};

use srio_support::{
    lock::read_once,
    prelude::*, //
};

use crate::{
    bindings,
    lock::PortsGuard,
    mport::Mport,
    ops::Remote,
    rdev::Rdev, //
};

/// The task that is inside the core's handler. The lock over all ports admits one.
static TASK: Atomic<*mut c_void> = Atomic::new(ptr::null_mut());
/// While `TASK` is set, that task's [`Service`].
static SERVICE: Atomic<*mut c_void> = Atomic::new(ptr::null_mut());

struct Service<'a> {
    sender: Rdev<'a>,
    /// A switch's `port_ok`, and the bit that has been taken from it.
    hidden: Cell<Option<(&'a Atomic<u32>, u32)>>,
}

impl Service<'_> {
    fn reveal(&self) {
        if let Some((ports, bit)) = self.hidden.take() {
            ports.store(ports.load(Relaxed) | bit, Relaxed);
        }
    }

    fn note(&self, mport: &Mport, at: Remote, status: u32) {
        // If the sender does not answer, the core services a switch on the way to it.
        let mut way = core::iter::successors(Some(self.sender), |rdev| rdev.previous());
        let Some((ports, bit)) = way.find_map(|rdev| port_of_status(rdev, mport, at)) else {
            return;
        };
        // A switch's driver may have read the status first. Only the latest read counts.
        self.reveal();
        let known = ports.load(Relaxed);
        if status & bindings::RIO_PORT_N_ERR_STS_PORT_OK == 0 && known & bit != 0 {
            ports.store(known & !bit, Relaxed);
            self.hidden.set(Some((ports, bit)));
        }
    }
}

/// If `at` is the status of a port of `rdev`, returns its `port_ok` and that port's bit.
fn port_of_status<'a>(rdev: Rdev<'a>, mport: &Mport, at: Remote) -> Option<(&'a Atomic<u32>, u32)> {
    const FIRST_STATUS: u32 = 0x58;

    let ((switch, _), raw) = (rdev.switch()?, rdev.as_raw());
    // SAFETY: The device is alive during `'a`, and `port_ok` is an aligned `u32` in it.
    let (place, block, map, ports) = unsafe {
        let ports = Atomic::from_ptr(&raw mut (*switch).port_ok);
        let place = ((*raw).destid, (*raw).hopcount);
        (place, (*raw).phys_efptr, (*raw).phys_rmap, ports)
    };
    if place != (at.id, at.hops) || rdev.network() != mport.network() {
        return None;
    }
    let distance = at.offset.checked_sub(block)?.checked_sub(FIRST_STATUS)?;
    let stride = map.checked_mul(0x20)?;
    let bit = 1u32.checked_shl(distance.checked_div(stride)?)?;
    (distance.checked_rem(stride)? == 0).then_some((ports, bit))
}

/// Runs `handler`, in which the core services a report from `sender`.
pub(crate) fn conceal_during(_: &mut PortsGuard, sender: Rdev<'_>, handler: impl FnOnce()) {
    let service = Service {
        sender,
        hidden: None.into(),
    };
    SERVICE.store((&raw const service).cast_mut().cast(), Relaxed);
    TASK.store(running_task(), Relaxed);
    handler();
    TASK.store(ptr::null_mut(), Relaxed);
    service.reveal();
}

/// Takes note of what a read of another device is about to give its caller.
#[inline]
pub(crate) fn note_read(mport: &Mport, at: Remote, value: u32) {
    let task = read_once(&TASK);
    if !task.is_null() && task == running_task() {
        // SAFETY: Only this task can have stored itself, so it is inside `conceal_during`, whose
        // `Service` is alive and used by nothing else.
        unsafe { &*SERVICE.load(Relaxed).cast::<Service<'_>>() }.note(mport, at, value);
    }
}

/// Returns null in an interrupt.
fn running_task() -> *mut c_void {
    // SAFETY: It only reads the state of this CPU.
    unsafe { bindings::srio_running_task() }.cast()
}
