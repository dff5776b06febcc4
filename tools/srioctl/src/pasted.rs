// SPDX-License-Identifier: GPL-2.0

//! A port-write's words, as people paste them from logs.

use srio_uapi::Words;

/// A standard report has this many words.
const LEAST: usize = 4;

/// Reads 4 to 16 hexadecimal words, with or without `0x`, between spaces, commas or brackets.
///
/// Whatever precedes the last colon, or the "raw" of `srioctl events`, is a log's prefix.
pub fn parse(line: &str) -> Result<Words, String> {
    let line = line.rsplit(':').next().unwrap_or(line);
    let line = line.rsplit(" raw ").next().unwrap_or(line);
    let separator = |c: char| c.is_whitespace() || ",;[]{}\u{feff}".contains(c);
    let mut words = Words::default();
    let mut count = 0;
    for text in line.split(separator).filter(|text| !text.is_empty()) {
        let digits = text.strip_prefix("0x").or(text.strip_prefix("0X"));
        let word = u32::from_str_radix(digits.unwrap_or(text), 16)
            .map_err(|_| format!("{text:?} is not a 32-bit hexadecimal word"))?;
        *words
            .get_mut(count)
            .ok_or("a port-write has at most 16 words")? = word;
        count += 1;
    }
    if count < LEAST {
        return Err(format!(
            "a report has at least {LEAST} words, and this has {count}"
        ));
    }
    Ok(words)
}
