// SPDX-License-Identifier: GPL-2.0

//! Numbers on the command line, in sysfs and in sentences.

use std::{fmt, num::IntErrorKind};

/// A number with its noun: `1 byte`, `2 bytes`.
pub struct Count(pub u64, pub &'static str);

impl fmt::Display for Count {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(count, noun) = *self;
        write!(f, "{count} {noun}{}", if count == 1 { "" } else { "s" })
    }
}

/// Parses a decimal number, or a hexadecimal one after `0x`.
pub fn parse<T: TryFrom<u64>>(text: &str) -> Result<T, String> {
    let too_large = || format!("it does not fit in {} bits", 8 * size_of::<T>());
    let (digits, radix) = match text.split_at_checked(2) {
        Some(("0x" | "0X", digits)) => (digits, 16),
        _ => (text, 10),
    };
    match u64::from_str_radix(digits, radix) {
        Ok(value) => T::try_from(value).map_err(|_| too_large()),
        Err(error) if *error.kind() == IntErrorKind::PosOverflow => Err(too_large()),
        Err(_) => Err("expected a decimal number, or a hexadecimal one after 0x".into()),
    }
}

/// Parses a number from `MIN` to `MAX`.
pub fn within<const MIN: u32, const MAX: u32>(text: &str) -> Result<u32, String> {
    match parse(text)? {
        value if (MIN..=MAX).contains(&value) => Ok(value),
        _ => Err(format!("it must be from {MIN} to {MAX}")),
    }
}
