// SPDX-License-Identifier: GPL-2.0

//! Appends to a saved log.

use super::{
    clock::Moment,
    format::{FORMAT, Header, LONGEST_LINE, Line, Origin, Raw, Shown, VERSION, is_torn},
};
use crate::{event::Event, lines::Lines};
use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::Serialize;
use serde_json::{Map, Value};
use std::{
    fmt::Display,
    fs::{File, TryLockError},
    io::{BufReader, Write},
    os::unix::fs::FileExt,
    path::{self, Path},
};

pub struct Writer {
    file: File,
    origin: Origin,
    /// The last setting of the wall clock that the file shows.
    clock: Moment,
    unsaved: u64,
    is_synced: bool,
}

/// Leaves `file` ending in a whole line, and fails if it is not a log that may be added to.
fn prepare(mut file: &File) -> Result<()> {
    let mut lines = Lines::new(BufReader::new(file), LONGEST_LINE);
    while let Some(line) = lines.read()? {
        if !line.is_ended && is_torn(&line.text, true) {
            return Ok(file.set_len(0)?);
        } else if !line.text.is_empty() {
            Line::parse_first(&line.text)
                .map_err(|cause| anyhow!("line {}: {cause}", line.number))?;
            break;
        }
    }
    let (mut start, mut tail) = (file.metadata()?.len(), Vec::new());
    while start > 0 {
        let mut block = vec![0; start.min(LONGEST_LINE) as usize];
        start -= block.len() as u64;
        file.read_exact_at(&mut block, start)?;
        let newline = block.iter().rposition(|&byte| byte == b'\n');
        let line_start = newline.map_or(0, |at| at + 1);
        tail = block.split_off(line_start);
        start += line_start as u64;
        if newline.is_some() {
            break;
        }
    }
    while tail.pop_if(|byte| *byte == 0).is_some() {}
    let text = String::from_utf8_lossy(&tail);
    if is_torn(text.trim_start_matches('\u{feff}'), false) {
        file.set_len(start)?;
    } else {
        file.set_len(start + tail.len() as u64)?;
        file.write_all(b"\n")?;
    }
    Ok(())
}

fn shown(report: &(impl Serialize + Display), raw: Option<Raw>, now: Moment) -> Result<Shown> {
    let event: Map<_, _> = serde_json::from_value(serde_json::to_value(report)?)?;
    let time_ns = event.get("time_ns").and_then(Value::as_u64);
    Ok(Shown {
        moment: time_ns.map_or(now, |time_ns| now.at(time_ns)),
        text: anstream::adapter::strip_str(&report.to_string()).to_string(),
        event,
        raw,
    })
}

impl Writer {
    pub fn append(path: &Path, origin: Origin, now: Moment) -> Result<Self> {
        let file = File::options()
            .read(true)
            .append(true)
            .create(true)
            .open(path)?;
        ensure!(file.metadata()?.is_file(), "it is not a regular file");
        // Lines would come under the other's header. Not every kernel has locks.
        if let Err(TryLockError::WouldBlock) = file.try_lock() {
            bail!("another srioctl is saving to it");
        }
        prepare(&file)?;
        let mut writer = Self {
            file,
            origin,
            clock: now,
            unsaved: 0,
            is_synced: false,
        };
        writer.write(vec![writer.header(now)], now)?;
        // The file may be new. Not every file system can sync a folder.
        let path = path::absolute(path)?;
        let _ = File::open(path.parent().context("it has no folder")?)
            .and_then(|folder| folder.sync_all());
        Ok(writer)
    }

    fn header(&self, moment: Moment) -> Line {
        Line::Header(Header {
            format: FORMAT.into(),
            version: VERSION,
            writer: Some(concat!("srioctl ", env!("CARGO_PKG_VERSION")).into()),
            origin: self.origin.clone(),
            moment,
        })
    }

    /// Writes all of `lines` or none.
    fn write(&mut self, mut lines: Vec<Line>, now: Moment) -> Result<()> {
        let length = self.file.metadata()?.len();
        if self.unsaved > 0 {
            lines.insert(
                0,
                Line::Unsaved {
                    count: self.unsaved,
                },
            );
        }
        // logrotate's copytruncate empties the file.
        if length == 0 && !matches!(lines[0], Line::Header(_)) {
            lines.insert(0, self.header(now));
        }
        let mut bytes = Vec::new();
        for line in lines {
            let line = serde_json::to_vec(&line)?;
            ensure!(
                (line.len() as u64) < LONGEST_LINE - 1,
                "a line would be over {LONGEST_LINE} bytes long"
            );
            bytes.extend(line);
            bytes.push(b'\n');
        }
        let written = self.file.write_all(&bytes);
        written.inspect_err(|_| drop(self.file.set_len(length)))?;
        (self.clock, self.unsaved, self.is_synced) = (now, 0, false);
        Ok(())
    }

    fn write_counted(&mut self, line: Line, now: Moment) -> Result<()> {
        self.write(vec![line], now)
            .inspect_err(|_| self.unsaved += 1)
    }

    pub fn record(&mut self, event: &Event, now: Moment) -> Result<()> {
        let raw = Raw {
            kind: event.record.kind,
            flags: event.record.flags,
            words: event.record.words,
        };
        self.write_counted(Line::Record(shown(event, Some(raw), now)?), now)
    }

    /// `finding` must serialise to an object. Its `time_ns`, if it has one, dates it.
    pub fn finding(&mut self, finding: &(impl Serialize + Display), now: Moment) -> Result<()> {
        self.write_counted(Line::Finding(shown(finding, None, now)?), now)
    }

    /// Whether lines are missing, and the file does not say so yet.
    pub fn is_behind(&self) -> bool {
        self.unsaved > 0
    }

    /// Notes a setting of the clock or a loss, and makes all lines outlast a loss of power.
    pub fn sync(&mut self, now: Moment) -> Result<()> {
        if now.step_since(self.clock).is_some() || self.is_behind() {
            self.write(vec![Line::Clock(now)], now)?;
        }
        if !std::mem::replace(&mut self.is_synced, true) {
            self.file.sync_data()?;
        }
        Ok(())
    }
}
