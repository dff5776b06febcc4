// SPDX-License-Identifier: GPL-2.0

//! Standard output, as text or JSON.

use crate::saving::{OnError, Saving};
use anyhow::{Context, Result};
use clap::builder::styling::AnsiColor;
use serde::Serialize;
use srioctl::{
    event::Event,
    saved::{Moment, Writer},
};
use std::{
    fmt::{self, Display},
    fs::File,
    io::{self, BufWriter, IsTerminal, StdoutLock, Write},
    os::fd::AsFd,
    path::Path,
};

const WRITING: &str = "writing to standard output";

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

/// One of the standard streams as a file, with its position and its mode of appending.
pub fn standard(stream: impl AsFd) -> io::Result<File> {
    stream.as_fd().try_clone_to_owned().map(File::from)
}

pub struct Output {
    json: bool,
    stdout: BufWriter<StdoutLock<'static>>,
    saving: Option<Saving>,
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
        Self {
            json,
            stdout,
            saving: None,
        }
    }

    pub fn is_json(&self) -> bool {
        self.json
    }

    /// Has [`Self::event`] and [`Self::finding`] also append to the log at `path`, if there is one.
    pub fn save_to(&mut self, path: Option<&Path>, port: u8, on_error: OnError) -> Result<()> {
        self.saving = path
            .map(|path| Saving::start(path, port, on_error))
            .transpose()?;
        Ok(())
    }

    fn save(&mut self, write: impl FnOnce(&mut Writer, Moment) -> Result<()>) -> Result<()> {
        self.saving
            .as_mut()
            .map_or(Ok(()), |saving| saving.write(write))
    }

    /// A closed pipe ends a command as a success, which would hide that its log was cut short.
    fn printed(&self, result: io::Result<()>) -> Result<()> {
        match result {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe && self.saving.is_some() => {
                Ok(())
            }
            result => result.context(WRITING),
        }
    }

    /// Saves and prints a record of the driver's log.
    pub fn event(&mut self, event: &Event) -> Result<()> {
        self.save(|log, now| log.record(event, now))?;
        self.report(event)
    }

    /// Saves and prints what `watch` has found.
    pub fn finding(&mut self, finding: &(impl Serialize + Display)) -> Result<()> {
        self.save(|log, now| log.finding(finding, now))?;
        self.report(finding)
    }

    /// Prints `report` and a newline: as one JSON object with `--json`, otherwise as text.
    pub fn report(&mut self, report: &(impl Serialize + Display)) -> Result<()> {
        let printed = print(&mut self.stdout, report, self.json);
        self.printed(printed)
    }

    /// As [`Self::report`], for a command whose standard output carries data.
    pub fn report_on_stderr(&self, report: &(impl Serialize + Display)) -> Result<()> {
        Ok(print(io::stderr(), report, self.json)?)
    }

    /// Prints the line above a table, which JSON has no need of.
    pub fn heading(&mut self, text: impl Display) -> Result<()> {
        if self.json { Ok(()) } else { self.text(text) }
    }

    /// Prints something that has no JSON form, and a newline.
    pub fn text(&mut self, text: impl Display) -> Result<()> {
        writeln!(self.stdout, "{text}").context(WRITING)
    }

    pub fn flush(&mut self) -> Result<()> {
        let flushed = self.stdout.flush();
        self.save(Writer::sync)?;
        self.printed(flushed)
    }
}
