// SPDX-License-Identifier: GPL-2.0

//! Keeps the kernel's list of devices, which sysfs and the stock clients go by, true.

use super::change::Change;
use crate::{
    device::{Access, log::Log, mport::Mport},
    fabric::topology::{Device, Topology, listing},
    failure::tolerate,
};
use anyhow::{Context, Result};
use srioctl::event::TAG_DEVICE;
use std::collections::{BTreeMap, HashSet};

pub struct Kernel<'a> {
    mport: &'a Mport,
    log: Log,
    /// What it lists, by name.
    listed: BTreeMap<String, Device>,
    /// Whether only to say what would change.
    dry_run: bool,
}

impl<'a> Kernel<'a> {
    pub fn open(mport: &'a Mport, dry_run: bool) -> Result<Self> {
        let listed = listing::read(mport.number())?.into_iter();
        Ok(Self {
            mport,
            log: Log::open(mport.number(), Access::Write)?,
            listed: listed.map(|device| (device.name.clone(), device)).collect(),
            dry_run,
        })
    }

    pub fn lists(&self, device: &Device) -> bool {
        device
            .listed_as
            .iter()
            .any(|name| self.listed.contains_key(name))
    }

    fn remove_entry(&mut self, name: &str) -> Result<()> {
        match self.listed.remove(name).filter(|_| !self.dry_run) {
            Some(entry) if entry.is_switch() => self.log.remove_switch(name),
            Some(_) => self.mport.remove_endpoint(name),
            None => Ok(()),
        }
        .with_context(|| format!("removing {name} from the kernel"))
    }

    pub fn remove(&mut self, device: &Device) -> Result<()> {
        device
            .listed_as
            .iter()
            .try_for_each(|name| self.remove_entry(name))
    }

    /// Adds a device under the first of its names.
    pub fn add(&mut self, device: &Device) -> Result<()> {
        let name = &device.listed_as[0];
        match device.is_switch() {
            _ if self.dry_run => Ok(()),
            true => self.log.add_switch(name, device.id, device.hops),
            false => self
                .mport
                .add_endpoint(name, device.id, device.tag.unwrap_or(0)),
        }
        .with_context(|| format!("adding {name} to the kernel"))?;
        self.listed.insert(name.clone(), device.clone());
        Ok(())
    }

    /// Removes the entries that are not those of a device of `topology` at its present address,
    /// and adds the devices among the first `present` that have an address and no entry.
    /// Returns why any failed.
    pub fn reconcile(
        &mut self,
        topology: &mut Topology,
        present: usize,
        mut tell: impl FnMut(Change),
    ) -> Result<Vec<String>> {
        let mut failures = Vec::new();
        let mut valid = HashSet::new();
        for device in topology.devices.iter().filter(|device| device.is_routed) {
            let is_its = |entry: &Device| {
                (entry.identity, entry.hops) == (device.identity, device.hops)
                    && (entry.id == device.id || device.hops == 0)
            };
            let names = device.listed_as.iter();
            valid.extend(
                names
                    .filter(|name| self.listed.get(*name).is_some_and(is_its))
                    .cloned(),
            );
        }
        for name in Vec::from_iter(
            self.listed
                .keys()
                .filter(|name| !valid.contains(*name))
                .cloned(),
        ) {
            match tolerate(self.remove_entry(&name))? {
                Ok(()) => tell(Change::other(
                    &name,
                    "remove",
                    "remove it from the kernel".into(),
                )),
                Err(why) => failures.push(why),
            }
        }

        let mut names: HashSet<_> = topology
            .devices
            .iter()
            .flat_map(|it| &it.listed_as)
            .cloned()
            .collect();
        for (index, device) in topology.devices.iter_mut().enumerate().take(present) {
            if !device.is_routed || self.lists(device) {
                continue;
            }
            if device.listed_as.is_empty() {
                // As the scan names them, unless cards share a tag or have none.
                let kind = if device.is_switch() { 's' } else { 'e' };
                let numbers = device
                    .tag
                    .filter(|&tag| tag != 0)
                    .into_iter()
                    .chain((1..=TAG_DEVICE).rev());
                let mut candidates =
                    numbers.map(|number| format!("{:02x}:{kind}:{number:04x}", topology.port));
                device
                    .listed_as
                    .extend(candidates.find(|name| names.insert(name.clone())));
            }
            let text = format!("add it to the kernel as {}", device.listed_as[0]);
            match tolerate(self.add(device))? {
                Ok(()) => tell(Change {
                    index,
                    ..Change::other(&device.name, "add", text)
                }),
                Err(why) => failures.push(why),
            }
        }
        Ok(failures)
    }
}
