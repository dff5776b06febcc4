// SPDX-License-Identifier: GPL-2.0

//! The choice of switches that `arm`, `inject` and `selftest` work on.

use crate::{
    fabric::{
        models,
        topology::{Device, Topology},
    },
    failure::{usage, warn},
};
use anyhow::{Result, ensure};

#[derive(clap::Args)]
pub struct Switches {
    /// Only this switch, named as `srioctl fabric` shows it
    #[arg(long, value_name = "NAME")]
    switch: Option<String>,
}

impl Switches {
    /// Returns the switches that have a profile, the nearest first, and names those left out.
    pub fn select_any<'a>(&self, topology: &'a Topology) -> Result<Vec<&'a Device>> {
        let mut switches = match &self.switch {
            Some(name) => vec![topology.named(name)?],
            None => topology
                .devices
                .iter()
                .filter(|device| device.is_switch())
                .collect(),
        };
        for device in &switches {
            let Device { name, identity, .. } = device;
            let why = match models::without_profile(*identity) {
                _ if !device.is_switch() => return Err(usage(format!("{name} is not a switch"))),
                _ if !device.is_routed => "no route leads to it; run `srioctl up`".into(),
                _ if device.profile.is_some() => continue,
                Some(model) => format!("the reports of the {model} are not supported"),
                None => format!(
                    "it has the unknown identity {identity:#010x}; --profile can say what it is"
                ),
            };
            let why = format!("{name} is left alone: {why}");
            match self.switch {
                Some(_) => return Err(usage(why)),
                None => warn(why),
            }
        }
        switches.retain(|switch| switch.profile.is_some() && switch.is_routed);
        Ok(switches)
    }

    /// The same, and at least one.
    pub fn select<'a>(&self, topology: &'a Topology) -> Result<Vec<&'a Device>> {
        let switches = self.select_any(topology)?;
        ensure!(!switches.is_empty(), "the fabric has no supported switch");
        Ok(switches)
    }
}
