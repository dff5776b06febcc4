// SPDX-License-Identifier: GPL-2.0

//! What the devices are called, and which slot of the rack file each is in.

use super::{
    device::Device,
    tree::{Topology, pair_along},
};
use crate::{
    fabric::{models, survey::SwitchPort},
    failure::usage,
};
use anyhow::{Result, anyhow};
use srioctl::rack_file::{Slot, Socket};

impl Topology {
    /// `switch@0` is the link partner, and `card@0.4` is on its port 4.
    fn place_name(&self, device: &Device) -> String {
        let kind = if device.is_switch() { "switch" } else { "card" };
        let ports = self.ports_to(device).into_iter();
        ports.fold(format!("{kind}@0"), |name, port| format!("{name}.{port}"))
    }

    /// The slot that the rack file has for `device`, if it is of the kind that belongs there.
    pub fn slot_of(&self, device: &Device) -> Option<&Slot> {
        let slot = &self.rack.slots[device.slot?];
        slot.fits(device.is_switch(), device.identity)
            .then_some(slot)
    }

    /// For each slot of the rack file, the device in it.
    pub fn occupants(&self) -> Vec<Option<usize>> {
        let mut occupants = vec![None; self.rack.slots.len()];
        if let Some(slot) = self.rack.partner() {
            occupants[slot] = self.partner();
        }
        let cabling = self.rack.cabling();
        let cabling =
            cabling.map(|(Socket { switch, port }, next)| (SwitchPort { switch, port }, next));
        pair_along(&mut occupants, cabling, |at, _| self.beyond(at));
        occupants
    }

    /// Gives each device its slot, name and profile.
    pub fn christen(&mut self) {
        self.devices
            .iter_mut()
            .for_each(|device| device.slot = None);
        for (slot, occupant) in self.occupants().into_iter().enumerate() {
            occupant
                .into_iter()
                .for_each(|index| self.devices[index].slot = Some(slot));
        }
        for index in 0..self.devices.len() {
            let device = &self.devices[index];
            let slot = self.slot_of(device);
            let name = slot.map(|slot| &slot.name).or(device.listed_as.first());
            let name = name.cloned().unwrap_or_else(|| self.place_name(device));
            let said = slot.and_then(|slot| slot.profile).or(self.assumed);
            let profile = models::profile(device.identity, said.or(device.profile));
            let device = &mut self.devices[index];
            (device.name, device.profile) = (name, profile.filter(|_| device.is_switch()));
        }
    }

    /// Letter case matters only between names that differ in nothing else.
    pub fn index_of(&self, name: &str) -> Result<usize> {
        let find = |is_same: fn(&str, &str) -> bool| {
            self.devices.iter().position(|device| {
                let mut names = device.listed_as.iter().chain([&device.name]);
                names.any(|other| is_same(other, name))
                    || (name.contains('@') && is_same(&self.place_name(device), name))
            })
        };
        let mut slots = self.rack.slots.iter();
        find(str::eq)
            .or_else(|| find(str::eq_ignore_ascii_case))
            .ok_or_else(
                || match slots.any(|slot| slot.name.eq_ignore_ascii_case(name)) {
                    true => anyhow!("{name} is not in its slot; see `srioctl check`"),
                    false => usage(format!("there is no device {name}; see `srioctl fabric`")),
                },
            )
    }

    pub fn named(&self, name: &str) -> Result<&Device> {
        Ok(&self.devices[self.index_of(name)?])
    }

    /// For people: `top port 3`.
    pub fn port_name(&self, at: Option<SwitchPort>) -> String {
        match at {
            Some(at) => format!("{} port {}", self.devices[at.switch].name, at.port),
            None => "the host's port".into(),
        }
    }
}
