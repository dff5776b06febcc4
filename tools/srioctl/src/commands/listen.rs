// SPDX-License-Identifier: GPL-2.0

//! `listen`.

use super::{Context, recipient::Recipient};
use crate::{
    device::{
        client::{Client, explain},
        has_linked_sibling, unknown_port,
    },
    failure::{conclude, warn},
    number::{self, Count},
    output::Output,
    stop::Stop,
    wait,
};
use anyhow::{Context as _, Result, bail, ensure};
use serde::Serialize;
use srio::{Batch, Doorbells, Range, Record};
use srioctl::event::Timestamp;
use std::{fmt, ops::RangeInclusive};

/// So many lines fit a pipe that has room, so that printing them never blocks.
const BATCH: usize = 48;

fn parse_range(text: &str) -> Result<RangeInclusive<u16>, String> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    match number::parse(first)?..=number::parse(last)? {
        range if range.is_empty() => Err("the first value is above the last".into()),
        range => Ok(range),
    }
}

#[derive(clap::Args)]
pub struct Listen {
    /// End after this many doorbells [default: when interrupted]
    #[arg(long, value_name = "N", value_parser = number::within::<1, { u32::MAX }>)]
    count: Option<u32>,
    /// Only these values, or this one
    #[arg(long, value_name = "FIRST-LAST", default_value = "0-0xffff", value_parser = parse_range)]
    range: RangeInclusive<u16>,
    /// Only from the device with this id or name
    #[arg(long, value_name = "DEVICE", value_parser = Recipient::parse)]
    source: Option<Recipient>,
    /// Reserve the range, instead of seeing what no other client has reserved
    #[arg(long)]
    claim: bool,
}

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
enum Line {
    Doorbell {
        time_ns: u64,
        info: u16,
        source: Option<u16>,
    },
    Lost {
        time_ns: u64,
        count: Option<u64>,
    },
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Doorbell {
                time_ns,
                info,
                source,
            } => {
                write!(f, "{} doorbell {info:#06x}", Timestamp(time_ns))?;
                source.map_or(Ok(()), |id| write!(f, " from id {id}"))
            }
            Self::Lost {
                count: Some(count), ..
            } => {
                write!(f, "the queue was full, and lost {}", Count(count, "doorbell"))
            }
            Self::Lost { .. } => f.write_str("doorbells may have been lost to a reset of the controller or the removal of the port"),
        }
    }
}

#[derive(Default)]
struct Heard {
    doorbells: u64,
    gaps: u64,
}

impl Heard {
    fn print(&mut self, record: Record, output: &mut Output) -> Result<()> {
        match record {
            Record::Doorbell(srio::Doorbell {
                time_ns,
                source,
                info,
            }) => {
                self.doorbells += 1;
                output.report(&Line::Doorbell {
                    time_ns,
                    info,
                    source,
                })
            }
            Record::Lost { time_ns, count } => {
                self.gaps += 1;
                let line = Line::Lost { time_ns, count };
                if output.is_json() {
                    return output.report(&line);
                }
                // The note belongs after the lines so far, where both streams are one.
                let flushed = output.flush();
                warn(line);
                flushed
            }
        }
    }

    fn follow(
        &mut self,
        doorbells: &Doorbells,
        range: Range,
        count: u64,
        stop: &Stop,
        output: &mut Output,
    ) -> Result<()> {
        let mut batch = Batch::new(BATCH);
        let mut listened = Some(range);
        while self.doorbells < count && wait::for_wanted_input(doorbells, stop)? {
            ensure!(
                wait::for_output(stop)?,
                "interrupted, with doorbells left to print"
            );
            for record in doorbells.receive(&mut batch).map_err(explain)? {
                if self.doorbells < count {
                    self.print(record, output)?;
                }
            }
            output.flush()?;
            // After a signal the queue gets no more, but is emptied: a loss is marked at its end.
            if let Some(range) = listened.take_if(|_| stop.requested()) {
                doorbells.remove(range).map_err(explain)?;
            }
        }
        Ok(())
    }
}

impl Listen {
    fn judge(&self, heard: &Heard, is_stopped: bool) -> Result<()> {
        let Heard { doorbells, gaps } = *heard;
        ensure!(gaps == 0, "the output may lack doorbells; gaps: {gaps}");
        match self.count {
            Some(count) if is_stopped && doorbells < count.into() => {
                bail!(
                    "interrupted after {doorbells} of {}",
                    Count(count.into(), "doorbell")
                )
            }
            _ => Ok(()),
        }
    }

    pub fn run(self, context: &mut Context) -> Result<()> {
        let port = context.port()?;
        let client = Client::open(port)?;
        let mut range = Range::new(self.range.clone());
        if let Some(source) = &self.source {
            range = range.from_source(client.check_id(source.id(port)?)?);
        }
        if !self.claim {
            range = range.unclaimed();
        }
        let stop = &Stop::catch_signals()?;
        let doorbells = Doorbells::open(&client).map_err(explain)?;
        doorbells
            .add(range)
            .map_err(explain)
            .context("cannot listen")?;
        if has_linked_sibling(port)? {
            warn(unknown_port("doorbell"));
        }

        let (mut heard, count) = (Heard::default(), self.count.map_or(u64::MAX, u64::from));
        let result = heard.follow(&doorbells, range, count, stop, &mut context.output);
        conclude(result, self.judge(&heard, stop.requested()))
    }
}
