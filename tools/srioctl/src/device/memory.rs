// SPDX-License-Identifier: GPL-2.0

//! The limits and the errors of transfers and windows.

use crate::failure::{unavailable, usage};
use anyhow::Result;
use srio::{Errno, Port};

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

pub fn check_id(port: &Port, id: u16) -> Result<()> {
    super::check_id(id, port.capabilities().last_id())
}

/// Tells what this host lacks from a failure of the fabric.
pub fn explain(error: srio::Error) -> anyhow::Error {
    match error.errno() {
        Errno::OPNOTSUPP | Errno::NODEV => unavailable(error.to_string()),
        _ => error.into(),
    }
}
