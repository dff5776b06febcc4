// SPDX-License-Identifier: GPL-2.0

//! `doorbell`.

use super::{
    Context,
    echo::{self, DoorbellEcho},
    recipient::Recipient,
};
use crate::{
    device::{client::Client, has_linked_sibling, unknown_port},
    failure::warn,
    number,
    stop::Stop,
};
use anyhow::Result;
use serde::Serialize;
use std::{fmt, time::Duration};

#[derive(clap::Args)]
pub struct Doorbell {
    /// The device's id or name
    #[arg(value_parser = Recipient::parse)]
    device: Recipient,
    /// The 16-bit value
    #[arg(value_parser = number::parse::<u16>)]
    info: u16,
    /// How many to send
    #[arg(long, default_value = "1", value_parser = number::within::<1, { u32::MAX }>)]
    count: u32,
    /// After each, wait for the device to ring back with the same value
    #[arg(long)]
    echo: bool,
    /// How long to wait for an echo, in milliseconds
    #[arg(long, value_name = "MS", default_value = "5000", requires = "echo")]
    #[arg(value_parser = number::parse::<u32>)]
    timeout: u32,
}

#[derive(Serialize)]
struct Echo {
    id: u16,
    info: u16,
    source_checked: bool,
}

impl fmt::Display for Echo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "doorbell {:#06x} from id {}", self.info, self.id)
    }
}

impl Doorbell {
    pub fn run(self, context: &mut Context) -> Result<()> {
        let info = self.info;
        let port = context.port()?;
        let client = Client::open(port)?;
        let id = client.check_id(self.device.id(port)?)?;
        let stop = Stop::catch_signals()?;
        let mut turns = (0..self.count).map(|_| stop.check());
        if !self.echo {
            let doorbells = client.ringer()?;
            return turns.try_for_each(|turn| turn.and_then(|()| echo::ring(&doorbells, id, info)));
        }
        let mut echo = DoorbellEcho::open(&client, id, info, true)?;
        let source_checked = !has_linked_sibling(port)?;
        if !source_checked {
            warn(unknown_port("doorbell"));
        }
        for turn in turns {
            turn?;
            echo.exchange(Duration::from_millis(self.timeout.into()), &stop)?;
            context.output.report(&Echo {
                id,
                info,
                source_checked,
            })?;
        }
        Ok(())
    }
}
