// SPDX-License-Identifier: GPL-2.0

//! `ping`.

use super::{
    Context,
    echo::{DoorbellEcho, MessageEcho},
    recipient::Recipient,
    roll_call::RollCall,
};
use crate::{
    device::{client::Client, has_linked_sibling, unknown_port},
    failure::{conclude, tolerate},
    latency::{Latency, Micros, Times, nanoseconds},
    number,
    output::Output,
    stop::Stop,
    wait,
};
use anyhow::{Result, ensure};
use serde::Serialize;
use std::{
    fmt,
    time::{Duration, Instant},
};

#[derive(clap::Args)]
pub struct Ping {
    /// The device's id or name
    #[arg(value_parser = Recipient::parse)]
    device: Recipient,
    /// How many requests
    #[arg(long, value_name = "N", default_value = "10")]
    #[arg(value_parser = number::within::<1, { u32::MAX }>)]
    count: u32,
    /// The pause between them, in milliseconds
    #[arg(long, value_name = "MS", default_value = "1", value_parser = number::parse::<u32>)]
    interval: u32,
    /// Instead of reading a register, send this doorbell for the device to ring back
    #[arg(long, value_name = "INFO", group = "echo", value_parser = number::parse::<u16>)]
    doorbell: Option<u16>,
    /// Instead of reading a register, send messages to this mailbox for the device to send back
    #[arg(long, value_name = "N", group = "echo", value_parser = number::parse::<u32>)]
    mailbox: Option<u32>,
    /// The length of a message
    #[arg(long, value_name = "BYTES", default_value = "64")]
    #[arg(requires = "mailbox", conflicts_with = "doorbell", value_parser = number::within::<8, 4096>)]
    size: u32,
    /// How long to wait for an echo, in milliseconds
    #[arg(long, value_name = "MS", default_value = "1000", requires = "echo")]
    #[arg(value_parser = number::parse::<u32>)]
    timeout: u32,
    /// Print only the summary
    #[arg(short, long)]
    quiet: bool,
}

enum Probe {
    Register(RollCall),
    Doorbell(DoorbellEcho),
    Message(MessageEcho),
}

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
enum Line<'a> {
    Reply {
        #[serde(skip)]
        name: &'a str,
        seq: u64,
        time_ns: u64,
    },
    Lost {
        #[serde(skip)]
        name: &'a str,
        seq: u64,
        error: &'a str,
    },
}

impl fmt::Display for Line<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Reply { name, seq, time_ns } => {
                write!(
                    f,
                    "reply from {name}: seq={seq} time={} us",
                    Micros(time_ns)
                )
            }
            Self::Lost { name, seq, error } => write!(f, "no reply from {name}: seq={seq} {error}"),
        }
    }
}

#[derive(Default, Serialize)]
#[serde(tag = "kind", rename = "summary")]
struct Summary {
    #[serde(skip)]
    name: String,
    id: u16,
    method: &'static str,
    sent: u64,
    answered: u64,
    strays: u64,
    source_checked: bool,
    /// Why the source is not checked.
    #[serde(skip)]
    doubt: Option<String>,
    elapsed_ns: u64,
    latency_ns: Option<Latency>,
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            name,
            sent,
            answered,
            ..
        } = self;
        // Rounded up, so that one among many does not show as none.
        let lost = (100 * (sent - answered)).div_ceil(1.max(*sent));
        let time = self.elapsed_ns / 1_000_000;
        writeln!(f, "--- {name} ping statistics ---")?;
        write!(
            f,
            "{sent} transmitted, {answered} received, {lost}% loss, time {time} ms"
        )?;
        if self.strays > 0 {
            write!(
                f,
                "\nother messages that were taken from the mailbox: {}",
                self.strays
            )?;
        }
        if let Some(doubt) = &self.doubt {
            write!(f, "\n{doubt}")?;
        }
        let Some(it) = &self.latency_ns else {
            return Ok(());
        };
        for (names, times) in [
            ("min/avg/max/mdev", [it.min, it.mean, it.max, it.deviation]),
            ("p50/p90/p99/p99.9", [it.p50, it.p90, it.p99, it.p99_9]),
        ] {
            let times = times.map(|time| Micros(time).to_string()).join("/");
            write!(f, "\nrtt {names} = {times} us")?;
        }
        Ok(())
    }
}

struct Run {
    port: u8,
    probe: Probe,
    summary: Summary,
    times: Times,
    last_error: Option<String>,
}

impl Ping {
    fn open(&self, port: u8) -> Result<Run> {
        let run = |probe, name, id, method, has_source: bool| {
            let doubt = match probe {
                Probe::Register(_) => None,
                _ if !has_source => {
                    Some(format!("this controller does not tell who sent a {method}"))
                }
                _ => has_linked_sibling(port)?.then(|| unknown_port(method)),
            };
            Ok(Run {
                port,
                probe,
                summary: Summary {
                    name,
                    id,
                    method,
                    source_checked: doubt.is_none(),
                    doubt,
                    ..Summary::default()
                },
                times: Times::new()?,
                last_error: None,
            })
        };
        let endpoint = || {
            let client = Client::open(port)?;
            let id = client.check_id(self.device.id(port)?)?;
            anyhow::Ok((client, id, format!("id {id}")))
        };
        if let Some(info) = self.doorbell {
            let (client, id, name) = endpoint()?;
            let has_source = client.capabilities().has_doorbell_source();
            let echo = DoorbellEcho::open(&client, id, info, has_source)?;
            run(Probe::Doorbell(echo), name, id, "doorbell", has_source)
        } else if let Some(number) = self.mailbox {
            let (client, id, name) = endpoint()?;
            let has_source = client.capabilities().has_message_source();
            let echo = MessageEcho::open(&client, id, number, self.size as usize)?;
            run(Probe::Message(echo), name, id, "message", has_source)
        } else {
            let call = RollCall::open(port, &self.device)?;
            let (name, id) = (call.name(), call.id);
            run(Probe::Register(call), name, id, "maintenance", true)
        }
    }

    /// With `clears_way`, a request that is not timed goes first.
    fn exchange(&self, run: &mut Run, clears_way: bool, stop: &Stop) -> Result<Duration> {
        match &run.probe {
            _ if !clears_way => {}
            // Its failure stands for that of the timed one, so that none is hidden.
            Probe::Register(call) => call.call()?,
            _ => RollCall::clear_way(run.port, run.summary.id),
        }
        let timeout = Duration::from_millis(self.timeout.into());
        match &mut run.probe {
            Probe::Register(call) => {
                let start = Instant::now();
                call.call().map(|()| start.elapsed())
            }
            Probe::Doorbell(echo) => echo.exchange(timeout, stop),
            Probe::Message(echo) => echo.exchange(timeout, stop),
        }
    }

    fn repeat(&self, run: &mut Run, stop: &Stop, output: &mut Output) -> Result<()> {
        let mut was_answered = false;
        for seq in 1..=u64::from(self.count) {
            let pause = if seq == 1 { 0 } else { self.interval };
            if stop.sleep(Duration::from_millis(pause.into())).is_err() {
                break;
            }
            let (result, name) = (self.exchange(run, !was_answered, stop), &run.summary.name);
            was_answered = result.is_ok();
            run.summary.sent = seq;
            let line = match tolerate(result)? {
                Ok(time) => {
                    run.times.add(time);
                    Line::Reply {
                        name,
                        seq,
                        time_ns: nanoseconds(time),
                    }
                }
                Err(error) => Line::Lost {
                    name,
                    seq,
                    error: run.last_error.insert(error),
                },
            };
            if !self.quiet {
                ensure!(wait::for_output(stop)?, "interrupted");
                output.report(&line)?;
                output.flush()?;
            }
        }
        Ok(())
    }

    pub fn run(self, context: &mut Context) -> Result<()> {
        let mut run = self.open(context.port()?)?;
        let (stop, output) = (&Stop::catch_signals()?, &mut context.output);
        let started = Instant::now();
        let mut result = self.repeat(&mut run, stop, output);

        let mut summary = run.summary;
        summary.elapsed_ns = nanoseconds(started.elapsed());
        summary.answered = run.times.count();
        summary.latency_ns = run.times.latency();
        if let Probe::Message(echo) = &run.probe {
            summary.strays = echo.strays;
        }
        if wait::for_output(stop)? {
            result = result.and(output.report(&summary).and_then(|()| output.flush()));
        }
        let Summary { sent, answered, .. } = summary;
        let verdict = match run.last_error {
            Some(error) => Err(anyhow::anyhow!(
                "{} of {sent} got no reply: {error}",
                sent - answered
            )),
            None if sent == 0 => stop.check(),
            None => Ok(()),
        };
        conclude(result, verdict)
    }
}
