// SPDX-License-Identifier: GPL-2.0

//! What `watch` keeps, and how it passes from one topology to the next.

use super::finding::{Finding, What};
use super::flood::Floods;
use super::heal::Healer;
use super::newcomers::Newcomers;
use super::switches::Switches;
use crate::{
    device::{log::Log, mport::Mport},
    fabric::{survey::SwitchPort, topology::Topology},
    failure::warn,
    files,
    output::Output,
};
use anyhow::Result;
use srio_link::State;
use srioctl::event::Decoder;
use std::{collections::HashMap, fs, os::unix::fs::MetadataExt, rc::Rc, time::Instant};

pub(super) struct Watch<'a> {
    pub(super) mport: &'a Mport,
    pub(super) log: &'a Log,
    pub(super) output: &'a mut Output,
    pub(super) topology: Rc<Topology>,
    /// Tells one map that `up` has left from the next.
    pub(super) map_version: Option<(u64, i64, i64)>,
    pub(super) decoder: Rc<Decoder>,
    pub(super) switches: Switches<'a>,
    pub(super) senders: HashMap<u32, Option<usize>>,
    pub(super) floods: Floods,
    pub(super) healer: Option<Healer<'a>>,
    pub(super) newcomers: Newcomers,
    pub(super) host_down_since: Option<Instant>,
    /// Whether all switches need a poll before their time.
    pub(super) sweep_wanted: bool,
}

pub(super) fn map_version(port: u8) -> Option<(u64, i64, i64)> {
    let map = fs::metadata(files::map(port)).ok()?;
    Some((map.ino(), map.mtime(), map.mtime_nsec()))
}

impl Watch<'_> {
    /// Polling is only for what was not reported. So that a large rack does not take the CPU, its
    /// periods are this many times longer.
    pub(super) fn stretch(&self) -> f32 {
        (self.switches.0.len().max(1) as f32).powf(0.75)
    }

    /// Goes on with another topology, and keeps what is known of the devices that stay.
    pub(super) fn adopt(&mut self, topology: Topology) -> Result<()> {
        self.release(true)?;
        let key = |topology: &Topology, index: usize| {
            let device = &topology.devices[index];
            (
                topology.ports_to(device),
                device.identity,
                device.id,
                device.is_routed,
            )
        };
        let old = (0..self.topology.devices.len()).map(|index| (key(&self.topology, index), index));
        let mut old: HashMap<_, _> = old.collect();
        let former: Vec<_> = (0..topology.devices.len())
            .map(|index| old.remove(&key(&topology, index)))
            .collect();

        self.map_version = map_version(topology.port);
        (self.decoder, self.senders) = (Rc::new(topology.decoder()?), topology.senders());
        self.topology = Rc::new(topology);
        self.switches.adopt(self.mport, &self.topology, &former);
        let stretch = self.stretch();
        self.sweep_wanted = true;
        self.healer
            .iter_mut()
            .try_for_each(|healer| healer.adopt(&self.topology, &former, stretch))
    }

    pub(super) fn reload(&mut self) -> Result<()> {
        match Topology::load(self.topology.port, self.topology.assumed) {
            Ok(topology) => self.adopt(topology),
            // A mistake in the rack file must not end the watch, and the driver's loss shows anyway.
            Err(error) => {
                self.map_version = map_version(self.topology.port);
                warn(error);
                Ok(())
            }
        }
    }

    pub(super) fn note_host_link(&mut self, state: &str) {
        let is_down = state == State::Down.name();
        self.host_down_since = is_down.then(|| self.host_down_since.unwrap_or_else(Instant::now));
        if let (Some(healer), Some(partner)) = (&mut self.healer, self.topology.partner()) {
            healer.doubt(partner);
        }
    }

    pub(super) fn tell(&mut self, device: Option<usize>, what: What) -> Result<()> {
        let name = device.map(|index| &*self.topology.devices[index].name);
        self.output.finding(&Finding::now(name, what))
    }

    pub(super) fn tell_all(&mut self, findings: Vec<(usize, What)>) -> Result<()> {
        let touches_trunk = |(index, what): &(usize, What)| {
            let (topology, switch) = (&self.topology, *index);
            match *what {
                What::Port { port, .. } => topology
                    .beyond(SwitchPort { switch, port })
                    .is_some_and(|next| topology.devices[next].is_switch()),
                What::Healed { .. } => topology.devices[switch].is_switch(),
                _ => false,
            }
        };
        // The healer knows only the tree. The spare links of a loop need repair too, or may be needed.
        if findings.iter().any(touches_trunk) && self.topology.has_loop() {
            self.newcomers.look_soon();
        }
        findings
            .into_iter()
            .try_for_each(|(index, what)| self.tell(Some(index), what))?;
        self.output.flush()
    }
}
