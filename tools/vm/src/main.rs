// SPDX-License-Identifier: GPL-2.0

//! `scripts/vm`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use clap::{Parser, ValueEnum};
use srio_vm::{Clock, Driver, Guest, Kernel, Patches, Rack, Report};

/// Builds what is stale, boots a guest on a simulated RapidIO fabric, runs a shell script in it
/// and prints the script's output.
///
/// Exits with the script's status; with 124 on a time-out; with 125 on an oops, an unexpected
/// warning or a violation in the model, or if the guest cannot start.
#[derive(Parser)]
#[command(
    name = "scripts/vm",
    bin_name = "scripts/vm",
    args_override_self = true
)]
struct Options {
    /// A fabric in sim/fabrics, or a file
    #[arg(long, value_name = "NAME|FILE.toml", default_value = Rack::DEFAULT_FABRIC)]
    fabric: String,
    #[arg(long, value_enum, ignore_case = true, default_value = "test")]
    kernel: Kernel,
    #[arg(long, value_enum, ignore_case = true, default_value = "srio")]
    driver: Driver,
    /// Apply patches/rapidio to the RapidIO core and its clients
    #[arg(long)]
    patched: bool,
    /// Leave one patch out of that series
    #[arg(long, value_name = "NUMBER", requires = "patched")]
    without: Option<u16>,
    /// Use one CPU, and 1 ns of virtual time for each instruction
    #[arg(long)]
    icount: bool,
    /// With --icount, keep two CPUs, and take 4 ns for each instruction
    #[arg(long, requires = "icount")]
    smp: bool,
    /// After a reboot or a crash, boot again and start the script again; the fabric keeps running
    #[arg(long)]
    may_reboot: bool,
    /// Put a file in /data, with its mode
    #[arg(long, value_name = "FILE")]
    add: Vec<PathBuf>,
    /// Give up this long after the boot began
    #[arg(long, value_name = "SECONDS", default_value_t = Rack::DEFAULT_TIMEOUT_SECONDS)]
    timeout: u64,
    /// Write every packet, decoded, to a file
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    /// Copy the kernel's log to standard error
    #[arg(long)]
    console: bool,
    /// Add to the kernel's command line
    #[arg(long, value_name = "ARGUMENTS")]
    append: Vec<String>,
    /// Give srio a module parameter, whenever it is loaded
    #[arg(long, value_name = "NAME=VALUE")]
    param: Vec<String>,
    /// The host of the fabric that the guest plays
    #[arg(long, default_value = "host")]
    node: String,
    #[arg(long, value_name = "ID", default_value_t = 0)]
    host_id: u16,
    /// Give the guest no host id
    #[arg(long, conflicts_with = "host_id")]
    agent: bool,
    /// Boot another guest as an agent; `barrier` in a script waits for the other scripts
    #[arg(long, value_name = "NODE[:DRIVER]=SCRIPT")]
    peer: Vec<String>,
    /// Run a shell on the terminal instead of a script
    #[arg(long, conflicts_with = "script")]
    shell: bool,
    /// A BusyBox shell script; - is standard input
    #[arg(required_unless_present = "shell")]
    script: Option<PathBuf>,
}

fn read_script(path: &Path) -> Result<Vec<u8>> {
    let source = if path == "-" {
        Path::new("/dev/stdin")
    } else {
        path
    };
    fs::read(source).with_context(|| format!("cannot read the script {}", path.display()))
}

fn peer(option: &str, first: &Guest) -> Result<Guest> {
    let (node, script) = option
        .split_once('=')
        .context("--peer takes NODE[:DRIVER]=SCRIPT")?;
    let (node, driver) = node.split_once(':').unwrap_or((node, "srio"));
    let driver = Driver::from_str(driver, true)
        .map_err(|_| anyhow!("{driver} is no driver; choose srio, mainline or none"))?;
    let agent = Guest::agent(node, driver);
    Ok(Guest {
        kernel: agent.kernel.max(first.kernel),
        patches: match agent.kernel {
            Kernel::Test => first.patches,
            _ => Patches::None,
        },
        files: first.files.clone(),
        script: Some(read_script(script.as_ref())?),
        ..agent
    })
}

fn rack(options: Options) -> Result<Rack> {
    let first = Guest {
        node: options.node,
        kernel: options.kernel,
        driver: options.driver,
        patches: match options.patched {
            true => options.without.map_or(Patches::All, Patches::Without),
            false => Patches::None,
        },
        host_id: (!options.agent).then_some(options.host_id),
        clock: match (options.icount, options.smp) {
            (false, _) => Clock::Host,
            (true, false) => Clock::OneCpu,
            (true, true) => Clock::TwoCpus,
        },
        may_reboot: options.may_reboot,
        only_named_programs: false,
        files: options.add,
        kernel_arguments: options.append,
        parameters: options.param,
        script: options.script.as_deref().map(read_script).transpose()?,
    };
    let mut guests = vec![first];
    for option in &options.peer {
        guests.push(peer(option, &guests[0])?);
    }
    Ok(Rack {
        fabric: options.fabric.as_str().into(),
        guests,
        timeout: Duration::from_secs(options.timeout),
        trace: options.trace,
        show_output: true,
        show_kernel_log: options.console,
    })
}

fn explain(report: &Report) {
    let mut faulty = false;
    for guest in &report.guests {
        for fault in &guest.faults {
            eprintln!("vm: {}: {fault}", guest.node);
            faulty = true;
        }
    }
    match &report.logs {
        Some(logs) if faulty => eprintln!("vm: the logs are in {}", logs.display()),
        // A script's own failure is for the script to explain.
        Some(logs) => drop(fs::remove_dir_all(logs)),
        None => {}
    }
}

fn main() -> ExitCode {
    match rack(Options::parse()).and_then(|rack| rack.run()) {
        Ok(report) => {
            explain(&report);
            report.status().into()
        }
        Err(error) => {
            eprintln!("vm: {error:#}");
            Report::FAULT_STATUS.into()
        }
    }
}
