// SPDX-License-Identifier: GPL-2.0

//! The limits and the errors of transfers and windows.

use super::client;
use crate::failure::{unavailable, usage};
use anyhow::Result;
use srio::Errno;

/// Both controllers have 34-bit addresses.
const ADDRESS_SPACE: u64 = 1 << 34;

pub fn check_range(address: u64, length: u64) -> Result<()> {
    match address.checked_add(length) {
        Some(..=ADDRESS_SPACE) => Ok(()),
        _ => Err(usage(format!(
            "RapidIO addresses end at {ADDRESS_SPACE:#x}"
        ))),
    }
}

/// Tells what this host lacks from a failure of the fabric.
pub fn explain(error: srio::Error) -> anyhow::Error {
    match error.errno() {
        Errno::OPNOTSUPP => unavailable(error.to_string()),
        _ => client::explain(error),
    }
}
