// SPDX-License-Identifier: GPL-2.0

//! `events`.

mod filter;
mod replay;
mod selection;

use super::Context;
use crate::{
    device::{Access, log::Log},
    fabric::topology::Topology,
    failure::usage,
    saving::OnError,
};
use anyhow::Result;
use selection::Selection;
use srio_uapi as abi;
use srioctl::event::TAG_DEVICE;
use std::{
    path::PathBuf,
    time::{Duration, Instant},
};

/// How often `--follow` looks for devices that were scanned or added later.
const RELOAD: Duration = Duration::from_secs(1);

/// How soon a quiet saved log learns that the clock has been set.
const CLOCK_CHECK: Duration = Duration::from_secs(1);

#[derive(Default, clap::Args)]
pub struct Events {
    /// Keep printing records as they come
    #[arg(short, long)]
    follow: bool,
    #[command(flatten)]
    selection: Selection,
    /// Also append what is printed to this log
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
    /// Read a saved log, which needs no driver; - is standard input
    #[arg(long, value_name = "FILE", conflicts_with_all = ["follow", "save"])]
    from: Option<PathBuf>,
}

impl Events {
    pub fn run(self, context: &mut Context) -> Result<()> {
        match &self.from {
            None => self.list(context),
            Some(_) if context.profile.is_some() => Err(usage(
                "a saved log is decoded already; give --profile when saving, or pipe --json into `srioctl decode`",
            )),
            Some(path) => replay::run(path, &self.selection, &mut context.output),
        }
    }

    fn list(self, context: &mut Context) -> Result<()> {
        let mut selection = self.selection;
        let port = context.port()?;
        let log = Log::open(port, Access::Read)?;
        let topology = Topology::load(port, context.profile)?;
        if let Some(name) = &mut selection.filter.switch {
            name.clone_from(&topology.named(name)?.name);
        }
        let (mut decoder, mut loaded) = (topology.decoder()?, Instant::now());
        context
            .output
            .save_to(self.save.as_deref(), port, OnError::Fail)?;

        let stored = log.info()?.next_seq;
        let start = selection.last.map_or(selection.since.unwrap_or(0), |last| {
            stored.saturating_sub(last)
        });
        log.seek(start.min(stored))?;
        // Without an end, a flood would keep a plain listing going for ever.
        let end = if self.follow { u64::MAX } else { stored };
        let mut left = selection.limit();
        let patience = if self.save.is_some() {
            CLOCK_CHECK
        } else {
            Duration::from_secs(3600)
        };
        loop {
            let records = log.read()?;
            if records.is_empty() {
                if !self.follow {
                    return Ok(());
                }
                context.output.flush()?;
                while !log.wait(patience)? {
                    context.output.flush()?;
                }
            }
            // A survey can log errors, so errors must not be a reason for another.
            let is_from_stranger = |record: &abi::Event| {
                record.kind == abi::EVENT_PORT_WRITE
                    && !decoder
                        .senders
                        .contains_key(&(record.words[0] & TAG_DEVICE))
            };
            if self.follow
                && records.iter().any(is_from_stranger)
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
                if selection.filter.wants(&(&event).into()) {
                    context.output.event(&event)?;
                    left -= 1;
                    if left == 0 {
                        return Ok(());
                    }
                }
            }
        }
    }
}
