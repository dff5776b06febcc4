// SPDX-License-Identifier: GPL-2.0

//! `decode`.

use super::Context;
use crate::{failure::usage, output::Output};
use anyhow::Result;
use srioctl::{
    lines::{BadLine, Lines},
    pasted::Parser,
    port_write::PortWrite,
};
use std::io::{self, BufRead};

/// Far more than a log's prefix and 16 words.
const LONGEST_LINE: u64 = 4096;

#[derive(clap::Args)]
pub struct Decode {
    /// 4 to 16 words, in hexadecimal even without 0x [default: logs and dumps, from stdin]
    #[arg(value_name = "WORD")]
    words: Vec<String>,
}

fn decode(input: impl BufRead, output: &mut Output) -> Result<()> {
    let refuse = |bad: BadLine| usage(bad.to_string());
    let mut lines = Lines::new(input, LONGEST_LINE);
    let mut parser = Parser::default();
    let (mut saw_text, mut saw_report) = (false, false);
    loop {
        let line = lines.read().map_err(refuse)?;
        let parsed = match &line {
            Some(line) => parser.push(line.number, &line.text),
            None => parser.finish(),
        };
        for words in parser.take() {
            output.report(&PortWrite::decode(words, None))?;
            output.flush()?;
            saw_report = true;
        }
        parsed.map_err(refuse)?;
        match line {
            Some(line) => saw_text |= !line.text.is_empty(),
            None if saw_text && !saw_report => return Err(usage("no line holds a report's words")),
            None => return Ok(()),
        }
    }
}

impl Decode {
    pub fn run(self, context: &mut Context) -> Result<()> {
        if self.words.is_empty() {
            decode(io::stdin().lock(), &mut context.output)
        } else {
            decode(self.words.join(" ").as_bytes(), &mut context.output)
        }
    }
}
