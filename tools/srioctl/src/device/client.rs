// SPDX-License-Identifier: GPL-2.0

//! `/dev/srioN` through the `srio` crate, with the exit codes of its errors.

use crate::failure::{unavailable, usage};
use anyhow::{Context, Result, anyhow};
use rustix::event::{PollFd, PollFlags, Timespec};
use srio::{Doorbells, Errno, Options, Port, SendError};
use srio_uapi::Reason;
use std::{ops::Deref, os::fd::AsFd};

/// How long after failing a file's sends a removal may take to show on that file.
const REMOVAL: Timespec = Timespec {
    tv_sec: 0,
    tv_nsec: 100_000_000,
};

pub struct Client(Port);

impl Deref for Client {
    type Target = Port;

    fn deref(&self) -> &Port {
        &self.0
    }
}

impl Client {
    pub fn open(port: u8) -> Result<Self> {
        let opened = Port::open(port).map(Self);
        opened.map_err(|error| unavailable(format!("/dev/srio{port}: {error}")))
    }

    pub fn check_id(&self, id: u16) -> Result<u16> {
        super::check_id(id, self.capabilities().last_id())?;
        Ok(id)
    }

    /// `open` is that of a plain mailbox or of rings.
    pub fn mailbox<T>(
        &self,
        open: fn(&Port, u32, Options) -> srio::Result<T>,
        number: u32,
        options: Options,
    ) -> Result<T> {
        let count = self.capabilities().mailboxes();
        if count > 0 && number >= count {
            return Err(usage(format!(
                "there is no mailbox {number}: this controller has 0 to {}",
                count - 1
            )));
        }
        let opened = open(self, number, options).map_err(explain);
        opened.with_context(|| format!("cannot open mailbox {number}"))
    }

    /// Doorbells that are only sent.
    pub fn ringer(&self) -> Result<Doorbells> {
        Doorbells::open_with(self, 0).map_err(explain)
    }
}

pub fn explain(error: impl Into<srio::Error>) -> anyhow::Error {
    let error = error.into();
    match error.errno() {
        Errno::NODEV => super::removed(),
        Errno::INVAL => usage(error.to_string()),
        Errno::NOLINK => anyhow!("{error}; see `srioctl status`"),
        Errno::OPNOTSUPP => unavailable(format!("not supported: {error}")),
        _ => error.into(),
    }
}

/// The same for a send on `file`, which the removal of the port fails like a loss of the link.
pub fn explain_send(file: impl AsFd, failure: SendError) -> anyhow::Error {
    let is_suspect = failure.errno() == Errno::NOLINK || failure.reason() == Some(Reason::Closed);
    let patience = if is_suspect {
        REMOVAL
    } else {
        Timespec::default()
    };
    let mut files = [PollFd::new(&file, PollFlags::empty())];
    let _ = rustix::event::poll(&mut files, Some(&patience));
    match files[0].revents().contains(PollFlags::HUP) {
        true => super::removed(),
        false => explain(failure),
    }
}

/// Takes a wait that a signal has ended for one that has found nothing.
pub fn waited(result: srio::Result<bool>) -> Result<bool> {
    match result {
        Err(error) if error.errno() == Errno::INTR => Ok(false),
        result => result.map_err(explain),
    }
}
