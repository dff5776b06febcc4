// SPDX-License-Identifier: GPL-2.0

//! How much some words look like a CPS-1848's report. This only ever leads to a refusal: no
//! words are changed to fit.

use crate::{codes, event::TAG_DEVICE, port_write::PORTS};

/// All the signs of a report.
const CERTAIN: usize = 3;

fn signs(words: &[u32]) -> usize {
    let &[tag, detect, vendor, ..] = words else {
        return 0;
    };
    let [reserved, source, code, port] = vendor.to_be_bytes();
    let is_standard = source == 0 && code == 0 && detect != 0;
    let is_known = (is_standard || codes::event(code).is_some()) && port < PORTS;
    let signs = [tag <= TAG_DEVICE, reserved == 0, reserved == 0 && is_known];
    signs.into_iter().filter(|&sign| sign).count()
}

/// Whether `words` are more likely the start of a report than the rest of one.
pub fn starts_report(words: &[u32]) -> bool {
    words.len() >= 4 && signs(words) + usize::from(words[2] != 0) >= CERTAIN
}

/// What the tool that printed a report may have done to its bytes.
#[derive(Clone, Copy)]
pub enum Order {
    /// Words, which are taken as they stand unless only their reverse makes sense.
    Stated,
    /// Memory in units of this many bytes, which must make more sense as it stands than otherwise.
    Dumped(usize),
}

pub fn check_order(words: &[u32], order: Order) -> Result<(), String> {
    // A little-endian machine can have stored the words, or printed the groups, or both.
    let swaps: &[fn(u32) -> u32] = match order {
        Order::Dumped(2) => &[
            u32::swap_bytes,
            |word| word.rotate_left(16),
            |word| word.swap_bytes().rotate_left(16),
        ],
        _ => &[u32::swap_bytes],
    };
    let others = swaps
        .iter()
        .map(|swap| Vec::from_iter(words.iter().copied().map(swap)))
        .filter(|other| other != words);
    let Some(other) = others.max_by_key(|other| signs(other)) else {
        return Ok(());
    };
    let is_in_doubt = match order {
        Order::Stated => signs(&other) == CERTAIN && signs(words) < CERTAIN,
        Order::Dumped(_) => signs(&other) >= signs(words),
    };
    if !is_in_doubt {
        return Ok(());
    }
    let start = |words: &[u32]| format!("{:08x?}", &words[..4]).replace(['[', ',', ']'], "");
    Err(format!(
        "the byte order is in doubt: this starts with {}, or with {} if a little-endian machine \
         stored or printed it; give the right words after `raw`",
        start(words),
        start(&other)
    ))
}
