// SPDX-License-Identifier: GPL-2.0

//! Inspects, tests and repairs a RapidIO fabric through the `srio` driver.

#![deny(unsafe_code)]

mod cli;
mod commands;
mod device;
mod fabric;
mod failure;
mod files;
mod latency;
mod number;
mod output;
mod progress;
mod rack;
mod remember;
mod saving;
mod stop;
mod wait;
mod watch;

use clap::Parser;
use std::process::ExitCode;

fn main() -> ExitCode {
    match cli::Cli::parse().run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => failure::report(&error),
    }
}
