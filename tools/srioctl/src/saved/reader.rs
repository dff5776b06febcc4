// SPDX-License-Identifier: GPL-2.0

//! Reads a saved log. It takes two passes, since a later line can correct an earlier one's time.

use super::{
    clock::{Steps, shifted},
    format::{LONGEST_LINE, Line, Shown, Source, is_torn},
};
use crate::lines::{BadLine, Lines};
use jiff::Timestamp;
use serde::{Serialize, Serializer};
use serde_json::{Map, Value, json};
use std::{
    fmt,
    fs::File,
    io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Take, Write},
};

/// A record or a finding.
pub struct Entry {
    pub source: Source,
    pub wall_time: Timestamp,
    pub boot_id: Option<String>,
    /// The object that `--json` gave on the board.
    pub event: Map<String, Value>,
    text: String,
}

impl Serialize for Entry {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut object = self.event.clone();
        object.insert("wall_time".into(), json!(self.wall_time));
        object.entry("boot_id").or_insert(json!(self.boot_id));
        object.entry("source").or_insert(json!(self.source));
        object.serialize(serializer)
    }
}

impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = anstream::adapter::strip_str(&self.text);
        write!(f, "{:.6} {text}", self.wall_time)
    }
}

pub enum Item {
    Entry(Entry),
    /// Something is missing at this line, and the rest is sound.
    Loss(BadLine),
}

/// One pass, whose times are as they were written.
struct Pass<R> {
    lines: Lines<R>,
    boot_id: Option<String>,
    /// Stands for the boot, also where its id is not known. Empty before the first header.
    boot: String,
    steps: Steps,
    has_skipped: bool,
}

impl<R: BufRead> Pass<R> {
    fn new(input: R) -> Self {
        Self {
            lines: Lines::new(input, LONGEST_LINE),
            boot_id: None,
            boot: String::new(),
            steps: Steps::default(),
            has_skipped: false,
        }
    }

    fn entry(&mut self, source: Source, shown: Shown) -> Item {
        self.steps.note(&self.boot, shown.moment);
        Item::Entry(Entry {
            source,
            wall_time: shown.moment.wall_time,
            boot_id: self.boot_id.clone(),
            event: shown.event,
            text: shown.text,
        })
    }

    fn read(&mut self) -> Result<Option<Item>, BadLine> {
        while let Some(line) = self.lines.read()? {
            let (number, is_first) = (line.number, self.boot.is_empty());
            let loss = |cause: &str| Ok(Some(Item::Loss(BadLine::new(number, cause))));
            if line.text.is_empty() {
                continue;
            } else if !line.is_ended && is_torn(&line.text, is_first) {
                return loss("the last line is incomplete, and was left out");
            }
            let parse = if is_first {
                Line::parse_first
            } else {
                Line::parse
            };
            let parsed = parse(&line.text);
            match parsed.map_err(|cause| BadLine::new(number, cause))? {
                Line::Header(header) => {
                    self.boot_id = header.origin.boot_id;
                    let id = self.boot_id.as_ref();
                    self.boot = id.map_or(format!("line {number}"), |id| format!("boot {id}"));
                    self.steps.note(&self.boot, header.moment);
                }
                Line::Record(shown) => return Ok(Some(self.entry(Source::Driver, shown))),
                Line::Finding(shown) => return Ok(Some(self.entry(Source::Watch, shown))),
                Line::Clock(moment) => self.steps.note(&self.boot, moment),
                Line::Unsaved { count } => {
                    return loss(&format!("{count} events could not be saved here"));
                }
                Line::Unknown if self.has_skipped => {}
                Line::Unknown => {
                    self.has_skipped = true;
                    return loss("lines of a type that this srioctl does not know are skipped");
                }
            }
        }
        if self.boot.is_empty() {
            return Err(BadLine::new(1, "the log is empty"));
        }
        Ok(None)
    }
}

/// Keeps what is read from a pipe, for the second pass.
struct Copying<'a> {
    input: &'a File,
    copy: Option<&'a File>,
    /// The first pass leaves bad lines to the second, which would not meet a failed read again.
    error: Option<io::Error>,
}

impl Read for Copying<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let copied = self.input.read(buffer).and_then(|length| {
            let copy = self.copy.as_mut();
            copy.map_or(Ok(()), |copy| copy.write_all(&buffer[..length]))?;
            Ok(length)
        });
        copied.map_err(|error| self.error.insert(error).kind().into())
    }
}

pub struct Reader {
    pass: Pass<BufReader<Take<File>>>,
    all_steps: Steps,
    entries: u64,
}

impl Reader {
    pub fn new(mut input: File) -> io::Result<Self> {
        let is_file = input.metadata()?.is_file();
        let start = if is_file { input.stream_position()? } else { 0 };
        let copy = (!is_file).then(tempfile::tempfile).transpose()?;
        let mut copying = Copying {
            input: &input,
            copy: copy.as_ref(),
            error: None,
        };
        let mut first = Pass::new(BufReader::new(&mut copying));
        let mut entries = 0;
        while let Ok(Some(item)) = first.read() {
            entries += u64::from(matches!(item, Item::Entry(_)));
        }
        let all_steps = first.steps;
        copying.error.map_or(Ok(()), Err)?;

        // The file may be growing.
        let mut file = copy.unwrap_or(input);
        let length = file.stream_position()? - start;
        file.seek(SeekFrom::Start(start))?;
        Ok(Self {
            pass: Pass::new(BufReader::new(file.take(length))),
            all_steps,
            entries,
        })
    }

    /// How many entries there are before the end, or before the first bad line.
    pub fn entries(&self) -> u64 {
        self.entries
    }

    pub fn read(&mut self) -> Result<Option<Item>, BadLine> {
        let mut item = self.pass.read()?;
        if let Some(Item::Entry(entry)) = &mut item {
            let Pass { boot, steps, .. } = &self.pass;
            let later = self.all_steps.sum(boot).saturating_sub(steps.sum(boot));
            entry.wall_time = shifted(entry.wall_time, later);
        }
        Ok(item)
    }
}
