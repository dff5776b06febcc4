// SPDX-License-Identifier: GPL-2.0

//! The hub as a program.

use std::fs::{self, File};
use std::io::{self, BufWriter};
use std::os::fd::AsFd;
use std::os::unix::net::UnixListener;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Parser;
use sim_fabric::{Description, Fabric};

/// Runs one fabric for several QEMU guests.
///
/// Prints "ready" once guests can connect, and runs until standard input closes. Exits with 1 if
/// there was a violation.
#[derive(Parser)]
struct Options {
    /// The fabric file
    fabric: PathBuf,
    /// The Unix socket to create
    socket: PathBuf,
    /// Write a decoded packet trace
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
}

fn main() -> Result<ExitCode> {
    let options = Options::parse();
    let description = Description::load(&options.fabric)?;
    let mut fabric = Fabric::new(&description, &mut sim_hub::controller)?;
    if let Some(path) = &options.trace {
        let trace =
            File::create(path).with_context(|| format!("cannot create {}", path.display()))?;
        fabric.trace_to(Box::new(BufWriter::new(trace)));
    }
    let listener = UnixListener::bind(&options.socket)
        .with_context(|| format!("cannot listen on {}", options.socket.display()))?;
    println!("ready");
    let served = sim_hub::serve(&description, &mut fabric, &listener, io::stdin().as_fd());
    fs::remove_file(&options.socket)?;
    served?;
    Ok(u8::from(!fabric.violations().is_empty()).into())
}
