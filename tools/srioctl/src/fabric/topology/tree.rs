// SPDX-License-Identifier: GPL-2.0

//! The list of devices, and the ways through it.

use super::device::{Device, Place};
use crate::fabric::{
    routes::Route,
    survey::{SwitchPort, ports_from_host},
};
use srioctl::{port_write::Profile, rack_file::RackFile};
use std::{
    collections::{BTreeMap, HashMap, HashSet, VecDeque},
    rc::Rc,
};

#[derive(Clone)]
pub struct Topology {
    pub port: u8,
    /// The profile of switches of unknown identity.
    pub assumed: Option<Profile>,
    /// Empty if the port has no rack file.
    pub rack: Rc<RackFile>,
    /// Ids that have just been given to devices which are not on record yet.
    pub promised: Vec<u16>,
    /// Every device comes after the switches that lead to it.
    pub devices: Vec<Device>,
}

impl Topology {
    pub fn partner(&self) -> Option<usize> {
        let mut places = self.devices.iter().map(|device| device.place);
        places.position(|place| place == Place::Partner)
    }

    pub fn switches(&self) -> impl Iterator<Item = (usize, &Device)> {
        let devices = self.devices.iter().enumerate();
        devices.filter(|(_, device)| device.is_switch())
    }

    /// Whether some link between switches is not on the way to either.
    pub fn has_loop(&self) -> bool {
        let is_spare = |(switch, device): (usize, &Device)| {
            let mut links = (0..=u8::MAX)
                .zip(&device.links)
                .filter_map(|(port, next)| Some((port, (*next)?)));
            links.any(|(port, next)| {
                next > switch && self.devices[next].upstream() != Some(SwitchPort { switch, port })
            })
        };
        self.switches().any(is_spare)
    }

    pub fn beyond(&self, at: SwitchPort) -> Option<usize> {
        *self.devices[at.switch].links.get(usize::from(at.port))?
    }

    /// The switch ports that lead to `device`, the one nearest to it first.
    pub fn path_to(&self, device: &Device) -> impl Iterator<Item = SwitchPort> {
        std::iter::successors(device.upstream(), |at| self.devices[at.switch].upstream())
    }

    /// The numbers of those ports, from the host on.
    pub fn ports_to(&self, device: &Device) -> Vec<u8> {
        ports_from_host(self.path_to(device).map(|at| at.port))
    }

    /// The routes that a switch, whose port `ingress` leads to the `host`, has in this tree.
    pub fn tree_routes(&self, switch: usize, ingress: u8, host: u16) -> BTreeMap<u16, Route> {
        let mut routes = BTreeMap::new();
        // A switch's id may be a card's too, and the card comes later.
        for device in self.devices.iter().filter(|device| device.is_routed) {
            let port = self
                .path_to(device)
                .find(|at| at.switch == switch)
                .map(|at| at.port);
            let port = port.or((!device.is_switch()).then_some(ingress));
            routes.extend(port.map(|port| (device.id, Route::Port(port))));
        }
        routes.insert(host, Route::Port(ingress));
        routes
    }
}

/// Extends a pairing of the devices of one list with those of another, along their links.
///
/// `cabling` has the first list's links, and `step` crosses the same link in the second.
pub fn pair_along(
    pairs: &mut [Option<usize>],
    cabling: impl Iterator<Item = (SwitchPort, usize)>,
    step: impl Fn(SwitchPort, usize) -> Option<usize>,
) {
    let mut links = HashMap::<_, Vec<_>>::new();
    for (at, next) in cabling {
        links.entry(at.switch).or_default().push((at.port, next));
    }
    let mut taken: HashSet<_> = pairs.iter().flatten().copied().collect();
    let mut queue: VecDeque<_> = (0..pairs.len())
        .filter(|&own| pairs[own].is_some())
        .collect();
    while let Some(own) = queue.pop_front() {
        for (port, next) in links.remove(&own).unwrap_or_default() {
            if let (Some(switch), None) = (pairs[own], pairs[next])
                && let Some(other) = step(SwitchPort { switch, port }, next)
                && taken.insert(other)
            {
                pairs[next] = Some(other);
                queue.push_back(next);
            }
        }
    }
}
