// SPDX-License-Identifier: GPL-2.0

//! Errors and their exit codes.

use std::{
    fmt,
    io::{self, Write},
    process::ExitCode,
};

/// An error that is not the fabric's. Every other error exits with 1.
#[derive(Debug)]
pub enum Failure {
    /// The command line asks for something impossible.
    Usage(String),
    /// The driver, a permission or an earlier step is missing.
    Unavailable(String),
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Usage(message) | Self::Unavailable(message)) = self;
        f.write_str(message)
    }
}

impl std::error::Error for Failure {}

pub fn usage(message: impl Into<String>) -> anyhow::Error {
    Failure::Usage(message.into()).into()
}

pub fn unavailable(message: impl Into<String>) -> anyhow::Error {
    Failure::Unavailable(message.into()).into()
}

/// Separates a failure of the fabric, which a monitor outlives, from the loss of the driver.
pub fn tolerate<T>(result: anyhow::Result<T>) -> anyhow::Result<Result<T, String>> {
    match result {
        Err(error) if error.is::<Failure>() => Err(error),
        result => Ok(result.map_err(|error| format!("{error:#}"))),
    }
}

/// Tells of something that does not end the command.
pub fn warn(message: impl fmt::Display) {
    let _ = writeln!(io::stderr(), "srioctl: {message:#}");
}

pub fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().map(io::Error::kind) == Some(io::ErrorKind::BrokenPipe)
}

/// How a command ends that has both run and been judged. A closed pipe must not hide the verdict.
pub fn conclude(run: anyhow::Result<()>, verdict: anyhow::Result<()>) -> anyhow::Result<()> {
    match run {
        Err(error) if !is_closed_pipe(&error) => {
            verdict.unwrap_or_else(warn);
            Err(error)
        }
        run => verdict.and(run),
    }
}

/// Prints `error` and returns its exit code. A closed pipe is the reader's choice, not an error.
pub fn report(error: &anyhow::Error) -> ExitCode {
    if is_closed_pipe(error) {
        return ExitCode::SUCCESS;
    }
    warn(error);
    ExitCode::from(match error.downcast_ref() {
        None => 1,
        Some(Failure::Usage(_)) => 2,
        Some(Failure::Unavailable(_)) => 3,
    })
}
