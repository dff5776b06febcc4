// SPDX-License-Identifier: GPL-2.0

//! `events`.

use super::Context;
use crate::{
    device::{Access, log::Log},
    fabric::topology::Topology,
    number,
};
use anyhow::Result;
use srio_uapi as abi;
use srioctl::{
    event::{Body, Event},
    port_write::Class,
};
use std::time::{Duration, Instant};

/// How often `--follow` looks for devices that were scanned or added later.
const RELOAD: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Kind {
    PortWrite,
    Gap,
    Link,
    Error,
    Undelivered,
    Tampering,
    StuckPort,
}

#[derive(Default, clap::Args)]
pub struct Events {
    /// Keep printing records as they come
    #[arg(short, long)]
    follow: bool,
    /// Start at this sequence number
    #[arg(long, value_name = "SEQ", value_parser = number::parse::<u64>)]
    since: Option<u64>,
    /// Start this many records before the end; 0 skips all that are stored
    #[arg(long, value_name = "N", conflicts_with = "since", value_parser = number::parse::<u64>)]
    last: Option<u64>,
    /// Stop after printing this many
    #[arg(long, value_name = "N", value_parser = number::within::<1, { u32::MAX }>)]
    limit: Option<u32>,
    /// Only these kinds, between commas
    #[arg(long, value_delimiter = ',', ignore_case = true)]
    kind: Vec<Kind>,
    /// Only port-writes of these classes, and gaps
    #[arg(long, value_delimiter = ',', ignore_case = true)]
    class: Vec<Class>,
    /// Only port-writes from this switch, and gaps
    #[arg(long, value_name = "NAME")]
    switch: Option<String>,
    /// Only port-writes about this port of a switch, and gaps
    #[arg(long, value_name = "N", value_parser = number::parse::<u8>)]
    switch_port: Option<u8>,
}

impl Events {
    fn wants(&self, event: &Event) -> bool {
        let any_sender =
            self.class.is_empty() && self.switch.is_none() && self.switch_port.is_none();
        let (kind, sender_matches) = match &event.body {
            Body::PortWrite { report, .. } => (
                Kind::PortWrite,
                (self.class.is_empty()
                    || self.class.iter().any(|&class| report.class == Some(class)))
                    && self
                        .switch
                        .as_deref()
                        .is_none_or(|name| report.switch == Some(name))
                    && self
                        .switch_port
                        .is_none_or(|port| report.port == Some(port)),
            ),
            // What was lost might have matched.
            Body::Gap { .. } => (Kind::Gap, true),
            Body::Link { .. } => (Kind::Link, any_sender),
            Body::Error { .. } => (Kind::Error, any_sender),
            Body::Undelivered { .. } => (Kind::Undelivered, any_sender),
            Body::Tampering { .. } => (Kind::Tampering, any_sender),
            Body::StuckPort { .. } => (Kind::StuckPort, any_sender),
            Body::Unknown { .. } => return any_sender && self.kind.is_empty(),
        };
        sender_matches && (self.kind.is_empty() || self.kind.contains(&kind))
    }

    pub fn run(mut self, context: &mut Context) -> Result<()> {
        let port = context.port()?;
        let log = Log::open(port, Access::Read)?;
        let topology = Topology::load(port, context.profile)?;
        if let Some(name) = &mut self.switch {
            name.clone_from(&topology.named(name)?.name);
        }
        let (mut decoder, mut loaded) = (topology.decoder()?, Instant::now());

        let stored = log.info()?.next_seq;
        let start = self
            .last
            .map_or(self.since.unwrap_or(0), |last| stored.saturating_sub(last));
        log.seek(start.min(stored))?;
        // Without an end, a flood would keep a plain listing going for ever.
        let end = if self.follow { u64::MAX } else { stored };
        let mut left = self.limit.map_or(u64::MAX, u64::from);
        loop {
            let records = log.read()?;
            if records.is_empty() {
                if !self.follow {
                    return Ok(());
                }
                context.output.flush()?;
                while !log.wait(Duration::from_secs(3600))? {}
            }
            // Locating devices can log errors, so errors must not be a reason to do it again.
            if self.follow
                && records
                    .iter()
                    .any(|record| record.kind == abi::EVENT_PORT_WRITE)
                && (loaded.elapsed() >= RELOAD || decoder.senders.is_empty())
            {
                decoder = Topology::load(port, context.profile)?.decoder()?;
                loaded = Instant::now();
            }
            for record in records.iter().filter(|record| record.seq >= start) {
                if record.seq >= end {
                    return Ok(());
                }
                let event = decoder.decode(record);
                if self.wants(&event) {
                    context.output.report(&event)?;
                    left -= 1;
                    if left == 0 {
                        return Ok(());
                    }
                }
            }
        }
    }
}
