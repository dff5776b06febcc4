// SPDX-License-Identifier: GPL-2.0

//! `window`, `window read` and `window write`.

mod bus_error;

use super::{Context, recipient::Recipient};
use crate::{
    device::{self, client::Client, memory},
    failure::{unavailable, usage},
    number,
};
use anyhow::{Result, bail};
use serde::Serialize;
use srio::Stores;
use std::fmt;

/// The smallest window, which can lie anywhere. One is opened for each page in turn.
const PAGE: u64 = 4096;

const NO_WINDOWS: &str = "this controller has no windows; use `srioctl dma`";

#[derive(clap::Args)]
pub struct Window {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Print values from a device's memory. Prefer `dma read` for a device that may not answer
    Read(Read),
    /// Store values in a device's memory. Nothing confirms them but --verify
    Write(Write),
}

#[derive(Clone, Copy, PartialEq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
enum Method {
    Nwrite,
    /// For values of 8 bytes
    Swrite,
}

impl Method {
    fn stores(self) -> Stores {
        match self {
            Self::Nwrite => Stores::Posted,
            Self::Swrite => Stores::Streaming,
        }
    }
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Nwrite => "NWRITE",
            Self::Swrite => "SWRITE",
        })
    }
}

#[derive(clap::Args)]
struct Place {
    /// The device's id or name
    #[arg(value_parser = Recipient::parse)]
    device: Recipient,
    /// The RapidIO address, a multiple of the size
    #[arg(value_parser = number::parse::<u64>)]
    address: u64,
    /// The bytes of each big-endian value: 1, 2, 4 or 8 [default: 4, or 8 for SWRITE]
    #[arg(long, value_parser = number::parse::<u8>)]
    size: Option<u8>,
}

#[derive(clap::Args)]
struct Read {
    #[command(flatten)]
    place: Place,
    /// How many consecutive values
    #[arg(long, default_value = "1", value_parser = number::within::<1, 0x10_0000>)]
    count: u32,
}

#[derive(clap::Args)]
struct Write {
    #[command(flatten)]
    place: Place,
    /// Consecutive values
    #[arg(required = true, value_name = "VALUE", value_parser = number::parse::<u64>)]
    values: Vec<u64>,
    /// The packets to send
    #[arg(long, default_value = "nwrite", ignore_case = true)]
    method: Method,
    /// Read the memory again and compare
    #[arg(long)]
    verify: bool,
}

/// Consecutive values in a device's memory.
struct Values {
    port: Client,
    id: u16,
    start: u64,
    size: usize,
    method: Method,
    /// The window in use, and the address at which it begins.
    page: Option<(u64, srio::Window)>,
}

impl Values {
    fn open(context: &Context, place: &Place, count: usize, method: Method) -> Result<Self> {
        let size = match (method, place.size) {
            (Method::Swrite, None | Some(8)) => 8,
            (Method::Swrite, _) => return Err(usage("SWRITE carries only values of 8 bytes")),
            (_, None) => 4,
            (_, Some(size @ (1 | 2 | 4 | 8))) => size.into(),
            _ => return Err(usage("--size must be 1, 2, 4 or 8")),
        };
        if !place.address.is_multiple_of(size as u64) {
            return Err(usage(format!("the address must be a multiple of {size}")));
        }
        memory::check_range(place.address, (count * size) as u64)?;
        let number = context.port()?;
        let (port, id) = (Client::open(number)?, place.device.id(number)?);
        if !port.capabilities().has_windows() {
            return Err(unavailable(NO_WINDOWS));
        }
        port.check_id(id)?;
        bus_error::report_and_exit()?;
        Ok(Self {
            port,
            id,
            start: place.address,
            size,
            method,
            page: None,
        })
    }

    fn address(&self, index: usize) -> u64 {
        self.start + (index * self.size) as u64
    }

    /// Returns the window that has a value, and the value's offset in it.
    fn reach(&mut self, index: usize) -> Result<(&srio::Window, usize)> {
        let address = self.address(index);
        let start = address - address % PAGE;
        // The old one is shut first, since there may be no other.
        let page = match self.page.take().filter(|page| page.0 == start) {
            Some(page) => page,
            None => {
                let stores = self.method.stores();
                let window = srio::Window::open(&self.port, self.id, start, PAGE as u32, stores);
                (start, window.map_err(memory::explain)?)
            }
        };
        Ok((&self.page.insert(page).1, (address - start) as usize))
    }

    fn load(&mut self, index: usize) -> Result<u64> {
        let (mut bytes, first) = ([0; 8], 8 - self.size);
        let (window, offset) = self.reach(index)?;
        window.read(offset, &mut bytes[first..])?;
        Ok(u64::from_be_bytes(bytes))
    }

    fn store(&mut self, index: usize, value: u64) -> Result<()> {
        let first = 8 - self.size;
        let (window, offset) = self.reach(index)?;
        Ok(window.write(offset, &value.to_be_bytes()[first..])?)
    }
}

#[derive(Serialize)]
struct Loaded {
    address: u64,
    value: u64,
    size: usize,
}

impl fmt::Display for Loaded {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "0x{:01$x}", self.value, 2 * self.size)
    }
}

impl Read {
    fn run(self, context: &mut Context) -> Result<()> {
        let count = self.count as usize;
        let mut memory = Values::open(context, &self.place, count, Method::Nwrite)?;
        for index in 0..count {
            context.output.report(&Loaded {
                address: memory.address(index),
                value: memory.load(index)?,
                size: memory.size,
            })?;
            // The next load may end the process.
            context.output.flush()?;
        }
        Ok(())
    }
}

#[derive(Serialize)]
struct Stored {
    bytes: usize,
    method: Method,
    verified: bool,
}

impl fmt::Display for Stored {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bytes = number::Count(self.bytes as u64, "byte");
        write!(f, "{bytes} sent by {}, ", self.method)?;
        f.write_str(match self.verified {
            true => "verified",
            false => "not confirmed",
        })
    }
}

impl Write {
    fn run(self, context: &mut Context) -> Result<()> {
        let mut memory = Values::open(context, &self.place, self.values.len(), self.method)?;
        let bits = 8 * memory.size;
        let is_too_large = |&&value: &&u64| u128::from(value) >> bits != 0;
        if let Some(value) = self.values.iter().find(is_too_large) {
            return Err(usage(format!("{value:#x} does not fit in {bits} bits")));
        }
        // A store cannot fail, and the port would swallow it.
        if device::read_attribute(&device::folder(context.port()?)?.join("link/state"))? != "up" {
            bail!("the link is not in service; see `srioctl status`");
        }
        for (index, &value) in self.values.iter().enumerate() {
            memory.store(index, value)?;
        }
        for (index, &value) in self.values.iter().enumerate().filter(|_| self.verify) {
            let (address, found) = (memory.address(index), memory.load(index)?);
            if found != value {
                bail!("verification failed at {address:#x}: {value:#x} reads back as {found:#x}");
            }
        }
        context.output.report(&Stored {
            bytes: self.values.len() * memory.size,
            method: self.method,
            verified: self.verify,
        })
    }
}

/// What the port's windows can do.
#[derive(Serialize)]
struct Offer {
    windows: bool,
    methods: Vec<Method>,
}

impl fmt::Display for Offer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.windows {
            return f.write_str(NO_WINDOWS);
        }
        f.write_str(match self.methods.contains(&Method::Swrite) {
            true => "windows store by NWRITE or SWRITE\n",
            false => "windows store by NWRITE; SWRITE needs a kernel with CONFIG_SPE\n",
        })?;
        f.write_str("  srioctl window read DEVICE ADDRESS [--count N]\n")?;
        f.write_str("  srioctl window write DEVICE ADDRESS VALUE... [--method METHOD] [--verify]")
    }
}

fn describe(context: &mut Context) -> Result<()> {
    let port = Client::open(context.port()?)?;
    let windows = port.capabilities().has_windows();
    let mut methods = vec![Method::Nwrite, Method::Swrite];
    methods.retain(|method| windows && method.stores().are_possible());
    context.output.report(&Offer { windows, methods })
}

impl Window {
    pub fn run(self, context: &mut Context) -> Result<()> {
        match self.action {
            None => describe(context),
            Some(Action::Read(command)) => command.run(context),
            Some(Action::Write(command)) => command.run(context),
        }
    }
}
