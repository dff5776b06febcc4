// SPDX-License-Identifier: GPL-2.0

//! Numbered lines of bounded length, from input that may be anything.

use std::{
    fmt,
    io::{BufRead, Read},
};

/// What is wrong with the input, and where.
#[derive(Debug, PartialEq)]
pub struct BadLine {
    pub number: u64,
    pub cause: String,
}

impl BadLine {
    pub fn new(number: u64, cause: impl ToString) -> Self {
        let cause = cause.to_string();
        Self { number, cause }
    }
}

impl fmt::Display for BadLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}: {}", self.number, self.cause)
    }
}

impl std::error::Error for BadLine {}

pub struct Line {
    pub number: u64,
    /// Without a byte-order mark, and without white space at either end.
    pub text: String,
    /// Only the last line can lack its newline.
    pub is_ended: bool,
}

pub struct Lines<R> {
    input: R,
    longest: u64,
    number: u64,
}

impl<R: BufRead> Lines<R> {
    pub fn new(input: R, longest: u64) -> Self {
        Self {
            input,
            longest,
            number: 0,
        }
    }

    pub fn read(&mut self) -> Result<Option<Line>, BadLine> {
        self.number += 1;
        let (number, longest) = (self.number, self.longest);
        let mut bytes = Vec::new();
        let read = (&mut self.input)
            .take(longest + 1)
            .read_until(b'\n', &mut bytes);
        match read.map_err(|error| BadLine::new(number, error))? as u64 {
            0 => Ok(None),
            length if length > longest => Err(BadLine::new(
                number,
                format!("it is over {longest} bytes long"),
            )),
            _ => Ok(Some(Line {
                number,
                text: String::from_utf8_lossy(&bytes)
                    .trim_start_matches('\u{feff}')
                    .trim()
                    .into(),
                is_ended: bytes.ends_with(b"\n"),
            })),
        }
    }
}
