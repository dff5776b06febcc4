// SPDX-License-Identifier: GPL-2.0

//! Lets a command that has settings to put back finish by itself when it is told to stop.

use anyhow::{Result, ensure};
use nix::libc;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};
use std::time::Duration;

#[expect(unsafe_code)]
fn is_ignored(signal: i32) -> bool {
    // SAFETY: All zeroes are a valid `sigaction`, and with no new action the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}

/// The signals that ask for a stop. An ignored SIGHUP stays so, for `nohup`. An ignored SIGINT
/// tells of no wish: a script's shell starts every background job so.
pub fn signals() -> impl Iterator<Item = i32> {
    let hangup = (!is_ignored(SIGHUP)).then_some(SIGHUP);
    hangup.into_iter().chain([SIGINT, SIGTERM])
}

#[derive(Default)]
pub struct Stop {
    requested: Arc<AtomicBool>,
    untaken: Arc<AtomicBool>,
}

impl Stop {
    pub fn catch_signals() -> Result<Self> {
        let stop = Self::default();
        for signal in signals() {
            for flag in [&stop.requested, &stop.untaken] {
                signal_hook::flag::register(signal, Arc::clone(flag))?;
            }
        }
        Ok(stop)
    }

    pub fn requested(&self) -> bool {
        self.requested.load(Ordering::Relaxed)
    }

    /// Whether a signal has come since the last call.
    pub fn take_signal(&self) -> bool {
        self.untaken.swap(false, Ordering::Relaxed)
    }

    /// Sleeps, and fails as soon as a signal has come.
    pub fn sleep(&self, duration: Duration) -> Result<()> {
        self.check()?;
        // Unlike `thread::sleep`, this does not resume after a signal.
        let _ = rustix::event::poll(&mut [], Some(&duration.try_into()?));
        self.check()
    }

    pub fn check(&self) -> Result<()> {
        ensure!(!self.requested(), "interrupted");
        Ok(())
    }
}
