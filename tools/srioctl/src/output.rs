// SPDX-License-Identifier: GPL-2.0

//! Standard output, as text or JSON.

use anyhow::Result;
use serde::Serialize;
use std::{
    fmt::Display,
    io::{self, BufWriter, StdoutLock, Write},
};

pub struct Output {
    json: bool,
    stdout: BufWriter<StdoutLock<'static>>,
}

impl Output {
    pub fn new(json: bool) -> Self {
        let stdout = BufWriter::new(io::stdout().lock());
        Self { json, stdout }
    }

    /// Prints `report` and a newline: as one JSON object with `--json`, otherwise as text.
    pub fn report(&mut self, report: &(impl Serialize + Display)) -> Result<()> {
        if self.json {
            serde_json::to_writer(&mut self.stdout, report).map_err(io::Error::from)?;
            self.text("")
        } else {
            self.text(report)
        }
    }

    /// Prints something that has no JSON form, and a newline.
    pub fn text(&mut self, text: impl Display) -> Result<()> {
        Ok(writeln!(self.stdout, "{text}")?)
    }

    pub fn flush(&mut self) -> Result<()> {
        Ok(self.stdout.flush()?)
    }
}
