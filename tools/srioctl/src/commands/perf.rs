// SPDX-License-Identifier: GPL-2.0

//! `perf`.

mod load;
mod meter;

use super::{Context, recipient::Recipient, roll_call::RollCall};
use crate::{
    device::{client::Client, memory},
    failure::{conclude, usage},
    number,
    stop::Stop,
};
use anyhow::{Context as _, Result};
use load::{Load, Memory, Method};
use meter::{HEADING, Plan};
use srio::{MESSAGE_MAX, Options, Rings};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("sized").args(["mailbox", "address"]))]
#[command(
    after_help = "With none of --mailbox, --doorbell and --address it reads a register, which \
changes nothing in the device."
)]
pub struct Perf {
    /// The device's id or name
    #[arg(value_parser = Recipient::parse)]
    device: Recipient,
    /// How many operations of each size
    #[arg(long, value_name = "N", default_value = "1000")]
    #[arg(value_parser = number::within::<1, { u32::MAX }>)]
    count: u32,
    /// Send messages to this mailbox
    #[arg(long, value_name = "N", value_parser = number::parse::<u32>)]
    mailbox: Option<u32>,
    /// Send this doorbell
    #[arg(long, value_name = "INFO", conflicts_with_all = ["sized", "size", "depth", "method"])]
    #[arg(value_parser = number::parse::<u16>)]
    doorbell: Option<u16>,
    /// Transfer from or to this RapidIO address
    #[arg(long, value_parser = number::parse::<u64>)]
    address: Option<u64>,
    /// The kind of transfer; all but read overwrite the device's memory
    #[arg(long, default_value = "read", ignore_case = true)]
    #[arg(requires = "address", conflicts_with = "mailbox")]
    method: Method,
    /// The lengths to try, with commas between [default: 4096 for messages, 65536 for transfers]
    #[arg(long, value_name = "BYTES", value_delimiter = ',', requires = "sized")]
    #[arg(value_parser = number::within::<1, { 16 << 20 }>)]
    size: Vec<u32>,
    /// How many messages are under way at once
    #[arg(long, value_name = "N", default_value = "64")]
    #[arg(requires = "mailbox", conflicts_with = "address", value_parser = number::within::<1, 1024>)]
    depth: u32,
    /// After posted or swrite, do not read the memory back, as for a FIFO
    #[arg(long)]
    no_read_back: bool,
}

impl Perf {
    fn sizes(&self) -> Result<Vec<u32>> {
        let sizes = match (&self.size[..], self.mailbox, self.address, self.doorbell) {
            ([_, ..], ..) => self.size.clone(),
            (_, Some(_), ..) => vec![MESSAGE_MAX as u32],
            (_, _, Some(_), _) => vec![65536],
            (.., Some(_)) => vec![2],
            _ => vec![4],
        };
        let address = self.address.unwrap_or(0);
        for &size in &sizes {
            memory::check_range(address, size.into())?;
            if self.mailbox.is_some() && size as usize > MESSAGE_MAX {
                return Err(usage("a message has at most 4096 bytes"));
            }
            if self.method == Method::Swrite && !(address | u64::from(size)).is_multiple_of(8) {
                return Err(usage(
                    "swrite needs an address and sizes that are multiples of 8",
                ));
            }
        }
        if self.no_read_back && self.method.is_acknowledged() {
            return Err(usage(
                "--no-read-back goes only with --method posted or swrite",
            ));
        }
        Ok(sizes)
    }

    /// Returns the load, the device's id, and the name of the operation.
    fn open(&self, port: u8) -> Result<(Load, u16, &'static str)> {
        let endpoint = || {
            let client = Client::open(port)?;
            let id = client.check_id(self.device.id(port)?)?;
            anyhow::Ok((client, id))
        };
        Ok(if let Some(number) = self.mailbox {
            let (client, id) = endpoint()?;
            let options = Options {
                send_buffers: self.depth.next_power_of_two().max(2),
                ..Options::SEND
            };
            let rings = client.mailbox(Rings::open_with, number, options)?;
            (Load::Messages(rings.sender), id, "message")
        } else if let Some(info) = self.doorbell {
            let (client, id) = endpoint()?;
            (Load::Doorbells(client.ringer()?, info), id, "doorbell")
        } else if let Some(address) = self.address {
            let ((client, id), method) = (endpoint()?, self.method);
            let reads_back = !method.is_acknowledged() && !self.no_read_back;
            let memory = Memory {
                client,
                address,
                method,
                reads_back,
            };
            (Load::Memory(memory), id, method.name())
        } else {
            let call = RollCall::open(port, &self.device)?;
            let id = call.id;
            (Load::Registers(call), id, "maintenance")
        })
    }

    fn note(&self, load: &Load) -> String {
        match load {
            Load::Registers(_) => {
                "reads of a register; for bandwidth, give --mailbox or --address".into()
            }
            Load::Messages(_) => format!("up to {} at once", self.depth),
            _ if self.method.is_acknowledged() => "one at a time".into(),
            _ if self.no_read_back => "sent, but not known to be delivered".into(),
            _ => "not acknowledged; only the last is read back".into(),
        }
    }

    pub fn run(self, context: &mut Context) -> Result<()> {
        let sizes = self.sizes()?;
        let port = context.port()?;
        let (mut load, id, method) = self.open(port)?;
        match &load {
            // A switch is not reached by its id alone. The run shows a failure that lasts.
            Load::Registers(call) => drop(call.call()),
            _ => RollCall::clear_way(port, id),
        }
        let (stop, output) = (Stop::catch_signals()?, &mut context.output);
        output.heading(format!(
            "id {id}, {method}: {}\n{HEADING}",
            self.note(&load)
        ))?;
        for bytes in sizes {
            let plan = Plan {
                id,
                method,
                bytes,
                depth: self.mailbox.map_or(1, |_| self.depth),
                acknowledged: self.method.is_acknowledged(),
                count: self.count,
            };
            let (meter, result) = load.run(plan, &stop)?;
            let row = meter.row();
            let (done, failed) = (row.iterations, row.failed);
            let tally = || format!("{done} of {} succeeded, and {failed} failed", self.count);
            conclude(
                output.report(&row).and_then(|()| output.flush()),
                result.with_context(tally),
            )?;
        }
        Ok(())
    }
}
