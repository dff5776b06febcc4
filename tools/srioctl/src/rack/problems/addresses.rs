// SPDX-License-Identifier: GPL-2.0

//! Ids and routes that do not take a packet to its card.

use super::list::{Kind, Problems, RUN_UP, place_of};
use crate::rack::{routing::Router, scene::Scene};
use crate::{
    device::mport::Target,
    fabric::{
        node::TAG,
        routes::{Route, in_words},
        topology::TO_ENDPOINT,
    },
    failure::tolerate,
};
use anyhow::Result;
use std::collections::BTreeMap;

impl Problems {
    /// Returns the id of each card that has one to itself.
    pub(super) fn ids(&mut self, scene: &Scene) -> Vec<Option<u16>> {
        let survey = &scene.survey;
        let mut holders = BTreeMap::<_, Vec<_>>::new();
        for (index, card) in survey.cards() {
            match card.id {
                Some(id) => holders.entry(id).or_default().push(index),
                None => self.add(Kind::NoId, place_of(scene, index), "it has no id", RUN_UP),
            }
        }
        let mut ids = vec![None; survey.devices.len()];
        for (id, mut cards) in holders {
            cards.sort_by_key(|&card| survey.end_of(id) != Some(card));
            let owner = match id == survey.mport.host_id() {
                true => "the host".into(),
                false => {
                    let owner = cards.remove(0);
                    ids[owner] = Some(id);
                    place_of(scene, owner)
                }
            };
            for card in cards {
                let text = format!("it has the duplicate id {id}, like {owner}");
                let advice = "give it another in the rack file, and run `srioctl up`";
                self.add(Kind::DuplicateId, place_of(scene, card), text, advice);
            }
        }
        ids
    }

    pub(super) fn routes(&mut self, scene: &Scene, ids: &[Option<u16>]) {
        let router = Router::new(scene).with_present_defaults();
        let mut destinations = router.destinations(ids);
        destinations.retain(|goal| !scene.is_silent(goal.at));
        let missing = router.missing(&destinations);
        for (&switch, routes) in &missing {
            let text = format!(
                "routes are missing or wrong: {}",
                in_words(routes).join("; ")
            );
            self.add(Kind::Route, scene.name(switch).into(), text, RUN_UP);
        }
        for goal in destinations {
            let after = |switch| match missing.get(&switch).and_then(|routes| routes.get(&goal.id))
            {
                Some(&Route::Port(port)) => Some(port),
                Some(_) => None,
                None => scene.survey.devices[switch].egress(goal.id),
            };
            let arrives = router.arrivals(goal, after);
            let mut switches = router
                .tree
                .order
                .iter()
                .filter(|&&switch| scene.survey.devices[switch].table.is_some());
            if router.has_static(goal.id)
                && let Some(&switch) = switches.find(|&&switch| !arrives[switch])
            {
                let text = format!(
                    "the rack file's routes do not take id {} to its card",
                    goal.id
                );
                self.add(Kind::Route, scene.name(switch).into(), text, "correct them");
            }
        }
        self.filed_routes(scene, &router);
    }

    /// The rack file's routes, default ports and groups.
    fn filed_routes(&mut self, scene: &Scene, router: &Router) {
        for route in &scene.topology.rack.routes {
            if let (Some(switch), Some(port)) = (scene.switch_in(route.switch), route.port)
                && port >= scene.survey.devices[switch].node.ports
            {
                let text = format!("a route names port {port}, which it lacks");
                self.add(
                    Kind::Route,
                    scene.name(switch).into(),
                    text,
                    "correct the rack file",
                );
            }
        }
        for (switch, found) in scene.survey.switches() {
            let slot = scene.topology.slot_of(&scene.topology.devices[switch]);
            match (&found.table, slot.and_then(|slot| slot.default_port)) {
                (None, _) => self.add(
                    Kind::Route,
                    scene.name(switch).into(),
                    "its routes cannot be read",
                    "run this as root",
                ),
                (Some(table), Some(port)) if table.default_port() != Some(port) => {
                    self.add(
                        Kind::Route,
                        scene.name(switch).into(),
                        format!("its default port is not {port}"),
                        RUN_UP,
                    );
                }
                _ => {}
            }
        }
        let is_whole = |id| {
            let groups = scene
                .topology
                .rack
                .groups
                .iter()
                .filter(|group| group.id == id);
            let mut members = groups.flat_map(|group| group.members.iter().flatten());
            members.all(|&slot| scene.occupants[slot].is_some_and(|card| scene.is_present(card)))
        };
        // A member that is missing has a line already.
        for (id, members) in router.filed_groups().filter(|&(id, _)| is_whole(id)) {
            for (switch, _) in router.missing_branches(id, &members) {
                let text = format!("it does not copy group {id} to just its members");
                self.add(Kind::Group, scene.name(switch).into(), text, RUN_UP);
            }
        }
    }

    /// Asks each card by its own id and with nothing borrowed, as a client would.
    pub(super) fn reach(&mut self, scene: &mut Scene, ids: &[Option<u16>]) -> Result<()> {
        scene.survey.give_back()?;
        let survey = &scene.survey;
        let has_route_problem = self.0.iter().any(|it| it.problem == Kind::Route);
        for (index, card) in survey.cards().filter(|_| !has_route_problem) {
            let Some(id) = ids[index].filter(|&id| survey.end_of(id) == Some(index)) else {
                continue;
            };
            let target = Target::Remote {
                id,
                hops: TO_ENDPOINT,
            };
            if tolerate(survey.mport.read(target, TAG))? != Ok(card.tag) {
                let text = format!("it does not answer at its id {id}");
                self.add(
                    Kind::Silent,
                    place_of(scene, index),
                    text,
                    "follow the way with `srioctl route trace`",
                );
            }
        }
        Ok(())
    }
}
