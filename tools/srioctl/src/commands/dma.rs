// SPDX-License-Identifier: GPL-2.0

//! `dma read` and `dma write`.

mod destination;

use super::{Context, recipient::Recipient};
use crate::{
    device::{
        Access,
        client::Client,
        memory,
        mport::{Buffer, Mport},
    },
    failure::usage,
    number,
    output::standard,
};
use anyhow::{Context as _, Result, bail};
use destination::Destination;
use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;
use std::{
    fmt,
    fs::File,
    io::{self, IsTerminal, Read},
    path::{Path, PathBuf},
    time::Instant,
};
use zerocopy::IntoBytes;

/// The kernel waits 3 s for a transfer. These 256 packets take 1.3 s if each waits 5 ms for its
/// answer before the next is sent.
const CHUNK: u64 = 64 * 1024;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Method {
    /// The device acknowledges every packet
    #[value(alias = "nwrite_r")]
    NwriteR,
    /// Nothing is acknowledged
    Nwrite,
    /// Nothing is acknowledged; the address and the length must be multiples of 8
    Swrite,
}

impl Method {
    fn check(self, address: u64, length: u64) -> Result<()> {
        if self == Self::Swrite && !(address | length).is_multiple_of(8) {
            return Err(usage(format!(
                "SWRITE needs multiples of 8, and cannot carry the {} at {address:#x}",
                number::Count(length, "byte")
            )));
        }
        Ok(())
    }
}

#[derive(clap::Args)]
struct Remote {
    /// The device's id or name
    #[arg(value_parser = Recipient::parse)]
    device: Recipient,
    /// The RapidIO address
    #[arg(value_parser = number::parse::<u64>)]
    address: u64,
    /// Read the memory again and compare
    #[arg(long)]
    verify: bool,
    /// Send the device this doorbell after all the data
    #[arg(long, value_name = "INFO", value_parser = number::parse::<u16>)]
    doorbell: Option<u16>,
}

#[derive(clap::Subcommand)]
pub enum Dma {
    /// Copy a device's memory to a file
    Read(DmaRead),
    /// Copy a file to a device's memory
    Write(DmaWrite),
}

#[derive(clap::Args)]
pub struct DmaRead {
    #[command(flatten)]
    remote: Remote,
    /// How many bytes
    #[arg(value_parser = number::parse::<u64>)]
    length: u64,
    /// The file, which changes only if the whole read succeeds; - is standard output
    file: PathBuf,
}

#[derive(clap::Args)]
pub struct DmaWrite {
    #[command(flatten)]
    remote: Remote,
    /// The file or pipe; - is standard input
    file: PathBuf,
    /// Have only the last packet of each block acknowledged; lost data may go unnoticed
    #[arg(long, conflicts_with = "method")]
    posted: bool,
    /// The packets to send
    #[arg(long, default_value = "nwrite-r", ignore_case = true)]
    method: Method,
}

#[derive(Serialize)]
struct Moved {
    bytes: u64,
    elapsed_ns: u64,
    bytes_per_second: u64,
    verified: bool,
    /// Whether the data is known to have arrived.
    confirmed: bool,
}

impl fmt::Display for Moved {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (milliseconds, rate) = (
            self.elapsed_ns as f64 / 1e6,
            self.bytes_per_second as f64 / 1e6,
        );
        write!(
            f,
            "{} in {milliseconds:.3} ms, {rate:.1} MB/s",
            number::Count(self.bytes, "byte")
        )?;
        f.write_str(match (self.verified, self.confirmed) {
            (true, _) => ", verified",
            (false, true) => "",
            (false, false) => ", sent but not confirmed",
        })
    }
}

struct Transfer<'a> {
    mport: &'a Mport,
    remote: &'a Remote,
    id: u16,
    done: u64,
    started: Instant,
    progress: ProgressBar,
}

impl<'a> Transfer<'a> {
    /// `length` is only for the progress bar and an early range check; a pipe's is 0.
    fn start(mport: &'a Mport, port: u8, remote: &'a Remote, length: u64) -> Result<Self> {
        let id = remote.device.id(port)?;
        mport.check_id(id)?;
        let style = "{wide_bar} {bytes}/{total_bytes} {decimal_bytes_per_sec}";
        let progress = ProgressBar::new(length).with_style(ProgressStyle::with_template(style)?);
        let transfer = Self {
            mport,
            remote,
            id,
            done: 0,
            started: Instant::now(),
            progress,
        };
        transfer.next_address(length)?;
        Ok(transfer)
    }

    fn next_address(&self, length: u64) -> Result<u64> {
        let address = self.remote.address + self.done;
        memory::check_range(address, length)?;
        Ok(address)
    }

    fn read(&self, length: usize) -> Result<Vec<u8>> {
        let mut data = vec![0; length];
        let address = self.next_address(length as u64)?;
        let buffer = Buffer::ReadInto(&mut data);
        if let Err(error) = self.mport.transfer(self.id, address, buffer) {
            // After a time-out or a signal the controller may still be writing to it.
            std::mem::forget(data);
            return Err(error);
        }
        Ok(data)
    }

    /// Verifies that the memory holds `data`, if asked to, and moves past it.
    fn advance(&mut self, data: &[u8]) -> Result<()> {
        if self.remote.verify {
            let found = self.read(data.len())?;
            if found != data {
                let same = data.iter().zip(&found).take_while(|(a, b)| a == b).count();
                let address = self.remote.address + self.done + same as u64;
                bail!(
                    "verification failed at {address:#x}: {:#04x} reads back as {:#04x}",
                    data[same],
                    found[same]
                );
            }
        }
        self.done += data.len() as u64;
        self.progress.set_position(self.done);
        Ok(())
    }

    fn read_to(&mut self, destination: &mut Destination, length: u64) -> Result<()> {
        while self.done < length {
            let data = self.read(CHUNK.min(length - self.done) as usize)?;
            self.advance(&data)?;
            destination.write(&data).context("writing the file")?;
        }
        Ok(())
    }

    fn write_from(&mut self, file: &File, write: impl Fn(u64, &[u8]) -> Result<()>) -> Result<()> {
        let mut data = Vec::with_capacity(CHUNK as usize);
        while file
            .take(CHUNK)
            .read_to_end(&mut data)
            .context("reading the file")?
            > 0
        {
            write(self.next_address(data.len() as u64)?, &data)?;
            self.advance(&data)?;
            data.clear();
        }
        Ok(())
    }

    fn finish(self, is_acknowledged: bool) -> Result<Moved> {
        let elapsed = self.started.elapsed().as_nanos().max(1);
        self.progress.finish_and_clear();
        if self.done == 0 {
            return Err(usage("there is nothing to transfer: the length is 0"));
        }
        let confirmed = is_acknowledged || self.remote.verify;
        if let Some(info) = self.remote.doorbell {
            let rung = self.mport.send_doorbell(self.id, info);
            rung.context(match confirmed {
                true => "the data was transferred",
                false => "the data was sent",
            })?;
        }
        Ok(Moved {
            bytes: self.done,
            elapsed_ns: elapsed as u64,
            bytes_per_second: (u128::from(self.done) * 1_000_000_000 / elapsed) as u64,
            verified: self.remote.verify,
            confirmed,
        })
    }
}

fn cannot_open(path: &Path, error: impl fmt::Display) -> anyhow::Error {
    usage(format!("cannot open {}: {error}", path.display()))
}

impl DmaRead {
    fn run(self, context: &mut Context) -> Result<()> {
        if self.length == 0 {
            return Err(usage("there is nothing to transfer: the length is 0"));
        }
        let access = if self.remote.doorbell.is_some() {
            Access::Write
        } else {
            Access::Read
        };
        let port = context.port()?;
        let mport = Mport::open(port, access)?;
        let mut transfer = Transfer::start(&mport, port, &self.remote, self.length)?;
        let mut destination =
            Destination::open(&self.file).map_err(|error| cannot_open(&self.file, error))?;
        let takes_stdout = destination.is(io::stdout());
        let takes_stderr = destination.is(io::stderr()) && !io::stderr().is_terminal();
        transfer.read_to(&mut destination, self.length)?;
        destination.commit().context("writing the file")?;
        let moved = transfer.finish(true)?;
        match (takes_stdout, takes_stderr) {
            (false, _) => context.output.report(&moved),
            (true, false) => context.output.report_on_stderr(&moved),
            (true, true) => Ok(()),
        }
    }
}

impl DmaWrite {
    fn run(self, context: &mut Context) -> Result<()> {
        let file = if self.file.as_os_str() == "-" {
            standard(io::stdin())
        } else {
            File::open(&self.file)
        };
        let file = file.map_err(|error| cannot_open(&self.file, error))?;
        let port = context.port()?;
        let mport = Mport::open(port, Access::Write)?;
        let (length, is_acknowledged) = (file.metadata()?.len(), self.method == Method::NwriteR);
        self.method.check(self.remote.address, length)?;
        let mut transfer = Transfer::start(&mport, port, &self.remote, length)?;
        let id = transfer.id;
        if is_acknowledged {
            transfer.write_from(&file, |address, data| match self.posted {
                true => mport.transfer(id, address, Buffer::PostFrom(data)),
                false => mport.transfer(id, address, Buffer::WriteFrom(data)),
            })?;
        } else {
            let port = Client::open(port)?;
            transfer.write_from(&file, |address, data| self.send(&port, id, address, data))?;
        }
        context.output.report(&transfer.finish(is_acknowledged)?)
    }

    /// Writes a block that is not acknowledged.
    fn send(&self, port: &srio::Port, id: u16, address: u64, data: &[u8]) -> Result<()> {
        self.method.check(address, data.len() as u64)?;
        let mut aligned = vec![0u64; data.len().div_ceil(8)];
        let bytes = &mut aligned.as_mut_bytes()[..data.len()];
        bytes.copy_from_slice(data);
        let transfer = match self.method {
            Method::Swrite => srio::Transfer::Stream(bytes),
            _ => srio::Transfer::Post(bytes),
        };
        (port
            .transfer(id, address, transfer)
            .map_err(memory::explain))
        .with_context(|| format!("transferring at {address:#x} of id {id}"))
    }
}

impl Dma {
    pub fn run(self, context: &mut Context) -> Result<()> {
        match self {
            Self::Read(command) => command.run(context),
            Self::Write(command) => command.run(context),
        }
    }
}
