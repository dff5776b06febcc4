// SPDX-License-Identifier: GPL-2.0

//! `send`.
//!
//! One message is under way at a time. Of several, one could fail and the next arrive, which would
//! leave a hole in the receiver's file.

use super::{
    Context,
    recipient::Recipient,
    results::{QUIET, Results},
};
use crate::{
    device::client::{Client, explain_send},
    failure::{Failure, conclude, usage, warn},
    latency::{nanoseconds, per_second},
    number::{self, Count},
    output::standard,
    stop::Stop,
    wait,
};
use anyhow::{Context as _, Result, bail};
use serde::Serialize;
use srio::{Buffer, Errno, Options, Rings, SendError, Sender};
use std::{
    fmt,
    fs::File,
    io::{self, ErrorKind, Read},
    path::PathBuf,
    time::{Duration, Instant},
};

/// The pause before another try doubles from the first to the second.
const PAUSES: [Duration; 2] = [Duration::from_micros(100), Duration::from_millis(20)];

#[derive(clap::Args)]
pub struct Send {
    /// The device's id or name
    #[arg(value_parser = Recipient::parse)]
    device: Recipient,
    /// The mailbox
    #[arg(value_parser = number::parse::<u32>)]
    mailbox: u32,
    /// The file or pipe; - is standard input
    file: PathBuf,
    /// The length of each message but the last; one that the controller does not pad
    #[arg(long, value_name = "BYTES", default_value = "4096")]
    #[arg(value_parser = number::within::<8, 4096>)]
    size: u32,
    /// How long to keep offering a message that the device does not take, in milliseconds
    #[arg(long, value_name = "MS", default_value = "10000", value_parser = number::parse::<u32>)]
    timeout: u32,
}

#[derive(Default, Serialize)]
struct Sent {
    id: u16,
    mailbox: u32,
    /// Of the file, and delivered.
    bytes: u64,
    messages: u64,
    padding: usize,
    complete: bool,
    next_may_have_arrived: bool,
    elapsed_ns: u64,
    bytes_per_second: u64,
}

impl fmt::Display for Sent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let milliseconds = self.elapsed_ns as f64 / 1e6;
        let rate = self.bytes_per_second as f64 / 1e6;
        write!(
            f,
            "{} in {milliseconds:.3} ms, {rate:.1} MB/s",
            self.amount()
        )?;
        match self.padding {
            0 => Ok(()),
            zeroes => write!(
                f,
                "; the last was padded with {}",
                Count(zeroes as u64, "zero byte")
            ),
        }
    }
}

impl Sent {
    fn amount(&self) -> String {
        let bytes = Count(self.bytes, "byte");
        format!("{bytes} in {}", Count(self.messages, "message"))
    }

    /// Tells where the receiver's copy ends.
    fn shortfall(&self) -> String {
        let next = match self.next_may_have_arrived {
            true => "the next message may have arrived",
            false => "no more has arrived",
        };
        format!("id {} has {}, and {next}", self.id, self.amount())
    }
}

/// Whether another try is safe, and could succeed. A full C645x answers with an error.
fn may_pass(failure: &SendError) -> bool {
    use Errno as E;
    matches!(
        failure.errno(),
        E::NOBUFS | E::CONNREFUSED | E::NOLINK | E::HOSTDOWN
    )
}

/// A message in a send buffer.
#[derive(Clone, Copy)]
struct Part {
    buffer: usize,
    length: usize,
}

/// Fills one of two buffers while the other is sent.
struct Stream<'a> {
    sender: Sender,
    /// With the time of its first try.
    under_way: Option<(Part, Instant)>,
    timeout: Duration,
    stop: &'a Stop,
    results: Results<'a>,
    sent: Sent,
    has_warned: bool,
}

impl Stream<'_> {
    fn buffer(&mut self, index: usize) -> Result<Buffer<'_>> {
        self.sender
            .buffer_at(index)
            .context("the controller has kept a buffer")
    }

    fn submit(&mut self, part: Part) -> Result<()> {
        let id = self.sent.id;
        self.buffer(part.buffer)?.submit(id, part.length);
        // If the port is gone, the completion says so.
        let _ = self.sender.kick();
        Ok(())
    }

    fn result(&mut self) -> Result<Result<(), SendError>> {
        loop {
            if let Some(completion) = self.sender.completions().next() {
                return Ok(completion.result());
            }
            self.results
                .wait(&self.sender, Instant::now())
                .inspect_err(|_| self.sent.next_may_have_arrived = true)?;
        }
    }

    /// Sees the message that is under way delivered.
    fn settle(&mut self) -> Result<()> {
        let Some((part, first_try)) = self.under_way.take() else {
            return Ok(());
        };
        let [mut pause, longest_pause] = PAUSES;
        while let Err(failure) = self.result()? {
            let waited = first_try.elapsed();
            if !may_pass(&failure) || waited >= self.timeout {
                self.sent.next_may_have_arrived = failure.may_have_arrived();
                let error = explain_send(&self.sender, failure);
                if may_pass(&failure) && !error.is::<Failure>() {
                    bail!("{error}; gave up after {} ms", waited.as_millis());
                }
                return Err(error);
            }
            if waited >= QUIET && !std::mem::replace(&mut self.has_warned, true) {
                warn(format!("waiting for id {}: {failure}", self.sent.id));
            }
            self.stop.sleep(pause)?;
            pause = longest_pause.min(2 * pause);
            self.submit(part)?;
        }
        self.sent.bytes += part.length as u64;
        self.sent.messages += 1;
        Ok(())
    }

    /// Reads `size` bytes, or up to the end. The padding of a short read would be amid the data.
    fn fill(&mut self, buffer: usize, mut file: &File, size: usize) -> Result<Part> {
        let mut length = 0;
        while length < size {
            if !wait::has_input(file) {
                // Another try must not wait for a pipe that has paused.
                self.settle()?;
                wait::for_input(file, self.stop)?;
            }
            // Ctrl-C also ends whatever feeds a pipe, which must not pass for the file's end.
            self.stop.check()?;
            match file.read(&mut self.buffer(buffer)?[length..size]) {
                Ok(0) => break,
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                more => length += more.context("reading the file")?,
            }
        }
        Ok(Part { buffer, length })
    }

    fn deliver(&mut self, file: &File, size: usize) -> Result<()> {
        for buffer in [0, 1].into_iter().cycle() {
            let filled = self.fill(buffer, file, size);
            self.settle()?;
            let part = filled?;
            if part.length > 0 {
                self.submit(part)?;
                self.under_way = Some((part, Instant::now()));
            }
            if part.length < size {
                break;
            }
        }
        self.settle()
    }
}

impl Send {
    fn open_file(&self) -> io::Result<File> {
        let file = match self.file.as_os_str() == "-" {
            true => standard(io::stdin())?,
            false => File::open(&self.file)?,
        };
        match file.metadata()?.is_dir() {
            true => Err(Errno::ISDIR.into()),
            false => Ok(file),
        }
    }

    pub fn run(self, context: &mut Context) -> Result<()> {
        let path = self.file.display();
        let file = self.open_file();
        let file = file.map_err(|error| usage(format!("cannot open {path}: {error}")))?;
        let port = context.port()?;
        let client = Client::open(port)?;
        let id = client.check_id(self.device.id(port)?)?;
        let size = self.size as usize;
        let padded = |length| client.capabilities().padded_length(length).unwrap_or(0);
        if padded(size) != size {
            return Err(usage(format!(
                "--size {size} would put zeroes amid the data: this controller pads it to {}",
                padded(size)
            )));
        }
        let options = Options {
            send_buffers: 2,
            ..Options::SEND
        };
        let rings = client.mailbox(Rings::open_with, self.mailbox, options)?;
        let stop = &Stop::catch_signals()?;
        let mut stream = Stream {
            sender: rings.sender,
            under_way: None,
            timeout: Duration::from_millis(self.timeout.into()),
            stop,
            results: Results::new(id, stop),
            sent: Sent {
                id,
                mailbox: self.mailbox,
                ..Sent::default()
            },
            has_warned: false,
        };

        let started = Instant::now();
        let result = stream.deliver(&file, size);
        let (elapsed, mut sent) = (started.elapsed(), stream.sent);
        let last = (sent.bytes % size as u64) as usize;
        sent.padding = padded(last) - last;
        sent.complete = result.is_ok();
        sent.elapsed_ns = nanoseconds(elapsed);
        sent.bytes_per_second = per_second(sent.bytes, elapsed);
        let printed = match sent.complete || context.output.is_json() {
            true => context.output.report(&sent),
            false => Ok(()),
        };
        conclude(
            printed,
            result.map_err(|error| error.context(sent.shortfall())),
        )
    }
}
