// SPDX-License-Identifier: GPL-2.0

//! The wait for the results of messages that are under way.
//!
//! The driver may need seconds for each, and none can be taken back. One signal does not end the
//! wait, since it could then not be told what has arrived.

use crate::{device::client::waited, failure::warn, number::Count, stop::Stop, wait::TICK};
use anyhow::{Result, ensure};
use srio::Sender;
use std::{
    mem::replace,
    time::{Duration, Instant},
};

/// A longer wait is mentioned.
pub const QUIET: Duration = Duration::from_secs(1);

pub struct Results<'a> {
    id: u16,
    stop: &'a Stop,
    signalled: Option<Instant>,
    has_told_of_wait: bool,
    has_told_of_signal: bool,
}

impl<'a> Results<'a> {
    pub fn new(id: u16, stop: &'a Stop) -> Self {
        Self {
            id,
            stop,
            signalled: None,
            has_told_of_wait: false,
            has_told_of_signal: false,
        }
    }

    /// Waits for a completion, if any is due. Nothing has been delivered `since` then.
    pub fn wait(&mut self, sender: &Sender, since: Instant) -> Result<()> {
        loop {
            let (id, messages) = (self.id, Count(sender.in_flight() as u64, "message"));
            if self.stop.take_signal() {
                ensure!(
                    self.signalled.replace(Instant::now()).is_none(),
                    "interrupted, with no result for {messages}"
                );
            }
            let what = || format!("waiting for the result of {messages} to id {id}");
            match self.signalled {
                Some(at)
                    if at.elapsed() >= TICK && !replace(&mut self.has_told_of_signal, true) =>
                {
                    warn(what() + "; a second signal ends the wait");
                }
                None if since.elapsed() >= QUIET && !replace(&mut self.has_told_of_wait, true) => {
                    warn(what());
                }
                _ => {}
            }
            if waited(sender.wait(Some(TICK)))? || sender.in_flight() == 0 {
                return Ok(());
            }
        }
    }
}
