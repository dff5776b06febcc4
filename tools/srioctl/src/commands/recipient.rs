// SPDX-License-Identifier: GPL-2.0

//! A device on the command line, by its id or its name.

use crate::{
    device::mport::{Mport, Target},
    fabric::node::TAG,
    fabric::topology::{Device, TO_ENDPOINT, Topology, listing},
    failure::usage,
    files, number,
};
use anyhow::{Result, ensure};
use srioctl::event::TAG_DEVICE;

#[derive(Clone)]
pub enum Recipient {
    Id(u16),
    Name(String),
}

fn with_named<T>(port: u8, name: &str, take: impl Fn(&Device) -> Result<T>) -> Result<T> {
    let (known, mport) = (Topology::known(port, None)?, Mport::open_to_look(port)?);
    // The kernel's name stands for an address. The rack file's stands for a slot, whose card another
    // host may have renumbered since it was recorded.
    let is_in_place = |device: &Device| {
        !device.name.eq_ignore_ascii_case(name)
            || known.slot_of(device).is_none()
            || (device.has_own_tag
                && mport
                    .read(device.target(), TAG)
                    .ok()
                    .map(|tag| tag & TAG_DEVICE)
                    == device.tag)
    };
    if let Some(device) = known
        .named(name)
        .ok()
        .filter(|&device| device.is_routed && is_in_place(device))
    {
        return take(device);
    }
    let (survey, mut topology) = known.survey_routed(&mport)?;
    let index = topology.index_of(name)?;
    ensure!(
        index < survey.devices.len(),
        "{name} does not answer; see `srioctl check`"
    );
    let device = &mut topology.devices[index];
    device.refresh(&survey, index);
    ensure!(
        device.is_routed,
        "{name} has no id that leads to it; run `srioctl up`"
    );
    take(device)
}

impl Recipient {
    /// A number is an id, even if some device has it as its name.
    pub fn parse(text: &str) -> Result<Self, String> {
        let looks_generated = text.contains([':', '@']) && !text.contains('/');
        match number::parse(text) {
            Ok(id) => Ok(Self::Id(id)),
            Err(_) if looks_generated || listing::is_listed(text) || files::is_rack_name(text) => {
                Ok(Self::Name(text.into()))
            }
            Err(why) => Err(format!("{why}, and no device has that name")),
        }
    }

    /// Where its registers are.
    pub fn target(&self, port: u8) -> Result<Target> {
        match self {
            &Self::Id(id) => Ok(Target::Remote {
                id,
                hops: TO_ENDPOINT,
            }),
            Self::Name(name) => with_named(port, name, |device| Ok(device.target())),
        }
    }

    /// The id of an endpoint. A switch's would reach some device beyond it.
    pub fn id(&self, port: u8) -> Result<u16> {
        match self {
            &Self::Id(id) => Ok(id),
            Self::Name(name) => with_named(port, name, |device| match device.is_switch() {
                true => Err(usage(format!("{name} is a switch, not an endpoint"))),
                false => Ok(device.id),
            }),
        }
    }
}
