// SPDX-License-Identifier: GPL-2.0

//! `receive`.

use super::Context;
use crate::{
    device::client::{Client, explain},
    failure::{conclude, warn},
    number,
    output::standard,
    stop::Stop,
    wait,
};
use anyhow::{Context as _, Result, bail, ensure};
use serde::Serialize;
use srio::{Message, Options, Receiver, Rings};
use std::{
    fmt,
    fs::File,
    io::{self, ErrorKind, IoSlice, Write},
};
use zerocopy::{FromBytes, Unalign};

/// The sender takes this many for delivered before it is pushed back. A C645x holds as many again.
const BUFFERS: u32 = 64;

#[derive(clap::Args)]
pub struct Receive {
    /// The mailbox
    #[arg(value_parser = number::parse::<u32>)]
    mailbox: u32,
    /// End after this many messages [default: when interrupted]
    #[arg(long, value_name = "N", value_parser = number::within::<1, { u32::MAX }>)]
    count: Option<u32>,
    /// How much of each message to write, if the controller gives no length
    #[arg(long, value_name = "BYTES", default_value = "4096")]
    #[arg(value_parser = number::within::<1, 4096>)]
    size: u32,
}

#[derive(Default, Serialize)]
struct Received {
    /// Those that have been written out whole.
    messages: u64,
    bytes: u64,
    truncated: u64,
    gaps: u64,
    unwritten: usize,
}

impl fmt::Display for Received {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "messages that were acknowledged to their sender but not written out: {}, \
             after {}",
            self.unwritten, self.messages
        )
    }
}

/// By words, since most of a buffer may have to be looked at for each message.
fn is_zero(bytes: &[u8]) -> bool {
    let Ok((words, rest)) = <[Unalign<usize>]>::ref_from_prefix(bytes) else {
        return false;
    };
    words.iter().all(|word| word.get() == 0) && rest.iter().all(|&byte| byte == 0)
}

struct Sink<'a> {
    stdout: File,
    size: usize,
    stop: &'a Stop,
    received: Received,
}

impl Sink<'_> {
    /// What to write of a message, and what to leave out.
    fn split<'m>(&self, message: &Message<'m>) -> (&'m [u8], &'m [u8]) {
        message
            .data()
            .split_at(message.length().unwrap_or(self.size))
    }

    fn count(&mut self, message: &Message) {
        let is_whole = is_zero(self.split(message).1);
        let (size, received) = (self.size, &mut self.received);
        received.messages += 1;
        let number = received.messages;
        if message.is_after_loss() {
            received.gaps += 1;
            warn(format!("messages may be missing before message {number}"));
        }
        if !is_whole {
            received.truncated += 1;
            if received.truncated == 1 {
                warn(format!(
                    "message {number} is cut off: it has data beyond --size {size}"
                ));
            }
        }
    }

    /// Writes straight from the receive buffers. Returns false if it has had to stop short.
    fn write(&mut self, messages: &[Message]) -> Result<bool> {
        let parts = messages.iter().map(|it| IoSlice::new(self.split(it).0));
        let mut parts = &mut parts.collect::<Vec<_>>()[..];
        while !parts.is_empty() {
            if !wait::for_output(self.stop)? {
                return Ok(false);
            }
            // More than one could block, with no further signal to end that.
            let offered = if self.stop.requested() {
                1
            } else {
                parts.len()
            };
            let length = match self.stdout.write_vectored(&parts[..offered]) {
                Err(error)
                    if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) =>
                {
                    continue;
                }
                result => result.context("writing to standard output")?,
            };
            ensure!(length > 0, "standard output takes no more");
            self.received.bytes += length as u64;
            let first = messages.len() - parts.len();
            IoSlice::advance_slices(&mut parts, length);
            let whole = &messages[first..messages.len() - parts.len()];
            whole.iter().for_each(|message| self.count(message));
        }
        Ok(true)
    }

    /// Releases a message only once it is written, so a slow reader pushes back on the sender.
    fn drain(&mut self, receiver: &mut Receiver, count: u64) -> Result<()> {
        while self.received.messages < count {
            // After a signal, what has arrived by then is still written.
            let is_last = self.stop.requested();
            if is_last {
                receiver.stop().map_err(explain)?;
            } else {
                wait::for_wanted_input(&*receiver, self.stop)?;
            }
            if !is_last && receiver.held() == 0 {
                // This fails if the port has been removed, which can wait until nothing is left.
                let kicked = receiver.kick();
                if receiver.held() == 0 {
                    kicked.map_err(explain)?;
                }
            }
            let before = self.received.messages;
            let wanted = usize::try_from(count - before).unwrap_or(usize::MAX);
            let written = self.write(&receiver.arrivals().take(wanted).collect::<Vec<_>>());
            receiver.release((self.received.messages - before) as usize);
            if !written? || is_last {
                break;
            }
        }
        Ok(())
    }
}

impl Receive {
    fn judge(&self, received: &Received, is_stopped: bool) -> Result<()> {
        let Received {
            messages,
            truncated,
            gaps,
            ..
        } = received;
        ensure!(*gaps == 0, "the output may lack messages; gaps: {gaps}");
        ensure!(
            *truncated == 0,
            "--size {} cut data off {truncated} of {messages} messages",
            self.size
        );
        match self.count.map(u64::from) {
            Some(count) if is_stopped && *messages < count => {
                bail!("interrupted after {messages} of {count} messages")
            }
            None if is_stopped && received.unwritten > 0 => {
                bail!("interrupted before all that had arrived was written")
            }
            _ => Ok(()),
        }
    }

    pub fn run(self, context: &mut Context) -> Result<()> {
        let client = Client::open(context.port()?)?;
        let stop = &Stop::catch_signals()?;
        let mut sink = Sink {
            stdout: standard(io::stdout())?,
            size: self.size as usize,
            stop,
            received: Received::default(),
        };
        let options = Options {
            receive_buffers: BUFFERS,
            ..Options::RECEIVE
        };
        let mut rings = client.mailbox(Rings::open_with, self.mailbox, options)?;
        let result = sink.drain(&mut rings.receiver, self.count.map_or(u64::MAX, u64::from));

        let leftover = rings.receiver.stop().map_err(explain)?;
        sink.received.unwritten = rings.receiver.held() + leftover.dropped;
        // A loss after the last message that was asked for takes nothing from the output.
        if leftover.may_have_lost
            && self
                .count
                .is_none_or(|it| sink.received.messages < it.into())
        {
            sink.received.gaps += 1;
            warn(format!(
                "messages may be missing after message {}",
                sink.received.messages
            ));
        }

        let received = sink.received;
        if context.output.is_json() {
            // A closed standard error is no reason to hide the verdict.
            let _ = context.output.report_on_stderr(&received);
        } else if received.unwritten > 0 {
            warn(&received);
        }
        conclude(result, self.judge(&received, stop.requested()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_byte_beyond_the_size_is_noticed() {
        for length in 0..40 {
            assert!(is_zero(&vec![0; length + 1][1..]));
            for at in 1..=length {
                let mut bytes = vec![0; length + 1];
                bytes[at] = 1;
                assert!(!is_zero(&bytes[1..]));
            }
        }
    }
}
