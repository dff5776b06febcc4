// SPDX-License-Identifier: GPL-2.0

//! Joins what was known with what a survey has found.

use super::{
    device::{Device, Place, TO_ENDPOINT},
    tree::{Topology, pair_along},
};
use crate::fabric::survey::{Found, Survey, SwitchPort};
use srioctl::event::TAG_DEVICE;
use std::collections::HashMap;

fn is_like(device: &Device, found: &Found) -> bool {
    device.identity == found.node.identity && device.is_switch() == found.is_switch
}

/// The found device that the id and hop count of a device with no known place stand for.
fn by_address(device: &Device, survey: &Survey) -> Option<usize> {
    let is_candidate = |&index: &usize| is_like(device, &survey.devices[index]);
    if device.is_switch() {
        let way = survey.trace(0, device.id);
        let end = match device.hops.checked_sub(1) {
            Some(last) => survey.beyond(*way.get(usize::from(last))?),
            None => survey.devices.first().map(|_| 0),
        };
        return end.filter(is_candidate);
    }
    let holds_id = |&index: &usize| survey.devices[index].id == Some(device.id);
    let end = survey.end_of(device.id).filter(is_candidate);
    let holder = || {
        (0..survey.devices.len())
            .filter(is_candidate)
            .find(holds_id)
    };
    end.filter(holds_id).or_else(holder).or(end)
}

/// Where the routes lead that are meant for a device which was not found.
fn place_by_routes(device: &Device, survey: &Survey) -> Place {
    let way = survey.trace(0, device.id);
    match (survey.end_of(device.id), way.last()) {
        (Some(end), _) if survey.devices[end].table.is_some() => Place::Unrouted(end),
        (_, Some(&at)) if survey.devices[at.switch].node.ingress == at.port => {
            Place::Unrouted(at.switch)
        }
        (None, Some(&at))
            if device.hops == TO_ENDPOINT || usize::from(device.hops) == way.len() =>
        {
            Place::At(at)
        }
        (_, Some(&at)) => Place::Beyond(at),
        (_, None) => Place::Unknown,
    }
}

impl Device {
    /// Takes the id, tag and routes that the device with this index in `survey` has now.
    pub fn refresh(&mut self, survey: &Survey, index: usize) {
        let found = &survey.devices[index];
        let id = match found.is_switch {
            true => survey.address(index, Some(self.id)),
            false => found.id,
        };
        self.is_routed = id.is_some_and(|id| found.is_switch || survey.end_of(id) == Some(index));
        self.id = id.unwrap_or(survey.mport.unassigned_id());
        self.tag = Some(found.tag & TAG_DEVICE);
    }
}

impl Topology {
    /// For each known device, the one in `survey` that it is.
    fn recognise(&self, survey: &Survey) -> Vec<Option<usize>> {
        let mut by_tag = HashMap::new();
        for (index, found) in survey.devices.iter().enumerate() {
            let holder = by_tag.entry(found.tag & TAG_DEVICE);
            holder
                .and_modify(|only| *only = None)
                .or_insert(Some(index));
        }
        let fits =
            |known: usize, found: usize| is_like(&self.devices[known], &survey.devices[found]);
        let tagged = |(known, device): (usize, &Device)| {
            let found = by_tag.remove(&device.tag.filter(|_| device.has_own_tag)?)?;
            found.filter(|&found| fits(known, found))
        };
        let mut pairs: Vec<_> = self.devices.iter().enumerate().map(tagged).collect();
        if let Some(partner) = self.partner().filter(|_| !survey.devices.is_empty())
            && fits(partner, 0)
            && !pairs.contains(&Some(0))
        {
            pairs[partner].get_or_insert(0);
        }
        let cabling = self.switches().flat_map(|(switch, device)| {
            let links = (0..=u8::MAX).zip(&device.links);
            links.filter_map(move |(port, &next)| Some((SwitchPort { switch, port }, next?)))
        });
        pair_along(&mut pairs, cabling, |at, known| {
            survey.devices[at.switch].ports.get(usize::from(at.port))?;
            survey.beyond(at).filter(|&found| fits(known, found))
        });
        for (pair, device) in pairs.iter_mut().zip(&self.devices) {
            if pair.is_none() && !matches!(device.place, Place::Partner | Place::At(_)) {
                *pair = by_address(device, survey);
            }
        }
        pairs
    }

    /// The devices of `survey`, under the same indices, and then the known ones that it missed.
    /// One whose place or id another has taken is left out.
    pub fn merged(&self, survey: &Survey) -> Self {
        let mut pairs = self.recognise(survey);
        let mut known: Vec<Option<Device>> = vec![None; survey.devices.len()];
        for (device, index) in self
            .devices
            .iter()
            .zip(&pairs)
            .filter_map(|(device, pair)| Some((device, (*pair)?)))
        {
            match &mut known[index] {
                Some(first) => first.listed_as.extend_from_slice(&device.listed_as),
                none => {
                    // Its routes are of no use if the way to it has changed, as when a loop is cut.
                    let way = survey
                        .way_to(survey.devices[index].parent)
                        .map(|at| at.port);
                    let has_moved = matches!(device.place, Place::Partner | Place::At(_))
                        && !way.eq(self.path_to(device).map(|at| at.port));
                    let is_routed = device.is_routed && !has_moved;
                    *none = Some(Device {
                        is_routed,
                        ..device.clone()
                    });
                }
            }
        }
        let present = |(index, (known, found)): (usize, (Option<Device>, &Found))| {
            let is_trusted = known.as_ref().is_some_and(|known| known.is_routed);
            let address = (survey.mport.unassigned_id(), TO_ENDPOINT);
            let mut device = known.unwrap_or_else(|| Device::new(found.node.identity, address, 0));
            if !is_trusted {
                device.refresh(survey, index);
            }
            device.tag.get_or_insert(found.tag & TAG_DEVICE);
            let status = found.ports[usize::from(found.node.ingress)].state.status;
            device.port_record = Some(found.node.port_record(status));
            device.place = found.parent.map_or(Place::Partner, Place::At);
            if found.is_switch {
                device.id = survey.address(index, Some(device.id)).unwrap_or(device.id);
                device.hops = survey.way_to(found.parent).count() as u8;
                device.links = vec![None; found.ports.len()];
                for (port, next, _) in found.neighbours() {
                    device.links[usize::from(port)] = Some(next);
                }
            }
            device
        };
        let devices = known.into_iter().zip(&survey.devices).enumerate();
        let mut merged = Self {
            devices: devices.map(present).collect(),
            rack: self.rack.clone(),
            promised: Vec::new(),
            ..*self
        };
        let in_use = survey.ids_in_use();
        for (known, device) in self.devices.iter().enumerate() {
            let place = match device.place {
                _ if pairs[known].is_some() => continue,
                Place::Partner | Place::At(_)
                    if !device.is_switch() && in_use.contains(&device.id) =>
                {
                    None
                }
                Place::Partner => survey.devices.is_empty().then_some(Place::Partner),
                Place::At(at) => pairs[at.switch]
                    .map(|switch| SwitchPort { switch, ..at })
                    .filter(|&at| merged.beyond(at).is_none())
                    .map(Place::At),
                _ => Some(match place_by_routes(device, survey) {
                    Place::At(at) if merged.beyond(at).is_some() => Place::Beyond(at),
                    place => place,
                }),
            };
            pairs[known] = place.map(|place| merged.plug(device, place));
        }
        merged.christen();
        merged
    }

    fn plug(&mut self, device: &Device, place: Place) -> usize {
        let index = self.devices.len();
        if let Place::At(at) = place
            && let Some(link) = self.devices[at.switch].links.get_mut(usize::from(at.port))
        {
            *link = Some(index);
        }
        self.devices.push(Device {
            place,
            links: vec![None; device.links.len()],
            ..device.clone()
        });
        index
    }

    /// Drops the devices for which `is_gone` holds, with all that is behind them.
    pub fn forget(&mut self, is_gone: impl Fn(usize) -> bool) {
        let mut kept: Vec<Option<usize>> = Vec::new();
        let mut devices = Vec::new();
        for (index, mut device) in std::mem::take(&mut self.devices).into_iter().enumerate() {
            let switch = match &mut device.place {
                Place::At(SwitchPort { switch, .. })
                | Place::Beyond(SwitchPort { switch, .. })
                | Place::Unrouted(switch) => Some(switch),
                Place::Partner | Place::Unknown => None,
            };
            let stays = !is_gone(index)
                && switch.is_none_or(|switch| kept[*switch].map(|new| *switch = new).is_some());
            kept.push(stays.then_some(devices.len()));
            devices.extend(stays.then_some(device));
        }
        for link in devices.iter_mut().flat_map(|device| &mut device.links) {
            *link = link.and_then(|next| kept[next]);
        }
        self.devices = devices;
    }
}
