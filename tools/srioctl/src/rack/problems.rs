// SPDX-License-Identifier: GPL-2.0

//! What is wrong with a rack, where, and what to do about it.

use super::{plan::rival, routing::Router, scene::Scene, settings};
use crate::{
    device::mport::Target,
    fabric::{
        error_rate::Errors,
        models,
        node::{Node, TAG},
        routes::{Route, by_route, ranges},
        survey::{Far, SwitchPort},
        topology::TO_ENDPOINT,
    },
    failure::tolerate,
};
use anyhow::Result;
use serde::Serialize;
use srio_link::regs::status;
use srioctl::rack_file::{Slot, Socket};
use std::{
    collections::{BTreeMap, HashMap},
    fmt, thread,
    time::Duration,
};

/// The time between two readings of the error counters.
const SAMPLE: Duration = Duration::from_millis(250);
/// A counter that loses one each second stands this high only after a burst, or a long bad spell.
const MANY_ERRORS: u8 = 8;

const RUN_UP: &str = "run `srioctl up`";
const RESEAT: &str = "reseat the card, and check its connector";

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Missing,
    WrongCard,
    Silent,
    Stopped,
    NoId,
    WrongId,
    DuplicateId,
    Route,
    Group,
    Unexpected,
    Cabling,
    Width,
    Errors,
    Reports,
    Lock,
}

impl Kind {
    /// Whether it keeps a card from being reached as it should be.
    pub fn is_grave(self) -> bool {
        (self as u8) <= Self::Group as u8
    }
}

#[derive(Serialize)]
pub struct Problem {
    pub problem: Kind,
    pub place: String,
    pub text: String,
    pub advice: String,
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}; {}", self.place, self.text, self.advice)
    }
}

#[derive(Default)]
struct Problems(Vec<Problem>);

/// A device and where it is plugged in.
fn place_of(scene: &Scene, index: usize) -> String {
    let device = &scene.topology.devices[index];
    format!(
        "{} at {}",
        device.name,
        scene.topology.port_name(device.upstream())
    )
}

/// A port and what is plugged into it.
fn link_at(scene: &Scene, at: SwitchPort) -> String {
    let far = match scene.topology.beyond(at) {
        Some(next) => format!(" to {}", scene.name(next)),
        None if scene.survey.port(at).far == Far::Host => " to the host".into(),
        None => String::new(),
    };
    scene.topology.port_name(Some(at)) + &far
}

/// Every port of a switch that has a link, and a card's if there is no switch.
fn live_ports(scene: &Scene) -> Vec<SwitchPort> {
    let devices = scene.survey.devices.iter().enumerate();
    let devices = devices.filter(|(index, found)| found.is_switch || *index == 0);
    let ports = devices.flat_map(|(switch, found)| {
        (0..found.node.ports).map(move |port| SwitchPort { switch, port })
    });
    ports
        .filter(|&at| scene.survey.port(at).state.is_up())
        .collect()
}

impl Problems {
    fn add(&mut self, problem: Kind, place: String, text: impl Into<String>, advice: &str) {
        let (text, advice) = (text.into(), advice.into());
        self.0.push(Problem {
            problem,
            place,
            text,
            advice,
        });
    }

    /// A device that should be at `at` and was not found. A port with a link speaks for itself.
    fn absent(&mut self, scene: &Scene, place: String, at: Option<SwitchPort>) {
        let port = at.filter(|at| scene.is_present(at.switch));
        let port = port.and_then(|at| {
            scene.survey.devices[at.switch]
                .ports
                .get(usize::from(at.port))
        });
        let (text, advice) = match port.map(|port| port.state) {
            Some(state) if state.is_disabled() => {
                ("it is missing: the port is disabled", "enable the port")
            }
            Some(state) if !state.is_up() => (
                "it is missing: the link is down",
                "check that it is in its slot and has power",
            ),
            Some(_) => return,
            None => (
                "it is missing: there is no way to that port",
                "see to what is in front of it",
            ),
        };
        self.add(Kind::Missing, place, text, advice);
    }

    fn slot(&mut self, scene: &Scene, slot: &Slot, index: usize) {
        let (found, place) = (&scene.survey.devices[index], || place_of(scene, index));
        if !slot.fits(found.is_switch, found.node.identity) {
            let kind = |is_switch| if is_switch { "switch" } else { "card" };
            let identity = slot.identity.map(|it| format!(" of identity {it:#010x}"));
            let text = format!(
                "{} belongs here, a {}{}, and this is a {} of identity {:#010x} ({})",
                slot.name,
                kind(slot.is_switch),
                identity.unwrap_or_default(),
                kind(found.is_switch),
                found.node.identity,
                models::name(found.node.identity, found.profile),
            );
            return self.add(
                Kind::WrongCard,
                place(),
                text,
                "swap it, or correct the rack file",
            );
        }
        if let (Some(wanted), Some(id)) = (slot.id, found.id)
            && wanted != id
        {
            self.add(
                Kind::WrongId,
                place(),
                format!("it has id {id} in place of {wanted}"),
                RUN_UP,
            );
        }
        if slot.uplink.is_some_and(|port| port >= found.node.ports)
            || slot
                .default_port
                .is_some_and(|port| port >= found.node.ports)
        {
            let text = format!("it has only {} ports", found.node.ports);
            self.add(Kind::Cabling, place(), text, "correct the rack file");
        }
    }

    fn devices(&mut self, scene: &Scene) {
        let (topology, rack) = (&scene.topology, &scene.topology.rack);
        for (slot, &occupant) in rack.slots.iter().zip(&scene.occupants) {
            match occupant.filter(|&index| scene.is_present(index)) {
                Some(index) => self.slot(scene, slot, index),
                None => {
                    let port = slot
                        .at
                        .map(|at| format!("{} port {}", rack.slots[at.switch].name, at.port));
                    let place = format!(
                        "{} at {}",
                        slot.name,
                        port.as_deref().unwrap_or("the host's port")
                    );
                    self.absent(scene, place, slot.at.and_then(|at| scene.port_at(at)));
                }
            }
        }
        for (index, device) in topology
            .devices
            .iter()
            .enumerate()
            .filter(|(_, it)| it.slot.is_none())
        {
            match (scene.is_present(index), rack.slots.is_empty()) {
                (false, true) => self.absent(scene, place_of(scene, index), device.upstream()),
                (true, false) => {
                    let advice = "add it; `srioctl save` prints its lines";
                    self.add(
                        Kind::Unexpected,
                        place_of(scene, index),
                        "it is not in the rack file",
                        advice,
                    );
                }
                _ => {}
            }
        }
    }

    /// The links between switches, against the rack file.
    fn cabling(&mut self, scene: &Scene) {
        let rack = &scene.topology.rack;
        let uplinks = rack.slots.iter().enumerate().filter_map(|(switch, slot)| {
            let port = slot.uplink?;
            Some((slot.at, Socket { switch, port }))
        });
        for (near, far) in uplinks.chain(
            rack.links
                .iter()
                .map(|link| (Some(link.ends[0]), link.ends[1])),
        ) {
            let expected = match near.map(|near| scene.port_at(near)) {
                None => Far::Host,
                Some(Some(near)) => Far::Device(near.switch, near.port),
                Some(None) => continue,
            };
            if let Some(at) = scene
                .port_at(far)
                .filter(|&at| scene.survey.port(at).far != expected)
            {
                let text = format!("it has no working link to {}", rack.place(near));
                self.add(
                    Kind::Cabling,
                    scene.topology.port_name(Some(at)),
                    text,
                    "check the cable",
                );
            }
        }
    }

    fn ports(&mut self, scene: &Scene) {
        let rack = &scene.topology.rack;
        let mut names = HashMap::new();
        for slot in &rack.slots {
            names.extend(
                slot.at
                    .and_then(|at| scene.port_at(at))
                    .map(|at| ((at.switch, at.port), &slot.name)),
            );
        }
        for at in live_ports(scene) {
            let port = scene.survey.port(at);
            let place = || match names.get(&(at.switch, at.port)) {
                Some(name) if scene.topology.beyond(at).is_none() => {
                    format!("{} to {name}", link_at(scene, at))
                }
                _ => link_at(scene, at),
            };
            if !port.state.carries_traffic() && port.far != Far::Host {
                let text = format!("the port is {}", port.state.problems().join(", "));
                self.add(
                    Kind::Stopped,
                    place(),
                    text,
                    "run `srioctl up`; if that does not help, reset the card",
                );
            } else if port.far == Far::OutOfStep {
                let text = "the port is as good as stopped, since the ackIDs are out of step";
                self.add(Kind::Stopped, place(), text, RUN_UP);
            } else if let Far::Silent(why) = &port.far {
                let text = match port.state.is_held() {
                    true => "the link is up, but the card takes no packets".into(),
                    false => format!("the link is up, but the card is silent ({})", why),
                };
                let advice = "reset it, or if it takes only its own id, put that in the rack file";
                self.add(Kind::Silent, place(), text, advice);
            } else if port.state.status & (status::DEGRADED | status::FAILED) != 0 {
                let text = format!("the port is {}", port.state.problems().join(", "));
                self.add(Kind::Errors, place(), text, RESEAT);
            }
        }
    }

    fn widths(&mut self, scene: &Scene, host_lanes: u8) {
        let (rack, survey) = (&scene.topology.rack, &scene.survey);
        let slots = rack.slots.iter().map(|slot| (slot.at, slot.width));
        let links = rack
            .links
            .iter()
            .map(|link| (Some(link.ends[0]), link.width));
        let mut filed = HashMap::new();
        for (socket, width) in slots.chain(links) {
            let at = match socket {
                Some(socket) => scene.port_at(socket),
                None => survey.devices.first().map(|it| SwitchPort {
                    switch: 0,
                    port: it.node.ingress,
                }),
            };
            filed.extend(at.map(|at| (at.switch, at.port)).zip(width));
        }
        for at in live_ports(scene) {
            let port = survey.port(at);
            let (mut wanted, mut usable) =
                (filed.get(&(at.switch, at.port)), port.state.usable_lanes());
            match port.far {
                // The other end speaks for this link.
                Far::Device(next, far_port)
                    if (next, far_port) < (at.switch, at.port)
                        && survey.devices[next].is_switch =>
                {
                    continue;
                }
                Far::Device(switch, port) => {
                    usable = usable.min(
                        survey
                            .port(SwitchPort { switch, port })
                            .state
                            .usable_lanes(),
                    );
                    wanted = wanted.or(filed.get(&(switch, port)));
                }
                Far::Host => usable = usable.min(host_lanes),
                _ => usable = 1,
            }
            if let Some(width) = port.state.width()
                && wanted.map_or(width.lanes() < usable, |&lanes| width.lanes() != lanes)
            {
                let text = format!(
                    "the link is {}, and should be {}x",
                    width.name(),
                    wanted.unwrap_or(&usable)
                );
                self.add(Kind::Width, link_at(scene, at), text, RESEAT);
            }
        }
    }

    /// Returns the id of each card that has one to itself.
    fn ids(&mut self, scene: &Scene) -> Vec<Option<u16>> {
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

    fn routes(&mut self, scene: &Scene, ids: &[Option<u16>]) {
        let router = Router::new(scene).with_present_defaults();
        let mut destinations = router.destinations(ids);
        destinations.retain(|goal| !scene.is_silent(goal.at));
        let missing = router.missing(&destinations);
        for (&switch, routes) in &missing {
            let words = |(route, ids)| format!("{} to {route}", ranges(ids));
            let parts: Vec<_> = by_route(routes.clone()).into_iter().map(words).collect();
            let text = format!("routes are missing or wrong: {}", parts.join("; "));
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
    fn reach(&mut self, scene: &mut Scene, ids: &[Option<u16>]) -> Result<()> {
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

    fn counts(scene: &mut Scene, ports: &[SwitchPort]) -> Result<Vec<u8>> {
        let count = |&at: &SwitchPort| {
            let errors = scene
                .survey
                .reach(at.switch)
                .and_then(|node| Errors::read(&node, at.port));
            let rate = tolerate(errors)?
                .ok()
                .flatten()
                .and_then(|errors| errors.rate);
            Ok(rate.map_or(0, |(count, _)| count))
        };
        ports.iter().map(count).collect()
    }

    fn errors(&mut self, scene: &mut Scene) -> Result<()> {
        let ports = live_ports(scene);
        let before = Self::counts(scene, &ports)?;
        thread::sleep(SAMPLE);
        let after = Self::counts(scene, &ports)?;
        for ((at, before), after) in ports.into_iter().zip(before).zip(after) {
            if after > before || after >= MANY_ERRORS {
                let text = format!("errors are growing: its counter is at {after}");
                self.add(Kind::Errors, link_at(scene, at), text, RESEAT);
            }
        }
        Ok(())
    }

    fn management(&mut self, scene: &mut Scene) -> Result<()> {
        for index in 0..scene.survey.devices.len() {
            if scene.topology.rack.reports.is_some()
                && let Ok(Some(id)) = tolerate(settings::new_report_target(scene, index))?
            {
                self.add(
                    Kind::Reports,
                    scene.name(index).into(),
                    format!("it does not report to id {id}"),
                    RUN_UP,
                );
            }
            if let Some(holder) = scene.survey.devices[index]
                .lock
                .filter(|_| rival(scene).is_none())
            {
                let text = format!("it is locked by id {holder}, which is not there");
                self.add(Kind::Lock, place_of(scene, index), text, RUN_UP);
            }
        }
        Ok(())
    }
}

/// Everything, or unless `is_thorough` what takes no waiting.
pub fn find(scene: &mut Scene, is_thorough: bool) -> Result<Vec<Problem>> {
    let mut problems = Problems::default();
    let host = scene.survey.mport.host_id();
    if let Far::Silent(why) = &scene.survey.partner {
        let text = format!("nothing answers: {why}");
        problems.add(
            Kind::Silent,
            scene.topology.port_name(None),
            text,
            "see `srioctl status`",
        );
        return Ok(problems.0);
    }
    if let Some(wanted) = scene.topology.rack.host_id.filter(|&wanted| wanted != host) {
        problems.add(
            Kind::WrongId,
            "the host".into(),
            format!("it has id {host} in place of {wanted}"),
            RUN_UP,
        );
    }
    problems.devices(scene);
    problems.ports(scene);
    problems.cabling(scene);
    let host_port = Node::open(scene.survey.mport, Target::Local)?;
    problems.widths(
        scene,
        host_port
            .port_state(scene.survey.mport.index())?
            .usable_lanes(),
    );
    let ids = problems.ids(scene);
    problems.routes(scene, &ids);
    if is_thorough {
        problems.management(scene)?;
        problems.errors(scene)?;
    }
    problems.reach(scene, &ids)?;
    Ok(problems.0)
}
