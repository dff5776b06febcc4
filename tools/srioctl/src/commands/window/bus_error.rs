// SPDX-License-Identifier: GPL-2.0

//! Turns the `SIGBUS` of a failed access to a window into an error message.

#![expect(unsafe_code)]

use anyhow::Result;
use nix::{
    libc,
    sys::signal::{SaFlags, SigAction, SigHandler, SigSet, Signal, sigaction},
};
use std::ffi::{c_int, c_void};

/// The access would be made again after a return, so this has to end the process.
extern "C" fn handle(_: c_int, info: *mut libc::siginfo_t, _: *mut c_void) {
    // SAFETY: The kernel gives a handler with SA_SIGINFO valid information.
    let (text, status) = match unsafe { (*info).si_code } {
        libc::BUS_ADRERR => ("srioctl: the port was removed; load the driver again\n", 3),
        _ => (
            "srioctl: a load failed: the device gave an error or no answer, or the link is not \
             up; `srioctl events --kind error` may show why\n",
            1,
        ),
    };
    // SAFETY: The text has that length, and a handler may make this call.
    unsafe { libc::write(libc::STDERR_FILENO, text.as_ptr().cast(), text.len()) };
    signal_hook::low_level::exit(status)
}

pub fn report_and_exit() -> Result<()> {
    let handler = SigHandler::SigAction(handle);
    let action = SigAction::new(handler, SaFlags::empty(), SigSet::empty());
    // SAFETY: The handler makes only calls that are safe in one, and the old one is not used.
    unsafe { sigaction(Signal::SIGBUS, &action) }?;
    Ok(())
}
