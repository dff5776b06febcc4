// SPDX-License-Identifier: GPL-2.0

//! Port-writes, as people paste them from logs and dumps. What could be read in two ways is refused.

mod block;
mod likeness;
mod row;

use crate::lines::BadLine;
use block::{Block, padded};
use row::{Number, Row};
use srio_uapi::Words;

/// The last report, if no offsets said where it ended.
#[derive(Clone, Copy)]
struct Unbounded {
    words: usize,
    /// Whether a blank line has come since.
    is_set_off: bool,
}

/// Gathers lines into reports.
#[derive(Default)]
pub struct Parser {
    open: Option<Block>,
    previous: Option<Unbounded>,
    reports: Vec<Words>,
}

impl Parser {
    pub fn push(&mut self, number: u64, line: &str) -> Result<(), BadLine> {
        let here = |cause| BadLine::new(number, cause);
        match row::parse(line).map_err(here)? {
            // Offsets hold a dump together where a mail has doubled its newlines.
            Row::Blank if self.open.as_ref().is_some_and(Block::has_offsets) => {}
            Row::Blank | Row::Remark => {
                self.finish()?;
                if let Some(previous) = &mut self.previous {
                    previous.is_set_off = true;
                }
            }
            Row::Repeat => {
                let repeated = self.open.as_mut().and_then(Block::repeat);
                repeated.ok_or_else(|| here("a `*` needs offsets; dump it with -v".into()))?;
            }
            Row::Exact(words) => {
                self.finish()?;
                self.previous = None;
                self.reports.push(padded(&words).map_err(here)?);
            }
            Row::Numbers { offset, numbers } => self.add_row(number, offset, numbers)?,
        }
        Ok(())
    }

    fn add_row(
        &mut self,
        line: u64,
        offset: Option<Number>,
        numbers: Vec<Number>,
    ) -> Result<(), BadLine> {
        if let Some(block) = &mut self.open {
            let extended = block.extend(offset, &numbers);
            if extended.map_err(|cause| BadLine::new(line, cause))? {
                return Ok(());
            }
            if offset.is_some_and(|offset| block.spans(offset)) {
                return Err(BadLine::new(line, "the row before this offset is missing"));
            }
        }
        self.finish()?;
        if self
            .open
            .insert(Block::start(line, offset, numbers))
            .is_complete()
        {
            self.finish()?;
        }
        Ok(())
    }

    /// Ends the report that is being gathered, as the end of the input does.
    pub fn finish(&mut self) -> Result<(), BadLine> {
        let Some(block) = self.open.take() else {
            return Ok(());
        };
        let here = |cause| BadLine::new(block.line, cause);
        let words = block.words().map_err(here)?;
        if let Some(previous) = self.previous.as_mut().filter(|_| !block.has_offsets())
            && previous.words + words.len() <= Words::default().len()
        {
            // A report that was given out early ends in zeros already.
            if words.iter().all(|&word| word == 0) {
                previous.words += words.len();
                return Ok(());
            }
            if !previous.is_set_off && !likeness::starts_report(&words) {
                return Err(here(
                    "this may be a report or the rest of the one above; join the lines of one \
                     report, or put a blank line between two"
                        .into(),
                ));
            }
        }
        self.previous = (!block.has_offsets()).then_some(Unbounded {
            words: words.len(),
            is_set_off: false,
        });
        self.reports.push(padded(&words).map_err(here)?);
        Ok(())
    }

    /// The reports that have become complete since the last call.
    pub fn take(&mut self) -> Vec<Words> {
        std::mem::take(&mut self.reports)
    }
}

/// Reads a text that holds one report.
pub fn parse(text: &str) -> Result<Words, String> {
    let mut parser = Parser::default();
    (1..)
        .zip(text.lines())
        .try_for_each(|(number, line)| parser.push(number, line))
        .and_then(|()| parser.finish())
        .map_err(|bad| bad.cause)?;
    match parser.take()[..] {
        [words] => Ok(words),
        ref reports => Err(format!("this holds {} reports", reports.len())),
    }
}
