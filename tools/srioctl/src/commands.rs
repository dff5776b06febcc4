// SPDX-License-Identifier: GPL-2.0

//! One module for each command or pair of commands.

pub mod doorbell;
pub mod register;

use crate::{device, output::Output};
use anyhow::Result;

/// What the global options select.
pub struct Context {
    pub port: Option<u8>,
    pub output: Output,
}

impl Context {
    /// The mport id to work on.
    fn port(&self) -> Result<u8> {
        self.port.map_or_else(device::first_port, Ok)
    }
}
