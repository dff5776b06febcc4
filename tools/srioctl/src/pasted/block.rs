// SPDX-License-Identifier: GPL-2.0

//! The rows of one report.

use super::{
    likeness::{self, Order},
    row::{self, Number, unit, width},
};
use crate::event::TAG_DEVICE;
use srio_uapi::Words;

/// A standard report has this many words.
const LEAST_WORDS: usize = 4;
const MOST_BYTES: u64 = size_of::<Words>() as u64;
const TOO_LONG: &str = "a port-write has at most 16 words, or 64 bytes";

/// `words` and zeros.
pub fn padded(words: &[u32]) -> Result<Words, String> {
    let mut all = Words::default();
    let count = words.len();
    if count < LEAST_WORDS {
        return Err(format!(
            "a report has at least {LEAST_WORDS} words, and this has {count}"
        ));
    }
    all.get_mut(..count).ok_or(TOO_LONG)?.copy_from_slice(words);
    Ok(all)
}

struct Offsets {
    first: Number,
    have_colons: bool,
    /// Those that fit the rows so far.
    radixes: Vec<u32>,
    /// Whether the first might be the report's tag instead.
    in_doubt: bool,
    after_repeat: bool,
}

pub struct Block {
    /// The number of the first line.
    pub line: u64,
    offsets: Option<Offsets>,
    rows: Vec<Vec<Number>>,
}

/// If the first of a row's numbers can be an offset, whether it can also be a tag.
fn unmarked_offset(numbers: &[Number]) -> Option<bool> {
    let (first, rest) = numbers.split_first()?;
    let differs = width(rest).is_some_and(|digits| digits > 1 && digits != first.digits);
    let is_narrow = unit(rest) < 4;
    if is_narrow && !differs {
        return None;
    }
    let is_od = first.value == 0 && matches!(first.digits, 6 | 7);
    let is_wider = first.digits > 2 * unit(rest) && rest.len() * unit(rest) >= 8;
    if differs && (is_od || is_narrow && is_wider) {
        return Some(false);
    }
    let is_address = first.value > TAG_DEVICE.into() && first.value.is_multiple_of(4);
    let is_round = width(rest) == Some(8) && (first.value.is_multiple_of(16) || is_address);
    let fills_row = matches!(rest.len(), 1 | 2 | 4 | 8 | 16);
    let is_zero = first.value == 0 && rest.len() >= LEAST_WORDS;
    (is_zero || fills_row && (differs || is_round)).then_some(true)
}

impl Block {
    pub fn start(line: u64, offset: Option<Number>, mut numbers: Vec<Number>) -> Self {
        let offsets = offset
            .map(|marked| (marked, false))
            .or_else(|| unmarked_offset(&numbers).map(|in_doubt| (numbers.remove(0), in_doubt)))
            .map(|(first, in_doubt)| Offsets {
                first,
                have_colons: offset.is_some(),
                // Only `od` has others, and it prints 7 digits and no colon.
                radixes: if offset.is_none() && first.digits == 7 {
                    vec![16, 8, 10]
                } else {
                    vec![16]
                },
                in_doubt,
                after_repeat: false,
            });
        Self {
            line,
            offsets,
            rows: vec![numbers],
        }
    }

    pub fn has_offsets(&self) -> bool {
        self.offsets.is_some()
    }

    /// Whether this is a report on a line of its own, so that no more need be waited for.
    pub fn is_complete(&self) -> bool {
        !self.has_offsets() && unit(&self.rows[0]) == 4 && self.rows[0].len() >= LEAST_WORDS
    }

    fn numbers(&self) -> Vec<Number> {
        self.rows.concat()
    }

    pub fn repeat(&mut self) -> Option<()> {
        self.offsets.as_mut()?.after_repeat = true;
        Some(())
    }

    /// Takes the row if it goes on where the last one ended.
    pub fn extend(&mut self, offset: Option<Number>, numbers: &[Number]) -> Result<bool, String> {
        let (first, last) = (&self.rows[0], &self.rows[self.rows.len() - 1]);
        let (unit, row_length) = (unit(first), first.len());
        let Some(offsets) = &mut self.offsets else {
            let fits = last.len() == row_length && numbers.len() <= row_length;
            // Three words are a report that has lost one, since no tool prints three a row.
            let is_alike = row_length < 3 || (unit < 4 && width(numbers) == width(first));
            if offset.is_some() || !fits || !is_alike {
                return Ok(false);
            }
            self.rows.push(numbers.into());
            let is_short = self.numbers().len() as u64 <= MOST_BYTES;
            return is_short.then_some(true).ok_or(TOO_LONG.into());
        };
        if offsets.have_colons != offset.is_some() {
            return Ok(false);
        }

        let (offset, numbers) =
            offset.map_or_else(|| (numbers[0], &numbers[1..]), |at| (at, numbers));
        let bytes = |row: &Vec<Number>| (row.len() * unit) as u64;
        let (length, step) = (self.rows.iter().map(bytes).sum::<u64>(), bytes(last));
        let repeats_in = |radix| {
            let distance = offset
                .in_radix(radix)?
                .checked_sub(offsets.first.in_radix(radix)?)?;
            let skipped = distance.checked_sub(length)?;
            let fits = skipped.is_multiple_of(step) && (skipped > 0) == offsets.after_repeat;
            fits.then_some((radix, skipped / step))
        };
        let readings: Vec<_> = offsets
            .radixes
            .iter()
            .copied()
            .filter_map(repeats_in)
            .collect();
        let Some(&(_, repeats)) = readings.first() else {
            return Ok(false);
        };
        if readings.iter().any(|&(_, other)| other != repeats) {
            return Err("the offsets may be octal or hexadecimal; dump it with -v".into());
        }
        if repeats > MOST_BYTES
            || length + repeats * step + (numbers.len() * unit) as u64 > MOST_BYTES
        {
            return Err(TOO_LONG.into());
        }
        offsets.radixes = readings.iter().map(|&(radix, _)| radix).collect();
        (offsets.in_doubt, offsets.after_repeat) = (false, false);
        self.rows.extend(vec![last.clone(); repeats as usize]);
        // The last line of `od` and `hexdump` has only an offset.
        if !numbers.is_empty() {
            self.rows.push(numbers.into());
        }
        Ok(true)
    }

    /// Whether `offset` says that its row belongs further on in this report.
    pub fn spans(&self, offset: Number) -> bool {
        let first = self.offsets.as_ref().map(|offsets| offsets.first.value);
        let distance = first.and_then(|first| offset.value.checked_sub(first));
        distance.is_some_and(|distance| (1..MOST_BYTES).contains(&distance))
    }

    fn check_offsets(&self) -> Result<(), String> {
        let Some(offsets) = &self.offsets else {
            return Ok(());
        };
        let Number { value, digits, .. } = offsets.first;
        if offsets.in_doubt {
            Err(format!(
                "{value:0digits$x} may be an offset or the first word; put a colon after an \
                 offset, or `raw` before the words"
            ))
        } else if (1..MOST_BYTES).contains(&value) {
            Err(format!(
                "offset {value:0digits$x} is within a report, and the row before it is missing"
            ))
        } else if offsets.after_repeat {
            Err("no offset after the `*` says how many rows it stands for".into())
        } else {
            Ok(())
        }
    }

    /// How many bytes each number stands for.
    fn unit(&self, numbers: &[Number]) -> Result<usize, String> {
        const HINT: &str = "if they are words, put `raw` before them";
        let (unit, row) = (unit(numbers), &self.rows[0]);
        let is_short_row = !self.has_offsets() && (LEAST_WORDS..8).contains(&row.len());
        if let Some(wide) = numbers.iter().find(|number| number.digits > 8) {
            let Number { value, digits, .. } = wide;
            Err(format!(
                "\"{value:0digits$x}\" is not a 32-bit hexadecimal word"
            ))
        } else if unit == 2 && is_short_row {
            let are_words = self.rows.len() == 1 && row[0].value != 0;
            let doubt = format!("these may be 16-bit groups or short words; {HINT}");
            are_words.then_some(4).ok_or(doubt)
        } else if self.has_offsets() && self.rows.iter().any(|row| row::unit(row) != unit) {
            Err("the rows of this dump have numbers of different widths".into())
        } else if unit < 4 {
            let length = numbers.len() * unit;
            let is_whole = row.len() == 1 || (row.len() * unit).is_multiple_of(4);
            let is_report = is_whole && length.is_multiple_of(4) && length >= 4 * LEAST_WORDS;
            is_report.then_some(unit).ok_or(format!(
                "these {length} bytes are not at least 4 whole words, in rows of whole words; {HINT}"
            ))
        } else {
            Ok(unit)
        }
    }

    pub fn words(&self) -> Result<Vec<u32>, String> {
        let numbers = self.numbers();
        if numbers.len() >= 7 && matches!(width(&numbers), Some(3 | 5..=7)) {
            return Err("these numbers look octal or decimal; dump it in hexadecimal".into());
        }
        self.check_offsets()?;
        let unit = self.unit(&numbers)?;
        let join = |parts: &[Number]| {
            let shift_in = |word: u64, part: &Number| word << (8 * unit) | part.value;
            parts.iter().fold(0, shift_in) as u32
        };
        let words: Vec<_> = numbers.chunks(4 / unit).map(join).collect();
        padded(&words)?;

        let are_small = numbers.len() >= 8 && numbers.iter().all(|number| number.digits <= 4);
        if unit == 4 && are_small && !likeness::starts_report(&words) {
            return Err(
                "these may be bytes or 16-bit groups without their leading zeros; if they \
                        are words, put `raw` before them"
                    .into(),
            );
        }
        // Linux and gdb write 0x before an offset, and print the words' values.
        let first = self.offsets.as_ref().map(|offsets| offsets.first);
        let is_stated = unit == 4 && first.is_none_or(|offset| offset.has_0x);
        let order = if is_stated {
            Order::Stated
        } else {
            Order::Dumped(unit)
        };
        likeness::check_order(&words, order)?;

        let is_delimited = is_stated && (self.has_offsets() || self.rows.len() == 1);
        let mut rest = words.chunks(LEAST_WORDS).skip(1);
        if !is_delimited && rest.any(likeness::starts_report) {
            return Err(
                "this may be one long report or several; give each its own dump, or put a \
                        blank line between them"
                    .into(),
            );
        }
        Ok(words)
    }
}
