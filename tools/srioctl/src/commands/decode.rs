// SPDX-License-Identifier: GPL-2.0

//! `decode`.

use super::Context;
use crate::failure::usage;
use anyhow::Result;
use srioctl::{pasted, port_write::PortWrite};
use std::io::{self, BufRead, Read};

/// Far more than a log's prefix and 16 words.
const LONGEST_LINE: u64 = 4096;

#[derive(clap::Args)]
pub struct Decode {
    /// 4 to 16 words, in hexadecimal even without 0x [default: a report a line, from stdin]
    #[arg(value_name = "WORD")]
    words: Vec<String>,
}

impl Decode {
    pub fn run(self, context: &mut Context) -> Result<()> {
        let output = &mut context.output;
        if !self.words.is_empty() {
            let words = pasted::parse(&self.words.join(" ")).map_err(usage)?;
            return output.report(&PortWrite::decode(words, None));
        }
        let mut input = io::stdin().lock();
        for number in 1u64.. {
            let mut line = Vec::new();
            match (&mut input)
                .take(LONGEST_LINE + 1)
                .read_until(b'\n', &mut line)? as u64
            {
                0 => break,
                1..=LONGEST_LINE => {}
                _ => {
                    return Err(usage(format!(
                        "line {number} is over {LONGEST_LINE} bytes long"
                    )));
                }
            }
            let line = String::from_utf8_lossy(&line);
            if !line.trim_start_matches('\u{feff}').trim().is_empty() {
                let words =
                    pasted::parse(&line).map_err(|why| usage(format!("line {number}: {why}")))?;
                output.report(&PortWrite::decode(words, None))?;
                output.flush()?;
            }
        }
        Ok(())
    }
}
