// SPDX-License-Identifier: GPL-2.0

//! The changes that bring a rack up, in the order in which to make them.

use super::{
    change::{Action, Change},
    ids::{self, Pool},
    routing::{Router, Routes},
    scene::Scene,
    settings::{self, Need},
};
use crate::number::Count;
use crate::{
    device::mport::Target,
    fabric::{
        multicast::Ports,
        node::TAG,
        routes::{Cell, Route, in_words, ranges},
        survey::SwitchPort,
    },
    failure::tolerate,
};
use anyhow::{Context, Result};
use srioctl::event::TAG_DEVICE;
use std::collections::{BTreeSet, HashSet};

#[derive(Default)]
pub struct Plan {
    pub changes: Vec<Change>,
    /// What is wanted and cannot be done, each beginning with the device's name.
    pub obstacles: Vec<String>,
    /// For each device of the survey, the id that it will have.
    pub ids: Vec<Option<u16>>,
    /// All ids that will then have routes.
    pub promised: Vec<u16>,
}

/// A host that is in the fabric and holds a lock, with the name of the locked device.
pub fn rival<'s>(scene: &'s Scene) -> Option<(u16, &'s str)> {
    let ids = BTreeSet::from_iter(scene.survey.devices.iter().filter_map(|found| found.id));
    let host = scene.survey.mport.host_id();
    scene
        .survey
        .devices
        .iter()
        .enumerate()
        .find_map(|(index, found)| {
            let holder = found
                .lock
                .filter(|holder| *holder != host && ids.contains(holder))?;
            Some((holder, scene.name(index)))
        })
}

impl Plan {
    fn add(&mut self, scene: &Scene, index: usize, (change, text, action): Need) {
        self.changes.push(Change {
            device: scene.name(index).into(),
            change,
            text,
            index,
            action,
        });
    }

    /// A device that stops answering holds up no other.
    fn add_all(&mut self, scene: &Scene, index: usize, needs: Result<Vec<Need>>) -> Result<()> {
        match tolerate(needs)? {
            Ok(needs) => needs
                .into_iter()
                .for_each(|need| self.add(scene, index, need)),
            Err(why) => self.obstacles.push(format!("{}: {why}", scene.name(index))),
        }
        Ok(())
    }

    /// Reports name their sender by its tag, and a tag of 0 is the sign of a reset. A card's own
    /// software may use one that it has.
    fn tags(&mut self, scene: &Scene) -> Result<()> {
        let (found, known) = (&scene.survey.devices, &scene.topology.devices);
        let host = scene.survey.mport.read(Target::Local, TAG)?;
        let held = found
            .iter()
            .map(|found| found.tag & TAG_DEVICE)
            .chain([0, host & TAG_DEVICE]);
        let held: HashSet<_> = held.collect();
        let mut used: HashSet<_> = known.iter().filter_map(|device| device.tag).collect();
        used.extend(&held);
        let mut free = (1..=TAG_DEVICE).filter(|tag| !used.contains(tag));
        let mut of_switches = HashSet::new();
        let mut order = Vec::from_iter(0..found.len());
        order.sort_by_cached_key(|&index| {
            (
                !scene.is_settled(index),
                scene.topology.ports_to(&known[index]),
            )
        });
        for index in order {
            let tag = found[index].tag & TAG_DEVICE;
            let is_shared = found[index].is_switch && !of_switches.insert(tag);
            if scene.is_settled(index) || (found[index].tag != 0 && !is_shared) {
                continue;
            }
            let former = known[index]
                .tag
                .filter(|tag| known[index].has_own_tag && !held.contains(tag));
            if let Some(tag) = former.or_else(|| free.next()) {
                let action = Action::Tag(found[index].tag & !TAG_DEVICE | tag);
                self.add(
                    scene,
                    index,
                    ("tag", format!("set the tag to {tag:#x}"), action),
                );
            }
        }
        Ok(())
    }

    fn set_ids(&mut self, scene: &Scene) {
        for (index, card) in scene
            .survey
            .cards()
            .filter(|&(index, _)| !scene.is_settled(index))
        {
            let (id, text) = match (card.id, self.ids[index]) {
                (None, Some(id)) => (id, format!("set the id to {id}")),
                (Some(old), Some(id)) if old != id => {
                    (id, format!("change the id from {old} to {id}"))
                }
                (None, None) => {
                    self.obstacles
                        .push(format!("{}: no id is left for it", scene.name(index)));
                    continue;
                }
                _ => continue,
            };
            self.add(scene, index, ("id", text, Action::Id(id)));
        }
    }

    /// Makes each switch copy the packets for `id` to its `branches`.
    pub fn branch(
        &mut self,
        scene: &mut Scene,
        id: u16,
        branches: Vec<(usize, Ports)>,
        routes: &mut Routes,
    ) -> Result<()> {
        for (switch, ports) in branches {
            let mut edit = || {
                let node = scene.survey.reach(switch)?;
                let groups = scene
                    .groups
                    .get_mut(&switch)
                    .context("its masks cannot be read")?;
                let mut writes = groups.leave(id);
                let route = match ports.first() {
                    None => Some(Route::Default),
                    Some(&port) if ports.len() == 1 => Some(Route::Port(port)),
                    Some(_) => {
                        let (more, route) = groups.join(&node, id, &ports)?;
                        writes.extend(more);
                        route
                    }
                };
                routes
                    .entry(switch)
                    .or_default()
                    .extend(route.map(|route| (id, route)));
                let text = match ports.len() {
                    0 | 1 => format!("take the multicast mask from id {id}"),
                    _ => format!(
                        "copy id {id} to ports {}",
                        ranges(ports.iter().map(|&port| port.into()))
                    ),
                };
                Ok(Vec::from_iter((!writes.is_empty()).then_some((
                    "group",
                    text,
                    Action::Masks(writes),
                ))))
            };
            let needs = edit();
            self.add_all(scene, switch, needs)?;
        }
        Ok(())
    }

    /// Gives a switch its `routes` and `default`, and keeps those of the other ids `in_use`.
    pub fn route(
        &mut self,
        scene: &Scene,
        switch: usize,
        routes: &Routes,
        default: Option<Route>,
        in_use: &BTreeSet<u16>,
    ) {
        let Some(table) = &scene.survey.devices[switch].table else {
            return;
        };
        let mut wanted = routes.get(&switch).cloned().unwrap_or_default();
        let neighbours = scene.survey.devices[switch].neighbours();
        let trunks = neighbours.filter(|&(_, next, _)| scene.survey.devices[next].is_switch);
        let trunks: Vec<_> = trunks.map(|(port, ..)| port).collect();
        let (mut edits, refused) = table.plan(&wanted, in_use, &trunks);
        if !refused.is_empty() {
            wanted.retain(|id, _| !refused.contains(id));
            let (name, ids) = (scene.name(switch), ranges(refused));
            self.obstacles
                .push(format!("{name}: its route table has no room for ids {ids}"));
        }
        let mut parts = in_words(&wanted);
        let mut after = table.clone();
        for &(cell, entry) in &edits {
            after.store(cell, entry);
        }
        let known = BTreeSet::from_iter(in_use.iter().chain(wanted.keys()).copied());
        let mut aliases = after.aliases(&Vec::from_iter(known.iter().copied()), &known);
        aliases.retain(|&id| default.is_some() || after.route(id) != table.route(id));
        if !aliases.is_empty() {
            let aliases = Count(aliases.len() as u64, "unused id");
            parts.push(format!(
                "{aliases} along with those, by shared entries (see `srioctl route`)"
            ));
        }
        if let Some(route) = default {
            edits.push((Cell::Default, table.encode(route)));
            parts.push(format!("all other ids to {route}"));
        }
        if !edits.is_empty() {
            let text = format!("route {}", parts.join("; "));
            self.add(scene, switch, ("routes", text, Action::Routes(edits)));
        }
    }

    fn routes(&mut self, scene: &mut Scene, mut pool: Pool) -> Result<()> {
        let router = Router::new(scene);
        let destinations = router.destinations(&self.ids);
        let mut routes = router.missing(&destinations);
        let mut in_use = scene.ids_in_use();
        in_use.extend(destinations.iter().map(|goal| goal.id));

        // A switch is addressed by an id that passes it. The furthest come first, as theirs serves
        // those on the way too.
        let survey = &scene.survey;
        for (switch, found) in Vec::from_iter(survey.switches()).into_iter().rev() {
            let egress =
                |at: SwitchPort, id| match routes.get(&at.switch).and_then(|it| it.get(&id)) {
                    Some(&route) => route == Route::Port(at.port),
                    None => survey.devices[at.switch].route(id) == Route::Port(at.port),
                };
            let passes = |id| survey.way_to(found.parent).all(|at| egress(at, id));
            let mut ids = survey
                .address(switch, None)
                .into_iter()
                .chain(in_use.iter().copied());
            if found.parent.is_none() || ids.any(|id| id != survey.mport.host_id() && passes(id)) {
                continue;
            }
            let device = &scene.topology.devices[switch];
            let is_free =
                |&id: &u16| device.is_in_service() && destinations.iter().all(|goal| goal.id != id);
            if let Some(id) = Some(device.id)
                .filter(is_free)
                .or_else(|| pool.for_switch())
            {
                in_use.insert(id);
                for at in survey.way_to(found.parent) {
                    routes
                        .entry(at.switch)
                        .or_default()
                        .insert(id, Route::Port(at.port));
                }
            }
        }

        let groups = router
            .filed_groups()
            .map(|(id, members)| (id, router.missing_branches(id, &members)));
        let groups: Vec<_> = groups.collect();
        // Answers come back by the new routes, so the nearest switch is first.
        let switches = router
            .tree
            .order
            .iter()
            .map(|&switch| (switch, router.new_default(switch)));
        let switches: Vec<_> = switches.collect();
        for (id, branches) in groups {
            self.branch(scene, id, branches, &mut routes)?;
        }
        for (switch, default) in switches {
            self.route(scene, switch, &routes, default, &in_use);
        }
        self.promised = self.ids.iter().flatten().copied().chain(in_use).collect();
        Ok(())
    }

    /// Every lock is taken for stale: see [`rival`].
    pub fn new(scene: &mut Scene) -> Result<Self> {
        let (ids, pool) = ids::assign(scene);
        let mut plan = Self {
            ids,
            ..Self::default()
        };
        let indices = 0..scene.survey.devices.len();
        for index in indices.clone() {
            if let Some(holder) = scene.survey.devices[index].lock {
                let text = format!("clear the lock that id {holder} left");
                plan.add(scene, index, ("lock", text, Action::Unlock(holder)));
            }
        }
        plan.tags(scene)?;
        for index in indices.clone() {
            plan.add_all(scene, index, settings::ports(scene, index))?;
        }
        plan.set_ids(scene);
        plan.routes(scene, pool)?;
        for index in indices {
            let needs = match plan.ids[index] {
                _ if scene.is_settled(index) => continue,
                Some(id) => settings::start(scene, index, id),
                None if scene.survey.devices[index].is_switch => settings::switch(scene, index),
                None => continue,
            };
            if needs.is_err() {
                scene.survey.confirm(index)?;
            }
            plan.add_all(scene, index, needs)?;
        }
        Ok(plan)
    }
}
