// SPDX-License-Identifier: GPL-2.0

//! Waits that a request to stop can end. A blocking read or write would resume after the signal.

use crate::stop::Stop;
use anyhow::Result;
use rustix::{
    event::{PollFd, PollFlags, Timespec},
    io::Errno,
};
use std::{io, os::fd::AsFd, time::Duration};

/// How late a signal is noticed that came just before a wait began.
pub const TICK: Duration = Duration::from_millis(250);

/// Returns false if a stop has been requested, and none is ready within `grace` after that.
fn any(files: &mut [PollFd], stop: &Stop, grace: Duration) -> Result<bool> {
    loop {
        let is_last = stop.requested();
        let timeout = Timespec::try_from(if is_last { grace } else { TICK })?;
        match rustix::event::poll(files, Some(&timeout)) {
            Ok(0) if is_last => return Ok(false),
            Ok(0) | Err(Errno::INTR) => {}
            result => return Ok(result? > 0),
        }
    }
}

/// Whether `file` can be read, or has ended.
pub fn has_input(file: impl AsFd) -> bool {
    let now = Timespec::default();
    rustix::event::poll(&mut [PollFd::new(&file, PollFlags::IN)], Some(&now)) == Ok(1)
}

/// Waits for that.
pub fn for_input(file: impl AsFd, stop: &Stop) -> Result<bool> {
    any(
        &mut [PollFd::new(&file, PollFlags::IN)],
        stop,
        Duration::ZERO,
    )
}

/// The same, but it fails as a write would once nobody reads standard output.
pub fn for_wanted_input(file: impl AsFd, stop: &Stop) -> Result<bool> {
    let stdout = io::stdout();
    let mut files = [
        PollFd::new(&file, PollFlags::IN),
        PollFd::new(&stdout, PollFlags::empty()),
    ];
    let ready = any(&mut files, stop, Duration::ZERO)?;
    if !files[1].revents().is_empty() {
        return Err(io::Error::from(Errno::PIPE).into());
    }
    Ok(ready)
}

/// Whether standard output has room. A pipe then takes 4096 bytes at once.
pub fn for_output(stop: &Stop) -> Result<bool> {
    any(
        &mut [PollFd::new(&io::stdout(), PollFlags::OUT)],
        stop,
        TICK,
    )
}
