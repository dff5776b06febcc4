// SPDX-License-Identifier: GPL-2.0

//! The choice of switches that `arm`, `inject` and `selftest` work on.

use crate::{
    fabric::topology::{Device, Topology},
    failure::usage,
};
use anyhow::{Result, ensure};

#[derive(clap::Args)]
pub struct Switches {
    /// Only this switch, named as `srioctl fabric` shows it
    #[arg(long, value_name = "NAME")]
    switch: Option<String>,
}

impl Switches {
    /// Returns at least one switch, the nearest first. Each has a profile.
    pub fn select<'a>(&self, topology: &'a Topology) -> Result<Vec<&'a Device>> {
        let switches = match &self.switch {
            Some(name) => vec![topology.named(name)?],
            None => topology
                .devices
                .iter()
                .filter(|device| device.is_switch())
                .collect(),
        };
        ensure!(!switches.is_empty(), "the fabric has no switch");
        match switches.iter().find(|switch| switch.profile.is_none()) {
            None => Ok(switches),
            Some(device) if !device.is_switch() => {
                Err(usage(format!("{} is not a switch", device.name)))
            }
            Some(Device { name, identity, .. }) => Err(usage(format!(
                "switch {name} has the unknown identity {identity:#010x}; say what it is with \
                 --profile, or pick another with --switch"
            ))),
        }
    }
}
