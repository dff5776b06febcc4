// SPDX-License-Identifier: GPL-2.0

//! Standard output, as text or JSON.

use anyhow::Result;
use clap::builder::styling::AnsiColor;
use serde::Serialize;
use std::{
    fmt::{self, Display},
    io::{self, BufWriter, IsTerminal, StdoutLock, Write},
};

/// Text that is green if all is well and red if not, on a terminal.
pub struct Verdict<T>(pub bool, pub T);

impl<T: Display> Display for Verdict<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(good, text) = self;
        let plain = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
        if plain || !io::stdout().is_terminal() {
            return text.fmt(f);
        }
        let style = if *good {
            AnsiColor::Green
        } else {
            AnsiColor::Red
        }
        .on_default();
        write!(f, "{style}{text}{style:#}")
    }
}

pub struct Output {
    json: bool,
    stdout: BufWriter<StdoutLock<'static>>,
}

fn print(mut to: impl Write, report: &(impl Serialize + Display), json: bool) -> io::Result<()> {
    if json {
        serde_json::to_writer(&mut to, report)?;
        writeln!(to)
    } else {
        writeln!(to, "{report}")
    }
}

impl Output {
    pub fn new(json: bool) -> Self {
        let stdout = BufWriter::new(io::stdout().lock());
        Self { json, stdout }
    }

    /// Prints `report` and a newline: as one JSON object with `--json`, otherwise as text.
    pub fn report(&mut self, report: &(impl Serialize + Display)) -> Result<()> {
        Ok(print(&mut self.stdout, report, self.json)?)
    }

    /// As [`Self::report`], for a command whose standard output carries data.
    pub fn report_on_stderr(&self, report: &(impl Serialize + Display)) -> Result<()> {
        Ok(print(io::stderr(), report, self.json)?)
    }

    /// Prints something that has no JSON form, and a newline.
    pub fn text(&mut self, text: impl Display) -> Result<()> {
        Ok(writeln!(self.stdout, "{text}")?)
    }

    pub fn flush(&mut self) -> Result<()> {
        Ok(self.stdout.flush()?)
    }
}
