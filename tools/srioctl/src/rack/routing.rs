// SPDX-License-Identifier: GPL-2.0

//! Which routes and multicast masks the switches should have and lack.

use super::{graph::Tree, scene::Scene};
use crate::fabric::{
    multicast::Ports,
    routes::Route,
    survey::{Far, SwitchPort},
    topology::Place,
};
use srioctl::port_write::Profile;
use std::collections::{BTreeMap, HashMap, HashSet};

/// Where the packets for an id have to end.
#[derive(Clone, Copy)]
pub struct Destination {
    pub id: u16,
    pub at: SwitchPort,
    /// Whether its routes are to be left as they are, where the switch is too.
    pub is_settled: bool,
}

/// By switch and id.
pub type Routes = BTreeMap<usize, BTreeMap<u16, Route>>;

pub struct Router<'s, 'a> {
    scene: &'s Scene<'a>,
    pub tree: Tree,
    /// The rack file's routes, by switch and id. `None` drops.
    statics: HashMap<(usize, u16), Option<u8>>,
    /// For each switch, whether a route may be left to its default port.
    keeps_default: Vec<bool>,
}

impl<'s, 'a> Router<'s, 'a> {
    pub fn new(scene: &'s Scene<'a>) -> Self {
        let mut statics = HashMap::new();
        for route in &scene.topology.rack.routes {
            if let Some(switch) = scene.switch_in(route.switch)
                && route
                    .port
                    .is_none_or(|port| port < scene.survey.devices[switch].node.ports)
            {
                statics.extend(route.ids.iter().map(|&id| ((switch, id), route.port)));
            }
        }
        let mut router = Self {
            scene,
            tree: Tree::new(&scene.survey),
            statics,
            keeps_default: Vec::new(),
        };
        let devices = 0..scene.survey.devices.len();
        router.keeps_default = devices
            .map(|index| router.new_default(index).is_none())
            .collect();
        router
    }

    /// Takes the default ports as they are, and not as `up` would leave them.
    pub fn with_present_defaults(mut self) -> Self {
        self.keeps_default.fill(true);
        self
    }

    pub fn has_static(&self, id: u16) -> bool {
        self.tree
            .order
            .iter()
            .any(|&switch| self.statics.contains_key(&(switch, id)))
    }

    /// The default route that a switch should have and lacks.
    pub fn new_default(&self, switch: usize) -> Option<Route> {
        let (scene, device) = (self.scene, &self.scene.topology.devices[switch]);
        let found = &scene.survey.devices[switch];
        let table = found.table.as_ref().filter(|_| !scene.is_settled(switch))?;
        let filed = scene
            .topology
            .slot_of(device)
            .and_then(|slot| slot.default_port);
        let port = match filed.filter(|&port| port < found.node.ports) {
            Some(port) => Some(port),
            None if !table.is_blank() => return None,
            // Its reports follow the default route.
            None if device.profile == Some(Profile::Nrs1800) => Some(found.node.ingress),
            // A CPS starts by sending every unknown id to whatever is at port 0.
            None if table.default_port() == Some(0) => None,
            None => return None,
        };
        (port != table.default_port()).then_some(port.map_or(Route::Drop, Route::Port))
    }

    /// The host, the cards with their `ids`, and the cards that may only be slow to answer.
    pub fn destinations(&self, ids: &[Option<u16>]) -> Vec<Destination> {
        let (scene, survey) = (self.scene, &self.scene.survey);
        let mut all = BTreeMap::new();
        let mut add = |id: Option<u16>, at: Option<SwitchPort>, is_settled| {
            if let (Some(id), Some(at)) = (id, at) {
                all.entry(id).or_insert(Destination { id, at, is_settled });
            }
        };
        add(Some(scene.host), self.host_port(), false);
        for (index, card) in survey.cards() {
            add(ids[index], card.parent, scene.is_settled(index));
        }
        // One that takes only its own id answers once that is routed to it.
        for (index, device) in scene.topology.devices.iter().enumerate().skip(ids.len()) {
            if let Place::At(at) = device.place
                && scene.is_present(at.switch)
                && !device.is_switch()
                && (scene.is_settled(index) || (device.is_in_service() && scene.is_silent(at)))
            {
                add(Some(device.id), Some(at), !scene.is_silent(at));
            }
        }
        for slot in &scene.topology.rack.slots {
            let at = slot.at.and_then(|at| scene.port_at(at));
            add(slot.id, at.filter(|&at| scene.is_silent(at)), false);
        }
        all.into_values().collect()
    }

    pub fn host_port(&self) -> Option<SwitchPort> {
        let (switch, found) = self.scene.survey.switches().next()?;
        let port = found.node.ingress;
        Some(SwitchPort { switch, port })
    }

    /// A switch's port for `id` if nothing but the rack file's routes is applied.
    fn standing(&self, switch: usize, id: u16) -> Option<u8> {
        let found = &self.scene.survey.devices[switch];
        match (self.statics.get(&(switch, id)), found.route(id)) {
            (Some(&port), _) => port,
            (None, Route::Default) if !self.keeps_default[switch] => None,
            (None, _) => found.egress(id),
        }
    }

    /// For each switch, whether `egress` takes packets from there to `goal`, or to a switch that
    /// drops them on purpose.
    pub fn arrivals(&self, goal: Destination, egress: impl Fn(usize) -> Option<u8>) -> Vec<bool> {
        let survey = &self.scene.survey;
        let card = survey.beyond(goal.at);
        let mut verdicts = vec![None; survey.devices.len()];
        for &first in &self.tree.order {
            let (mut switch, mut way) = (first, Vec::new());
            let arrives = loop {
                if let Some(verdict) = verdicts[switch] {
                    break verdict;
                }
                // To come here again is to go round in a circle.
                verdicts[switch] = Some(false);
                way.push(switch);
                let Some(at) = egress(switch).map(|port| SwitchPort { switch, port }) else {
                    break self.statics.get(&(switch, goal.id)) == Some(&None);
                };
                match survey.port(at).far {
                    Far::Device(next, _) if survey.devices[next].is_switch => switch = next,
                    Far::Device(next, _) => break Some(next) == card,
                    _ => break at == goal.at,
                }
            };
            way.into_iter()
                .for_each(|switch| verdicts[switch] = Some(arrives));
        }
        verdicts
            .into_iter()
            .map(|verdict| verdict == Some(true))
            .collect()
    }

    fn want(&self, routes: &mut Routes, switch: usize, id: u16, port: Option<u8>) {
        let found = &self.scene.survey.devices[switch];
        let is_passing = found.route(id) == Route::Default && !self.keeps_default[switch];
        if found.table.is_some() && (found.egress(id) != port || is_passing) {
            routes
                .entry(switch)
                .or_default()
                .insert(id, port.map_or(Route::Drop, Route::Port));
        }
    }

    /// The routes to change so that every switch reaches every destination. One that works stays.
    pub fn missing(&self, destinations: &[Destination]) -> Routes {
        let (scene, mut routes) = (self.scene, Routes::new());
        for &goal in destinations {
            let arrives = self.arrivals(goal, |switch| self.standing(switch, goal.id));
            let towards = self.tree.towards(goal.at);
            for &switch in &self.tree.order {
                let port = match self.statics.get(&(switch, goal.id)) {
                    _ if goal.is_settled && scene.is_settled(switch) => continue,
                    Some(&port) => port,
                    None if arrives[switch] => continue,
                    None => towards[switch],
                };
                self.want(&mut routes, switch, goal.id, port);
            }
        }
        // A card must not get what is sent to its former id, or to the card that belongs in its slot.
        let goals = HashSet::<_>::from_iter(destinations.iter().map(|goal| goal.id));
        for (index, card) in scene
            .survey
            .cards()
            .filter(|&(index, _)| !scene.is_settled(index))
        {
            let filed = scene.topology.devices[index]
                .slot
                .and_then(|slot| scene.topology.rack.slots[slot].id);
            for id in card
                .id
                .into_iter()
                .chain(filed)
                .filter(|id| !goals.contains(id))
            {
                if let Some(at) = card.parent
                    && destinations.iter().any(|goal| goal.at == at)
                    && scene.survey.devices[at.switch].route(id) == Route::Port(at.port)
                {
                    self.want(&mut routes, at.switch, id, None);
                }
            }
        }
        for (&(switch, id), &port) in &self.statics {
            if !scene.is_settled(switch) {
                self.want(&mut routes, switch, id, port);
            }
        }
        routes
    }

    /// The members of each of the rack file's groups that can be placed, by the group's id.
    pub fn filed_groups(&self) -> impl Iterator<Item = (u16, Vec<SwitchPort>)> {
        let rack = &self.scene.topology.rack;
        // A mask with a port that has no link would stall the whole group.
        let port = |member: &Option<usize>| match *member {
            Some(slot) => {
                let (scene, card) = (self.scene, self.scene.occupants[slot]?);
                let device = &scene.topology.devices[card];
                let counts =
                    scene.is_present(card) || scene.is_settled(card) || scene.may_be_there(card);
                scene
                    .topology
                    .slot_of(device)
                    .and(device.upstream())
                    .filter(|at| counts && scene.is_present(at.switch))
            }
            None => self.host_port(),
        };
        rack.groups
            .iter()
            .map(move |group| (group.id, group.members.iter().filter_map(port).collect()))
    }

    /// The switches that do not copy the packets for `id` towards `members`, each with its ports.
    pub fn missing_branches(&self, id: u16, members: &[SwitchPort]) -> Vec<(usize, Ports)> {
        let ways: Vec<_> = members.iter().map(|&at| self.tree.towards(at)).collect();
        let branches =
            |&switch: &usize| (switch, ways.iter().filter_map(|way| way[switch]).collect());
        let wanted = self.tree.order.iter().map(branches);
        wanted
            .filter(|(switch, ports)| self.branches(*switch, id) != *ports)
            .collect()
    }

    /// The ports to which a switch copies the packets for `id`.
    pub fn branches(&self, switch: usize, id: u16) -> Ports {
        let mask = self
            .scene
            .groups
            .get(&switch)
            .and_then(|groups| groups.ports(id));
        mask.cloned()
            .unwrap_or_else(|| match self.scene.survey.devices[switch].route(id) {
                Route::Port(port) => [port].into(),
                _ => Ports::new(),
            })
    }

    /// The cards, or with `None` the host, that a group's packets are copied to.
    pub fn members(&self, id: u16) -> Vec<Option<usize>> {
        let survey = &self.scene.survey;
        let mut members = Vec::new();
        for &switch in &self.tree.order {
            for port in self.branches(switch, id) {
                match survey.port(SwitchPort { switch, port }).far {
                    Far::Host => members.push(None),
                    Far::Device(card, _) if !survey.devices[card].is_switch => {
                        members.push(Some(card))
                    }
                    _ => {}
                }
            }
        }
        members
    }
}
