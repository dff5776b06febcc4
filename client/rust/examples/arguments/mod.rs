// SPDX-License-Identifier: GPL-2.0

//! The examples' command lines.

pub type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Exactly `N` arguments.
pub fn arguments<const N: usize>(usage: &str) -> Result<[String; N]> {
    let all: Vec<_> = std::env::args().skip(1).collect();
    Ok(all.try_into().map_err(|_| format!("usage: {usage}"))?)
}

/// Decimal, or hexadecimal after 0x.
pub fn parse<T: TryFrom<u64>>(text: &str) -> Result<T> {
    let value = match text.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16),
        None => text.parse(),
    };
    let value = value.ok().and_then(|value| value.try_into().ok());
    Ok(value.ok_or(format!("'{text}' is not a number in range"))?)
}
