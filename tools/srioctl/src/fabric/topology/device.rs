// SPDX-License-Identifier: GPL-2.0

//! One device, and where it is.

use crate::{
    device::mport::{Mport, Target},
    fabric::{
        node::{Node, PortRecord},
        survey::SwitchPort,
    },
};
use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use srio_link::Map;
use srioctl::port_write::Profile;

/// The hop count that passes every switch.
pub const TO_ENDPOINT: u8 = 0xff;

#[derive(Clone, Copy, Deserialize, PartialEq, Serialize)]
pub enum Place {
    /// Plugged into the local port.
    Partner,
    /// Plugged into this port.
    At(SwitchPort),
    /// Routed through this port, where another device is, or one that could not be asked.
    Beyond(SwitchPort),
    /// The switch with this index sends its id nowhere, or back.
    Unrouted(usize),
    Unknown,
}

#[derive(Clone, Deserialize, Serialize)]
pub struct Device {
    /// From the rack file, or else from the kernel, or else after the ports that lead to it.
    #[serde(skip)]
    pub name: String,
    /// Its index in the rack file's slots, which it need not fit.
    #[serde(skip)]
    pub slot: Option<usize>,
    /// The names that the kernel has, or had, for it.
    pub listed_as: Vec<String>,
    /// The Device Identity CAR.
    pub identity: u32,
    /// For a switch, an id that is routed through it.
    pub id: u16,
    pub hops: u8,
    /// Whether it has had that id and routes to it. If not, only a survey can reach it.
    pub is_routed: bool,
    /// The tag that it was given, or else the one that it held when it was found.
    pub tag: Option<u32>,
    /// Whether the scan or `up` has seen to it that no other device has that tag.
    pub has_own_tag: bool,
    pub profile: Option<Profile>,
    pub place: Place,
    /// For each port of a switch, the device that is plugged into it.
    pub links: Vec<Option<usize>>,
    /// For a switch, the writes that give back what can only be read by selection.
    pub replay: Vec<(u32, u32)>,
    pub port_record: Option<PortRecord>,
}

impl Device {
    /// Only a switch has `ports`.
    pub fn new(identity: u32, (id, hops): (u16, u8), ports: usize) -> Self {
        Self {
            name: String::new(),
            slot: None,
            listed_as: Vec::new(),
            identity,
            id,
            hops,
            is_routed: true,
            tag: None,
            has_own_tag: false,
            profile: None,
            place: Place::Unknown,
            links: vec![None; ports],
            replay: Vec::new(),
            port_record: None,
        }
    }

    pub fn aliases(&self) -> impl Iterator<Item = &String> {
        self.listed_as.iter().filter(|&name| *name != self.name)
    }

    /// Whether the kernel has been told of it.
    pub fn is_in_service(&self) -> bool {
        self.is_routed && !self.listed_as.is_empty()
    }

    pub fn is_switch(&self) -> bool {
        !self.links.is_empty()
    }

    pub fn target(&self) -> Target {
        let (id, hops) = (self.id, self.hops);
        Target::Remote { id, hops }
    }

    /// The switch port that leads to it, if that is known.
    pub fn upstream(&self) -> Option<SwitchPort> {
        match self.place {
            Place::At(at) | Place::Beyond(at) => Some(at),
            _ => None,
        }
    }

    /// Fails unless `identity` is this device's, so that no other kind is given its settings.
    pub fn check_identity(&self, identity: u32) -> Result<()> {
        ensure!(
            identity == self.identity,
            "another kind of device, {identity:#010x}, is in its place; run `srioctl up`"
        );
        Ok(())
    }

    /// Finds its registers, which are those of its profile if it has one.
    pub fn open<'a>(&self, mport: &'a Mport) -> Result<Node<'a>> {
        let node = Node::open(mport, self.target())?;
        self.check_identity(node.identity)?;
        ensure!(
            self.profile.is_none() || node.map == Map::One,
            "it is a RapidIO 3 switch, which --profile does not fit"
        );
        Ok(node)
    }
}
