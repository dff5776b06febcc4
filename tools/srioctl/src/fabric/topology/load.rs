// SPDX-License-Identifier: GPL-2.0

//! Gathers a topology from the kernel, from the map that `up` leaves, and from a survey.

use super::{
    device::{Device, Place},
    listing,
    tree::Topology,
};
use crate::{
    device::{folder, mport::Mport},
    fabric::survey::{Brief, Far, Survey, ports_from_host},
    files,
};
use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};
use srioctl::{port_write::Profile, rack_file::RackFile};
use std::{
    collections::{HashMap, HashSet},
    fs,
    os::unix::fs::MetadataExt,
    rc::Rc,
};

/// What sysfs cannot tell of the devices that `up` has added. It lasts until the next boot.
#[derive(Deserialize, Serialize)]
struct Map {
    probe: u64,
    devices: Vec<Device>,
}

/// A number that changes when the driver is reloaded, and the kernel forgets all devices.
fn probe(port: u8) -> Result<u64> {
    Ok(folder(port)?.metadata()?.ino())
}

impl Topology {
    /// What has been recorded, with no request to any device.
    pub fn recorded(port: u8, assumed: Option<Profile>, rack: RackFile) -> Result<Self> {
        let mut devices = listing::read(port)?;
        let text = fs::read(files::map(port)).unwrap_or_default();
        if let Ok(mut map) = serde_json::from_slice::<Map>(&text)
            && map.probe == probe(port)?
        {
            let mapped = map.devices.iter().flat_map(|device| &device.listed_as);
            let mapped: HashSet<_> = mapped.cloned().collect();
            let mut others = devices.clone();
            others.retain(|device| !mapped.contains(&device.name));
            // A scan that came later has renumbered everything.
            if others.iter().all(|device| device.place == Place::Unknown) {
                map.devices.extend(others);
                devices = map.devices;
            }
        }
        let mut topology = Self {
            port,
            assumed,
            rack: Rc::new(rack),
            promised: Vec::new(),
            devices,
        };
        topology.christen();
        Ok(topology)
    }

    /// The same, under the port's own rack file.
    pub fn known(port: u8, assumed: Option<Profile>) -> Result<Self> {
        Self::recorded(port, assumed, files::current_rack(port)?)
    }

    pub fn record(&self) -> Result<()> {
        let map = Map {
            probe: probe(self.port)?,
            devices: self.devices.clone(),
        };
        files::replace(&files::map(self.port), &serde_json::to_vec(&map)?)
    }

    fn brief(&self, only_routed: bool) -> Brief {
        let rack = &self.rack;
        let known = self
            .switches()
            .map(|(_, switch)| (self.ports_to(switch), switch.profile));
        let mut switches: HashMap<_, _> = known.collect();
        for slot in rack.slots.iter().filter(|slot| slot.is_switch) {
            let way = std::iter::successors(slot.at, |at| rack.slots[at.switch].at);
            let profile = switches
                .entry(ports_from_host(way.map(|at| at.port)))
                .or_default();
            *profile = slot.profile.or(*profile);
        }
        let routed = self.devices.iter().filter(|device| device.is_routed);
        Brief {
            hints: routed
                .map(|device| device.id)
                .chain(rack.ids())
                .chain(self.promised.iter().copied())
                .collect(),
            only_routed,
            owns_id: rack.host_id.is_some() || self.devices.iter().any(|device| device.has_own_tag),
            switches,
            assumed: self.assumed,
        }
    }

    /// Surveys the whole fabric, and returns with that [the topology now](Self::merged).
    pub fn survey<'a>(&self, mport: &'a Mport) -> Result<(Survey<'a>, Self)> {
        let survey = Survey::take(mport, &self.brief(false))?;
        let merged = self.merged(&survey);
        Ok((survey, merged))
    }

    /// The same for only what the routes lead to, and with all that was borrowed given back.
    pub fn survey_routed<'a>(&self, mport: &'a Mport) -> Result<(Survey<'a>, Self)> {
        let mut survey = Survey::take(mport, &self.brief(true))?;
        survey.finish()?;
        let merged = self.merged(&survey);
        Ok((survey, merged))
    }

    fn is_complete(&self) -> bool {
        let is_placed = |device: &Device| matches!(device.place, Place::Partner | Place::At(_));
        !self.devices.is_empty() && self.devices.iter().all(is_placed)
    }

    /// The devices that have an address. It asks the fabric only if the records leave a doubt.
    /// Switches of unknown identity get the profile `assumed`.
    pub fn load(port: u8, assumed: Option<Profile>) -> Result<Self> {
        let known = Self::known(port, assumed)?;
        match (!known.is_complete()).then(|| Mport::open_to_look(port)) {
            Some(Ok(mport)) => Ok(known.survey_routed(&mport)?.1),
            _ => Ok(known),
        }
    }

    /// As [`Self::load`], for a command that has nothing to do without a device.
    pub fn populated(port: u8, assumed: Option<Profile>) -> Result<Self> {
        let topology = Self::load(port, assumed)?;
        if topology.devices.is_empty() {
            topology
                .survey_routed(&Mport::open_to_look(port)?)?
                .0
                .require_partner()?;
        }
        Ok(topology)
    }
}

impl Survey<'_> {
    pub fn require_partner(&self) -> Result<()> {
        match &self.partner {
            Far::Silent(why) => bail!("the link partner cannot be reached: {why}"),
            _ => Ok(()),
        }
    }
}
