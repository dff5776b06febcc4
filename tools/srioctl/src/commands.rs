// SPDX-License-Identifier: GPL-2.0

//! One module for each command or pair of commands.

pub mod arm;
pub mod atomic;
pub mod check;
pub mod counters;
pub mod decode;
pub mod dma;
pub mod doorbell;
pub mod dump;
mod echo;
pub mod events;
pub mod fabric;
pub mod inject;
pub mod listen;
pub mod manual;
pub mod metrics;
pub mod perf;
pub mod ping;
pub mod receive;
mod recipient;
pub mod register;
pub mod reset_partner;
mod results;
mod roll_call;
pub mod route;
pub mod save;
pub mod selftest;
pub mod send;
pub mod status;
mod switches;
pub mod up;
pub mod window;

use crate::{device, fabric::topology::Topology, output::Output};
use anyhow::Result;
use srioctl::port_write::Profile;

/// What the global options select.
pub struct Context {
    pub port: Option<u8>,
    pub profile: Option<Profile>,
    pub output: Output,
}

impl Context {
    /// The mport id to work on.
    pub fn port(&self) -> Result<u8> {
        self.port.map_or_else(device::first_port, Ok)
    }

    /// What is on record of that port's devices.
    pub fn known(&self) -> Result<Topology> {
        Topology::known(self.port()?, self.profile)
    }
}
