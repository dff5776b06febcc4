// SPDX-License-Identifier: GPL-2.0

//! One switch under watch: what it has reported, set against what its registers say.

use super::{
    finding::{FoundBy, What},
    gate::Gate,
};
use crate::{
    device::mport::Mport,
    fabric::{
        changes::Setting,
        cps::{self, Origin},
        node::{IDENTITY, Node},
        port_state::PortState,
        topology::{Device, Topology},
    },
    failure::tolerate,
};
use anyhow::Result;
use srio_link::{errors, regs};
use srioctl::port_write::PortWrite;
use std::{
    collections::{HashMap, HashSet},
    mem,
    rc::Rc,
};

/// A poll reads the status of each port that has a link. One in this many, and one that a report
/// has asked for, reads everything.
const THOROUGH_POLLS: u32 = 4;

/// The reports since a sweep.
#[derive(Default)]
struct Heard {
    /// The detect bits that they account for.
    explained: HashMap<Origin, u32>,
    /// The ports whose link they say has come or gone.
    link_changes: HashSet<u8>,
}

#[derive(Default)]
pub struct Port {
    pub state: Option<PortState>,
    /// The problems as last told.
    told: Vec<&'static str>,
    /// Whether the link has been down since the healer last asked.
    pub bounced: bool,
    pub gate: Gate,
}

pub struct Switch<'a> {
    mport: &'a Mport,
    topology: Rc<Topology>,
    index: usize,
    polls: u32,
    /// Whether it needs a poll before the next sweep of all.
    pub is_due: bool,
    pub node: Option<Node<'a>>,
    plain_lanes: bool,
    pub ports: Vec<Port>,
    /// The reports since the latest poll began, and those that it acknowledged.
    heard: Heard,
    acknowledged: Heard,
    /// The detect bits that the latest poll cleared.
    cleared: Vec<(Origin, u32)>,
    /// The throttled origins, each with the setting that releases it.
    throttled: HashMap<Origin, Option<Setting>>,
    pub error: Option<String>,
    told_silent: bool,
}

impl<'a> Switch<'a> {
    pub fn new(mport: &'a Mport, topology: &Rc<Topology>, index: usize) -> Self {
        let port = |link: &Option<usize>| Port {
            told: if link.is_some() { vec![] } else { vec!["down"] },
            ..Port::default()
        };
        Self {
            mport,
            topology: topology.clone(),
            index,
            polls: 0,
            is_due: true,
            node: None,
            plain_lanes: false,
            ports: topology.devices[index].links.iter().map(port).collect(),
            heard: Heard::default(),
            acknowledged: Heard::default(),
            cleared: Vec::new(),
            throttled: HashMap::new(),
            error: None,
            told_silent: false,
        }
    }

    /// Keeps what `old` knew of the same switch.
    pub fn succeeding(self, old: Self) -> Self {
        Self {
            ports: old.ports,
            told_silent: old.told_silent,
            heard: old.heard,
            ..self
        }
    }

    fn device(&self) -> &Device {
        &self.topology.devices[self.index]
    }

    pub fn hear(&mut self, report: &PortWrite) {
        if let Some(origin) = Origin::new(report.class, report.port) {
            *self.heard.explained.entry(origin).or_default() |= origin.explained_by(report);
        }
        if report.is_link_change() {
            let changes = &mut self.heard.link_changes;
            match (report.port, report.lane) {
                (Some(port), _) => changes.extend([port]),
                (None, Some(lane)) if self.plain_lanes => changes.extend([lane / 4]),
                _ => changes.extend(0..self.ports.len() as u8),
            }
        }
    }

    /// Fails if what answers is of another kind than this switch.
    fn check_identity(&self, node: &Node) -> Result<()> {
        self.device().check_identity(node.read(IDENTITY)?)
    }

    fn apply(&self, setting: Setting, node: &Node) -> Result<Option<Setting>> {
        self.check_identity(node)?;
        setting.apply(node)
    }

    /// Stops acknowledging `origin`, which silences it, and turns a port's reports off too.
    pub fn throttle(&mut self, origin: Option<Origin>) -> Result<()> {
        let (Some(origin), Some(node)) = (origin, self.node) else {
            return Ok(());
        };
        let mut undo = None;
        if let Some(port) = origin.port().filter(|&port| port < node.ports)
            && self.device().profile.is_some()
        {
            let off = cps::port_reports(port).cleared();
            undo = tolerate(self.apply(off, &node))?.unwrap_or_default();
        }
        self.throttled.insert(origin, undo);
        Ok(())
    }

    pub fn release(&mut self, origin: Option<Origin>) -> Result<()> {
        let undo = origin.and_then(|origin| self.throttled.remove(&origin));
        if let (Some(Some(undo)), Some(node)) = (undo, self.node) {
            self.error = tolerate(self.apply(undo, &node))?
                .err()
                .or(self.error.take());
        }
        Ok(())
    }

    fn open(&mut self) -> Result<Node<'a>> {
        if let Some(node) = self.node {
            return Ok(node);
        }
        self.topology.read_tag(self.mport, self.device())?;
        let node = self.device().open(self.mport)?;
        self.plain_lanes = self.device().profile.is_some() && cps::has_plain_lanes(&node)?;
        if let Some(ingress) = self.ports.get_mut(usize::from(node.ingress)) {
            ingress.told.clear();
        }
        Ok(*self.node.insert(node))
    }

    fn read_and_acknowledge(&mut self, answering: &[u8]) -> Result<()> {
        let node = self.open()?;
        let mut lanes_changed = !self.acknowledged.link_changes.is_empty();
        self.polls = self.polls.wrapping_add(1);
        let is_thorough = self.is_due || self.polls.is_multiple_of(THOROUGH_POLLS);
        let mut origins = Vec::from_iter(Origin::SHARED.into_iter().filter(|_| is_thorough));
        let state = |(number, port): (u8, &Port)| match port.state {
            Some(old)
                if !is_thorough
                    && (!old.is_up() || node.get(regs::STATUS, number)? == old.status) =>
            {
                Ok(old)
            }
            _ => node.port_state(number),
        };
        let states: Vec<_> = (0..node.ports)
            .zip(&self.ports)
            .map(state)
            .collect::<Result<_>>()?;
        // Nothing is believed or written unless it was this switch that answered.
        let device = self.device();
        if self.topology.read_tag(self.mport, device)? == 0 || !device.has_own_tag {
            self.check_identity(&node)?;
        }
        for ((port, state), number) in self.ports.iter_mut().zip(states).zip(0..=u8::MAX) {
            lanes_changed |= port.state.is_none_or(|old| old.is_up() != state.is_up());
            port.state = Some(state);
            let origin = Origin::Port(number);
            if state.has_report_pending() || self.acknowledged.explained.contains_key(&origin) {
                origins.push(origin);
            }
            // A port to a switch that answers is only held up by what is beyond that.
            let may_hang = number != node.ingress && !answering.contains(&number);
            let has_bounced = self.acknowledged.link_changes.contains(&number);
            port.gate
                .look(&node, number, state, has_bounced, may_hang)?;
        }
        if self.device().profile.is_none() {
            return Ok(());
        }
        for origin in origins {
            let is_due = origin.port().is_some() || origin.detected(&node)? != 0;
            if is_due && !self.throttled.contains_key(&origin) {
                self.cleared.push((origin, origin.acknowledge(&node)?));
            }
        }
        if lanes_changed {
            cps::clear_lanes(&node)?;
        }
        Ok(())
    }

    /// Reads the ports, of which those in `answering` lead to sound switches, and acknowledges
    /// every event.
    pub fn poll(&mut self, reachable: bool, answering: &[u8]) -> Result<()> {
        self.acknowledged = mem::take(&mut self.heard);
        self.error = match reachable {
            true => tolerate(self.read_and_acknowledge(answering))?.err(),
            false => Some("unreachable: a port on the way is out of service".into()),
        };
        self.is_due = self.error.is_none() && self.ports.iter().any(|port| port.gate.is_in_doubt());
        Ok(())
    }

    /// Returns what the poll found that is new.
    pub fn conclude(&mut self) -> Vec<What> {
        let mut found = Vec::new();
        if mem::replace(&mut self.told_silent, self.error.is_some()) != self.told_silent {
            found.push(What::Switch {
                error: self.error.clone(),
            });
        }
        let heard = [&self.acknowledged, &self.heard];
        let explained = |origin| {
            heard
                .iter()
                .filter_map(move |heard| heard.explained.get(&origin))
        };

        for (entry, port) in self.ports.iter_mut().zip(0..=u8::MAX) {
            let Some(state) = entry.state else { continue };
            let link_reported = heard.iter().any(|heard| heard.link_changes.contains(&port));
            entry.bounced |= link_reported || !state.is_up();
            let problems = match entry.gate.is_hung() {
                true => vec!["stalled"],
                false => state.problems(),
            };
            if problems != entry.told {
                let link_moved = state.is_up() == entry.told.contains(&"down");
                let reported = link_reported
                    || (!link_moved && explained(Origin::Port(port)).any(|&bits| bits != 0));
                let found_by = if reported {
                    FoundBy::Report
                } else {
                    FoundBy::Polling
                };
                entry.told.clone_from(&problems);
                found.push(What::Port {
                    port,
                    up: state.is_up(),
                    problems,
                    found_by,
                });
            }
        }
        for (origin, bits) in self.cleared.drain(..) {
            let detect = explained(origin).fold(bits, |bits, explained| bits & !explained);
            let table = match origin {
                Origin::Port(_) => errors::PHYSICAL,
                Origin::Lt => errors::LOGICAL,
                _ => &[],
            };
            // The only vendor event that is enabled is a link coming up.
            if let Some(port) = origin.port().filter(|_| detect & cps::VENDOR_SUMMARY != 0) {
                self.ports[usize::from(port)].bounced = true;
            }
            if detect != 0 {
                let errors = errors::kinds(table, detect).map(|kind| kind.name).collect();
                let (place, found_by) = (Some(origin).into(), FoundBy::Polling);
                found.push(What::Unreported {
                    place,
                    detect,
                    errors,
                    found_by,
                });
            }
        }
        found
    }
}
