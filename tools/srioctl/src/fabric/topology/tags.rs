// SPDX-License-Identifier: GPL-2.0

//! Tells the devices apart by their component tags.

use super::{device::Device, tree::Topology};
use crate::{
    device::{
        folder,
        mport::{Mport, Target},
    },
    fabric::{
        node::{BOOT_ID, TAG},
        routes::{self, Table},
    },
};
use anyhow::{Result, ensure};
use srio_link::errors;
use srioctl::event::{Decoder, Sender, TAG_DEVICE};
use std::{collections::HashMap, fs};

impl Topology {
    /// Reads the tag of `device`, and fails if another device answers for it.
    ///
    /// A switch that was reset sends every id to its port 0, which may lead back towards the host.
    pub fn read_tag(&self, mport: &Mport, device: &Device) -> Result<u32> {
        let tag = mport.read(device.target(), TAG)?;
        if device.has_own_tag && device.tag == Some(tag & TAG_DEVICE) {
            return Ok(tag);
        }
        let host = Some(mport.read(Target::Local, TAG)? & TAG_DEVICE);
        let switches = self.path_to(device).map(|at| self.devices[at.switch].tag);
        let is_shared = switches
            .chain([host])
            .any(|other| other == Some(tag & TAG_DEVICE));
        if device.has_own_tag {
            ensure!(
                tag == 0 || !is_shared,
                "the device with tag {tag:#x} answers in its place; check the routes to id {}",
                device.id
            );
        } else if tag == 0 || is_shared {
            // Nobody has promised that these tags differ, so only the routes can tell.
            for at in self.path_to(device) {
                let (switch, id) = (&self.devices[at.switch], device.id);
                let (node, has_profile) = (switch.open(mport)?, switch.profile.is_some());
                ensure!(
                    !routes::is_direct(&node, has_profile)
                        || Table::open_for(&node, has_profile, id)?.egress(id) == Some(at.port),
                    "{} no longer routes id {id} to its port {}",
                    switch.name,
                    at.port
                );
            }
        }
        Ok(tag)
    }

    /// Whether a device whose tag is 0 has been reset, given an endpoint's `id` or a switch's `table`.
    ///
    /// One that never had a tag shows that by its id, or if it is a switch by its routes.
    pub fn was_reset(
        &self,
        index: usize,
        host: u16,
        id: Option<u16>,
        table: Option<&Table>,
    ) -> bool {
        let device = &self.devices[index];
        if device.tag.is_some_and(|tag| tag != 0) {
            return true;
        }
        if !device.is_switch() {
            return device.is_routed && id != Some(device.id) && id.is_none_or(|id| id == BOOT_ID);
        }
        // A blank table treats the host and the devices beyond alike.
        let mut beyond = self.ids_beyond(index).peekable();
        table.is_some_and(|table| {
            beyond.peek().is_some() && beyond.all(|id| table.egress(id) == table.egress(host))
        })
    }

    /// The ids of the devices that are plugged into a switch.
    pub fn ids_beyond(&self, switch: usize) -> impl Iterator<Item = u16> {
        let devices = self.devices.iter().filter(|device| device.is_routed);
        let beyond =
            devices.filter(move |device| device.upstream().is_some_and(|at| at.switch == switch));
        beyond.map(|device| device.id)
    }

    /// The index of the device that a report with each tag is from; `None` if several could be.
    pub fn senders(&self) -> HashMap<u32, Option<usize>> {
        let of_kind = |is_switch| {
            let mut senders = HashMap::new();
            for (index, device) in self.devices.iter().enumerate() {
                if let Some(tag) = device.tag.filter(|_| device.is_switch() == is_switch) {
                    senders
                        .entry(tag)
                        .and_modify(|sender| *sender = None)
                        .or_insert(Some(index));
                }
            }
            senders
        };
        // Reports are mostly the switches', so those win a tag that an endpoint has too.
        let mut senders = of_kind(false);
        senders.extend(of_kind(true));
        senders
    }

    pub fn decoder(&self) -> Result<Decoder> {
        let sender = |(tag, index): (u32, Option<usize>)| {
            let name = index.map_or_else(String::new, |index| self.devices[index].name.clone());
            let holds_tag = |device: &&Device| device.is_switch() && device.tag == Some(tag);
            let switches = self.devices.iter().filter(holds_tag);
            let has_profile = switches.map(|switch| switch.profile.is_some()).min() == Some(true);
            (tag, Sender { name, has_profile })
        };
        let compatible = folder(self.port)?.join("device/of_node/compatible");
        Ok(Decoder {
            senders: self.senders().into_iter().map(sender).collect(),
            controller_errors: match fs::read(compatible).as_deref() {
                Ok([b'f', b's', b'l', b',', ..]) => errors::FREESCALE,
                Ok([b't', b'i', b',', ..]) => errors::C645X,
                _ => &[],
            },
        })
    }
}
