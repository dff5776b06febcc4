// SPDX-License-Identifier: GPL-2.0

//! `doorbell`.

use super::{Context, recipient::Recipient};
use crate::{
    device::{
        Access,
        mport::{DoorbellListener, Mport},
    },
    number,
    stop::Stop,
};
use anyhow::{Result, bail};
use serde::Serialize;
use std::{
    fmt,
    time::{Duration, Instant},
};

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
}

impl fmt::Display for Echo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "doorbell {:#06x} from id {}", self.info, self.id)
    }
}

impl Doorbell {
    /// Other cards may ring the same value meanwhile.
    fn await_echo(&self, listener: &mut DoorbellListener, id: u16, stop: &Stop) -> Result<()> {
        let (timeout, rung) = (self.timeout, Instant::now());
        loop {
            let left = Duration::from_millis(timeout.into()).saturating_sub(rung.elapsed());
            let sender = listener.wait(left)?;
            stop.check()?;
            if sender == Some(id) {
                return Ok(());
            }
            if left.is_zero() {
                bail!("id {id} took the doorbell, but sent none back within {timeout} ms");
            }
        }
    }

    pub fn run(self, context: &mut Context) -> Result<()> {
        let info = self.info;
        let port = context.port()?;
        let mport = Mport::open(port, Access::Write)?;
        let id = self.device.id(port)?;
        mport.check_id(id)?;
        let stop = Stop::catch_signals()?;
        let mut listener = self.echo.then(|| mport.listen(id, info)).transpose()?;
        for _ in 0..self.count {
            stop.check()?;
            mport.send_doorbell(id, info)?;
            if let Some(listener) = &mut listener {
                self.await_echo(listener, id, &stop)?;
                context.output.report(&Echo { id, info })?;
            }
        }
        Ok(())
    }
}
