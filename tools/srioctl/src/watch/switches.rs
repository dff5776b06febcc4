// SPDX-License-Identifier: GPL-2.0

//! All the switches under watch, and their ports.

use super::switch::{Port, Switch};
use super::{finding::What, gate::Gate};
use crate::{
    device::mport::Mport,
    fabric::{node::Node, port_state::PortState, survey::SwitchPort, topology::Topology},
    failure::tolerate,
};
use anyhow::Result;
use std::{collections::BTreeMap, mem, rc::Rc, time::Instant};

/// By index in the topology, and so the nearest first.
#[derive(Default)]
pub struct Switches<'a>(pub BTreeMap<usize, Switch<'a>>);

impl<'a> Switches<'a> {
    /// Takes up another topology. `former` has the old index of each device that stays as it was.
    pub fn adopt(&mut self, mport: &'a Mport, topology: &Rc<Topology>, former: &[Option<usize>]) {
        let mut old = mem::take(&mut self.0);
        for (index, _) in topology.switches().filter(|(_, device)| device.is_routed) {
            let fresh = Switch::new(mport, topology, index);
            let switch = match former[index].and_then(|former| old.remove(&former)) {
                Some(old) => fresh.succeeding(old),
                None => fresh,
            };
            self.0.insert(index, switch);
        }
    }

    /// A switch's registers, if it answered the latest poll.
    pub fn node(&self, switch: usize) -> Option<Node<'a>> {
        self.0
            .get(&switch)
            .filter(|switch| switch.error.is_none())?
            .node
    }

    fn port(&self, at: SwitchPort) -> Option<&Port> {
        self.0.get(&at.switch)?.ports.get(usize::from(at.port))
    }

    fn port_mut(&mut self, at: SwitchPort) -> Option<&mut Port> {
        self.0
            .get_mut(&at.switch)?
            .ports
            .get_mut(usize::from(at.port))
    }

    /// The state of a port at the latest poll.
    pub fn state(&self, at: SwitchPort) -> Option<PortState> {
        self.node(at.switch).and(self.port(at)?.state)
    }

    pub fn gate(&self, at: SwitchPort) -> Option<&Gate> {
        self.port(at).map(|port| &port.gate)
    }

    pub fn gate_mut(&mut self, at: SwitchPort) -> Option<&mut Gate> {
        self.port_mut(at).map(|port| &mut port.gate)
    }

    pub fn shut_by_us(&self, switch: usize) -> impl Iterator<Item = u8> {
        let ports = self
            .0
            .get(&switch)
            .into_iter()
            .flat_map(|switch| (0..=u8::MAX).zip(&switch.ports));
        ports
            .filter(|(_, port)| port.gate.is_shut_by_us())
            .map(|(number, _)| number)
    }

    /// Whether the link of a port has been down since the last call.
    pub fn take_bounce(&mut self, at: SwitchPort) -> bool {
        self.port_mut(at)
            .is_some_and(|port| mem::take(&mut port.bounced))
    }

    /// Polls those that are due, or all, and returns their indices. [`Self::conclude`] must follow.
    pub fn poll(&mut self, topology: &Topology, all: bool) -> Result<Vec<usize>> {
        let due = self.0.iter().filter(|(_, switch)| all || switch.is_due);
        let due: Vec<_> = due.map(|(&index, _)| index).collect();
        for &index in &due {
            let device = &topology.devices[index];
            let mut path = topology.path_to(device);
            let reachable =
                path.all(|at| self.state(at).is_some_and(|port| port.carries_traffic()));
            let links = (0..=u8::MAX).zip(&device.links);
            let answering =
                links.filter(|(_, next)| next.is_some_and(|next| self.node(next).is_some()));
            let answering: Vec<_> = answering.map(|(port, _)| port).collect();
            if let Some(switch) = self.0.get_mut(&index) {
                switch.poll(reachable, &answering)?;
            }
        }
        Ok(due)
    }

    pub fn conclude(&mut self, polled: &[usize]) -> Vec<(usize, What)> {
        let switches = self
            .0
            .iter_mut()
            .filter(|(index, _)| polled.binary_search(index).is_ok());
        switches
            .flat_map(|(&index, switch)| {
                switch.conclude().into_iter().map(move |what| (index, what))
            })
            .collect()
    }

    /// Runs `work` on the gate of each port of each switch that answers. It returns whether it has
    /// changed the port.
    fn for_gates(
        &mut self,
        mut work: impl FnMut(&mut Gate, &Node, SwitchPort) -> Result<bool>,
    ) -> Result<()> {
        for (&index, switch) in self
            .0
            .iter_mut()
            .filter(|(_, switch)| switch.error.is_none())
        {
            let Some(node) = switch.node else { continue };
            for (port, number) in switch.ports.iter_mut().zip(0..=u8::MAX) {
                if tolerate(work(
                    &mut port.gate,
                    &node,
                    SwitchPort {
                        switch: index,
                        port: number,
                    },
                ))? != Ok(false)
                {
                    switch.is_due = true;
                }
            }
        }
        Ok(())
    }

    pub fn tend_gates(&mut self, topology: &Topology, now: Instant) -> Result<()> {
        self.for_gates(|gate, node, at| {
            gate.tend(node, at.port, topology.beyond(at).is_some(), now)
        })
    }

    pub fn is_any_in_doubt(&self) -> bool {
        self.0
            .values()
            .flat_map(|switch| &switch.ports)
            .any(|port| port.gate.is_in_doubt())
    }

    pub fn open_gates(&mut self) -> Result<()> {
        self.for_gates(|gate, node, at| gate.open(node, at.port).map(|()| false))
    }

    /// The ports that have a link, and nothing in service beyond it.
    pub fn unserved(&self, topology: &Topology) -> impl Iterator<Item = (usize, u8)> {
        self.0.iter().flat_map(move |(&index, switch)| {
            let ports = (0..=u8::MAX)
                .zip(&switch.ports)
                .zip(&topology.devices[index].links);
            let is_unserved = move |((number, port), link): &((u8, &Port), &Option<usize>)| {
                port.state.is_some_and(|state| state.is_up())
                    && link.is_none_or(|next| !topology.devices[next].is_routed)
                    && !port.gate.is_shut()
                    && self.node(index).is_some_and(|node| node.ingress != *number)
            };
            ports
                .filter(is_unserved)
                .map(move |((number, _), _)| (index, number))
        })
    }
}
