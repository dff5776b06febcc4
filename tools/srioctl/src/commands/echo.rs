// SPDX-License-Identifier: GPL-2.0

//! Doorbells and messages that a device sends back.

use crate::{
    device::client::{Client, explain, explain_send, waited},
    stop::Stop,
    wait::TICK,
};
use anyhow::{Context, Result, bail, ensure};
use srio::{Batch, Doorbells, Mailbox, Message, MessageBuffer, Options, Range, Record};
use std::time::{Duration, Instant};

/// Calls `look` with the time that it may wait, until it finds the echo. Returns false if
/// `timeout` since `start` is over first, however much else arrives.
fn within(
    start: Instant,
    timeout: Duration,
    stop: &Stop,
    mut look: impl FnMut(Duration) -> Result<bool>,
) -> Result<bool> {
    let mut left = timeout.saturating_sub(start.elapsed());
    while !look(left.min(TICK))? {
        stop.check()?;
        left = timeout.saturating_sub(start.elapsed());
        if left.is_zero() {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Sending can itself outlast `timeout`, and the echo is then there at the first look.
fn in_time(id: u16, time: Duration, timeout: Duration) -> Result<Duration> {
    ensure!(
        time <= timeout,
        "the echo from id {id} took {:.3} ms, and so was not within {} ms",
        time.as_secs_f64() * 1e3,
        timeout.as_millis()
    );
    Ok(time)
}

pub struct DoorbellEcho {
    doorbells: Doorbells,
    batch: Batch,
    id: u16,
    info: u16,
}

impl DoorbellEcho {
    /// With `by_source`, other devices' doorbells of that value are left alone.
    pub fn open(client: &Client, id: u16, info: u16, by_source: bool) -> Result<Self> {
        let doorbells = Doorbells::open(client).map_err(explain)?;
        let range = Range::new(info..=info);
        let added = doorbells.add(if by_source {
            range.from_source(id)
        } else {
            range
        });
        added
            .map_err(explain)
            .with_context(|| format!("cannot listen for doorbell {info:#06x}"))?;
        let batch = Batch::default();
        Ok(Self {
            doorbells,
            batch,
            id,
            info,
        })
    }

    fn take(&mut self, timeout: Duration) -> Result<bool> {
        if !waited(self.doorbells.wait(Some(timeout)))? {
            return Ok(false);
        }
        let mut records = self.doorbells.receive(&mut self.batch).map_err(explain)?;
        Ok(records.any(|record| matches!(record, Record::Doorbell(_))))
    }

    /// Returns the time from the doorbell to its echo.
    pub fn exchange(&mut self, timeout: Duration, stop: &Stop) -> Result<Duration> {
        let (id, info) = (self.id, self.info);
        // One that came before the doorbell is no echo of it.
        while self.take(Duration::ZERO)? {
            stop.check()?;
        }
        let start = Instant::now();
        ring(&self.doorbells, id, info)?;
        if !within(start, timeout, stop, |left| self.take(left))? {
            let timeout = timeout.as_millis();
            bail!("id {id} took the doorbell, but sent none back within {timeout} ms");
        }
        in_time(id, start.elapsed(), timeout)
    }
}

pub fn ring(doorbells: &Doorbells, id: u16, info: u16) -> Result<()> {
    let rung = doorbells
        .ring(id, info)
        .map_err(|failure| explain_send(doorbells, failure));
    rung.with_context(|| format!("sending doorbell {info:#06x} to id {id}"))
}

pub struct MessageEcho {
    mailbox: Mailbox,
    buffer: Box<MessageBuffer>,
    id: u16,
    sent: Vec<u8>,
    /// The messages that have been taken from the mailbox, and were no echo.
    pub strays: u64,
}

/// Another chip may pad the echo further.
fn is_echo(message: &Message, id: u16, sent: &[u8]) -> bool {
    let padding = message.data().strip_prefix(sent);
    message.source().is_none_or(|source| source == id)
        && padding.is_some_and(|padding| padding.iter().all(|&byte| byte == 0))
}

impl MessageEcho {
    pub fn open(client: &Client, id: u16, number: u32, size: usize) -> Result<Self> {
        let options = Options {
            send_buffers: 2,
            receive_buffers: 16,
            gather_us: 0,
            ..Options::BOTH
        };
        Ok(Self {
            mailbox: client.mailbox(Mailbox::open_with, number, options)?,
            buffer: Box::default(),
            id,
            sent: vec![0; size],
            strays: 0,
        })
    }

    /// Returns the time from the message to its echo. Each has new random bytes, so that neither
    /// a late echo nor a stranger's message can pass for its own.
    pub fn exchange(&mut self, timeout: Duration, stop: &Stop) -> Result<Duration> {
        fastrand::fill(&mut self.sent);
        let (id, strays, start) = (self.id, self.strays, Instant::now());
        let mut time = Duration::ZERO;
        let sent = self.mailbox.send(id, &self.sent);
        sent.map_err(|failure| explain_send(&self.mailbox, failure))?;
        let came = within(start, timeout, stop, |left| {
            if !waited(self.mailbox.wait(Some(left)))? {
                return Ok(false);
            }
            let message = self.mailbox.receive(&mut self.buffer).map_err(explain)?;
            time = start.elapsed();
            let is_echo = is_echo(&message, id, &self.sent);
            self.strays += u64::from(!is_echo);
            Ok(is_echo)
        })?;
        if came {
            return in_time(id, time, timeout);
        }
        let what = match self.strays == strays {
            true => "sent none back",
            false => "only others came",
        };
        bail!(
            "id {id} took the message, but {what} within {} ms",
            timeout.as_millis()
        )
    }
}
