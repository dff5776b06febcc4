// SPDX-License-Identifier: GPL-2.0

//! The command line.

use crate::{commands::*, number, output::Output};
use anyhow::Result;

#[derive(clap::Parser)]
#[command(version, about)]
pub struct Cli {
    /// The local port: N of /dev/srioN and /dev/rio_mportN [default: the lowest]
    #[arg(short, long, global = true, value_name = "N", value_parser = number::parse::<u8>)]
    port: Option<u8>,
    /// Report as JSON, one object a line
    #[arg(long, global = true)]
    json: bool,
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Read a device's registers
    Read(register::Read),
    /// Write a device's register
    Write(register::Write),
    /// Send a doorbell
    Doorbell(doorbell::Doorbell),
}

impl Cli {
    pub fn run(self) -> Result<()> {
        let context = &mut Context {
            port: self.port,
            output: Output::new(self.json),
        };
        match self.command {
            Command::Read(command) => command.run(context),
            Command::Write(command) => command.run(context),
            Command::Doorbell(command) => command.run(context),
        }?;
        context.output.flush()
    }
}
