// SPDX-License-Identifier: GPL-2.0

//! A survey with the names and wishes that go with it.

use crate::{
    device::mport::Mport,
    fabric::{
        multicast::Groups,
        survey::{Far, Survey, SwitchPort},
        topology::{Place, Topology},
    },
    failure::tolerate,
};
use anyhow::Result;
use srioctl::rack_file::Socket;
use std::collections::{BTreeMap, BTreeSet};

/// Which devices may be changed.
#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    Everything,
    /// Those that have never been in service, and the routes to them.
    Newcomers,
}

pub struct Scene<'a> {
    pub survey: Survey<'a>,
    /// Begins with the devices of the survey, under the same indices.
    pub topology: Topology,
    /// For each slot of the rack file, the device in it, whether or not that answers.
    pub occupants: Vec<Option<usize>>,
    /// By switch, for those whose masks could be read.
    pub groups: BTreeMap<usize, Groups>,
    pub scope: Scope,
    /// The id that the host has, or in a dry run would be given.
    pub host: u16,
}

impl<'a> Scene<'a> {
    /// A look without the multicast groups.
    pub fn glance(mport: &'a Mport, known: &Topology, scope: Scope) -> Result<Self> {
        let (survey, topology) = known.survey(mport)?;
        Ok(Self {
            occupants: topology.occupants(),
            survey,
            topology,
            groups: BTreeMap::new(),
            scope,
            host: mport.host_id(),
        })
    }

    pub fn look(mport: &'a Mport, known: &Topology, scope: Scope) -> Result<Self> {
        let mut scene = Self::glance(mport, known, scope)?;
        scene.read_groups(None).map(|()| scene)
    }

    /// Reads what the switches do with `id`, if the look may have missed that.
    pub fn learn_of(&mut self, id: u16) -> Result<()> {
        for switch in 0..self.survey.devices.len() {
            self.survey.load_routes(switch, [id].into_iter())?;
        }
        self.read_groups(Some(id))
    }

    fn read_groups(&mut self, extra: Option<u16>) -> Result<()> {
        let Self {
            survey,
            topology,
            groups,
            ..
        } = self;
        let mut hints = survey.ids_in_use();
        hints.extend(topology.rack.ids().chain(extra));
        let group_ids = BTreeSet::from_iter(
            topology
                .rack
                .groups
                .iter()
                .map(|group| group.id)
                .chain(extra),
        );
        for switch in 0..survey.devices.len() {
            if let Some(table) = survey.devices[switch].table.clone() {
                let hints = if table.is_selected() {
                    &group_ids
                } else {
                    &hints
                };
                let read = survey
                    .reach(switch)
                    .and_then(|node| Groups::read(&node, &table, hints));
                match tolerate(read)? {
                    Ok(read) => drop(groups.insert(switch, read)),
                    Err(_) => survey.confirm(switch)?,
                }
            }
        }
        Ok(())
    }

    /// What is plugged into a port, for people.
    pub fn far_name(&self, at: SwitchPort) -> &str {
        let port = self.survey.port(at);
        match (&port.far, self.topology.beyond(at)) {
            (Far::Host, _) => "host",
            (&Far::Device(next, _), _) | (_, Some(next)) => self.name(next),
            _ if port.state.is_up() => "unknown",
            _ => "empty",
        }
    }

    /// The card that has `id`: of several, the one that the host's packets reach.
    pub fn card_with(&self, id: u16) -> Option<usize> {
        let mut indices = self
            .survey
            .end_of(id)
            .into_iter()
            .chain(0..self.survey.devices.len());
        indices.find(|&index| self.survey.devices[index].id == Some(id))
    }

    pub fn name(&self, index: usize) -> &str {
        &self.topology.devices[index].name
    }

    pub fn is_present(&self, index: usize) -> bool {
        index < self.survey.devices.len()
    }

    /// Whether the device is to be left as it is.
    pub fn is_settled(&self, index: usize) -> bool {
        self.scope == Scope::Newcomers && self.topology.devices[index].is_in_service()
    }

    /// The switch in a slot of the rack file, if it answers and is of the right kind.
    pub fn switch_in(&self, slot: usize) -> Option<usize> {
        self.occupants[slot]
            .filter(|&index| self.is_present(index) && self.survey.devices[index].is_switch)
    }

    /// The port that the rack file means, if its switch answers and has it.
    pub fn port_at(&self, socket: Socket) -> Option<SwitchPort> {
        let (switch, port) = (self.switch_in(socket.switch)?, socket.port);
        (port < self.survey.devices[switch].node.ports).then_some(SwitchPort { switch, port })
    }

    /// Whether a link is up at `at`, and nothing has answered there.
    pub fn is_silent(&self, at: SwitchPort) -> bool {
        self.is_present(at.switch)
            && self.survey.devices[at.switch]
                .ports
                .get(usize::from(at.port))
                .is_some_and(|port| port.state.is_up() && !port.far.is_known())
    }

    /// Whether a known device that was not found may yet be there.
    pub fn may_be_there(&self, index: usize) -> bool {
        let device = &self.topology.devices[index];
        let mut way = self.topology.path_to(device);
        match way.find(|at| self.is_present(at.switch)) {
            Some(at) => self.is_silent(at),
            None => device.place == Place::Partner || device.upstream().is_some(),
        }
    }

    /// The ids of the multicast groups: those of the rack file, and those that a switch has.
    pub fn group_ids(&self) -> BTreeSet<u16> {
        let held = self.groups.values().flat_map(Groups::all).map(|(id, _)| id);
        held.chain(self.topology.rack.groups.iter().map(|group| group.id))
            .collect()
    }

    /// Every id whose routes must stay as they are, unless they are changed on purpose.
    pub fn ids_in_use(&self) -> BTreeSet<u16> {
        let known = self
            .topology
            .devices
            .iter()
            .filter(|device| device.is_routed);
        let mut ids = self.survey.ids_in_use();
        ids.extend(known.map(|device| device.id).chain(self.group_ids()));
        ids.extend(
            self.topology
                .rack
                .routes
                .iter()
                .flat_map(|route| &route.ids),
        );
        ids.insert(self.host);
        ids.remove(&self.survey.mport.unassigned_id());
        ids
    }

    /// Notes in the topology what a switch needs after a reset and `watch` cannot read undisturbed.
    pub fn note_replays(&mut self) {
        for (index, found) in self.survey.switches() {
            if let Some(table) = found.table.as_ref().filter(|table| !table.is_blank()) {
                let mut replay = self
                    .groups
                    .get(&index)
                    .map(Groups::replay)
                    .unwrap_or_default();
                if table.is_selected() {
                    replay.extend(table.replay());
                }
                self.topology.devices[index].replay = replay;
            }
        }
    }
}
