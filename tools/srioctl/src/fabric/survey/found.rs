// SPDX-License-Identifier: GPL-2.0

//! The devices that a survey has found, and what follows from their routes.

use crate::{
    device::mport::{Mport, Turn},
    fabric::{
        node::Node,
        port_state::PortState,
        routes::{Cell, Route, Table},
    },
};
use serde::{Deserialize, Serialize};
use srioctl::port_write::Profile;
use std::collections::{BTreeMap, BTreeSet};

/// A port of the switch with this index in a list of devices.
#[derive(Clone, Copy, Deserialize, PartialEq, Serialize)]
pub struct SwitchPort {
    pub switch: usize,
    pub port: u8,
}

/// Turns round a way that is given from its far end.
pub fn ports_from_host(way: impl Iterator<Item = u8>) -> Vec<u8> {
    let mut ports = Vec::from_iter(way);
    ports.reverse();
    ports
}

/// What is at the far end of a link.
#[derive(Clone, PartialEq)]
pub enum Far {
    /// There is no link, or it has not been tried.
    Unknown,
    Host,
    /// The device with this index, and its port.
    Device(usize, u8),
    /// Why it gave no answer, or could not be asked.
    Silent(String),
    /// It expects another ackID than this end would send, and so has not been asked.
    OutOfStep,
    /// It takes no packets.
    Stalled,
}

impl Far {
    pub fn is_known(&self) -> bool {
        matches!(self, Self::Host | Self::Device(..))
    }
}

pub struct Port {
    pub state: PortState,
    pub far: Far,
}

/// What a survey has changed in a device, and owes it.
#[derive(Default)]
pub(super) struct Debts {
    /// By id: the entry, and the port that it names for now.
    pub routes: BTreeMap<u16, (Cell, u8)>,
    /// Its tag for now, if that tells it from another device.
    pub mark: Option<u32>,
    pub lock: bool,
}

/// A device, with the values that it held before the survey.
pub struct Found<'a> {
    /// Its address in here may have been borrowed: use [`Survey::reach`].
    pub node: Node<'a>,
    /// The destination id by which it was reached.
    pub via: u16,
    pub parent: Option<SwitchPort>,
    pub is_switch: bool,
    pub profile: Option<Profile>,
    pub tag: u32,
    /// An endpoint's id, unless that is the unassigned one.
    pub id: Option<u16>,
    /// The id of the host that holds its lock.
    pub lock: Option<u16>,
    pub ports: Vec<Port>,
    /// A switch's routes, if they could be read.
    pub table: Option<Table>,
    pub(super) debts: Debts,
}

impl Found<'_> {
    pub fn route(&self, id: u16) -> Route {
        self.table.as_ref().map_or(Route::Drop, |it| it.route(id))
    }

    pub fn egress(&self, id: u16) -> Option<u8> {
        self.table.as_ref()?.egress(id)
    }

    /// Each linked port, with the index and the port of the device beyond.
    pub fn neighbours(&self) -> impl Iterator<Item = (u8, usize, u8)> {
        let ports = (0..=u8::MAX).zip(&self.ports);
        ports.filter_map(|(number, port)| match port.far {
            Far::Device(index, far_port) => Some((number, index, far_port)),
            _ => None,
        })
    }
}

pub struct Survey<'a> {
    pub mport: &'a Mport,
    /// What is linked to the local port. If it is a device, that is the first.
    pub partner: Far,
    /// Each comes after the switches that lead to it.
    pub devices: Vec<Found<'a>>,
    /// Whether another host's lock has been met.
    pub is_contested: bool,
    /// Whether a switch that it had found has been reset or lost.
    pub(super) is_upset: bool,
    /// Whether it would rather start again than borrow beside that host.
    pub(super) is_patient: bool,
    /// Held until all debts are paid, if there can be any.
    pub(super) turn: Option<Turn<'a>>,
}

impl<'a> Survey<'a> {
    pub fn switches(&self) -> impl Iterator<Item = (usize, &Found<'a>)> {
        let devices = self.devices.iter().enumerate();
        devices.filter(|(_, found)| found.is_switch)
    }

    pub fn cards(&self) -> impl Iterator<Item = (usize, &Found<'a>)> {
        let devices = self.devices.iter().enumerate();
        devices.filter(|(_, found)| !found.is_switch)
    }

    pub fn port(&self, at: SwitchPort) -> &Port {
        &self.devices[at.switch].ports[usize::from(at.port)]
    }

    /// `at`, and then the ports that lead to it, the nearest to it first.
    pub fn way_to(&self, at: Option<SwitchPort>) -> impl Iterator<Item = SwitchPort> {
        std::iter::successors(at, |at| self.devices[at.switch].parent)
    }

    /// The numbers of those ports, from the host on.
    pub fn ports_to(&self, at: Option<SwitchPort>) -> Vec<u8> {
        ports_from_host(self.way_to(at).map(|at| at.port))
    }

    /// Whether the host's packets for `id` leave by `at`, the way that the survey came.
    pub fn delivers(&self, id: u16, at: Option<SwitchPort>) -> bool {
        self.way_to(at)
            .all(|at| self.devices[at.switch].egress(id) == Some(at.port))
    }

    /// The ports by which a packet for `id` leaves each switch, from `first` on. It ends where the
    /// packet leaves the known switches, is dropped, or has been before.
    pub fn trace(&self, first: usize, id: u16) -> Vec<SwitchPort> {
        let mut way: Vec<SwitchPort> = Vec::new();
        let mut next = Some(first);
        while let Some(switch) = next.filter(|&next| way.iter().all(|at| at.switch != next))
            && let Some(port) = self.devices.get(switch).and_then(|it| it.egress(id))
        {
            way.push(SwitchPort { switch, port });
            next = self.beyond(SwitchPort { switch, port });
        }
        way
    }

    pub fn beyond(&self, at: SwitchPort) -> Option<usize> {
        match self.port(at).far {
            Far::Device(index, _) => Some(index),
            _ => None,
        }
    }

    /// The device at which the host's packets for `id` end.
    pub fn end_of(&self, id: u16) -> Option<usize> {
        match self.trace(0, id).last() {
            Some(&last) => self.beyond(last),
            None => (!self.devices.is_empty()).then_some(0),
        }
    }

    /// A port that the host's id is routed to, so that no answer comes from beyond its switch.
    pub fn rival_for_id(&self) -> Option<SwitchPort> {
        let host = self.mport.host_id();
        self.switches().find_map(|(switch, found)| {
            let Route::Port(port) = found.route(host) else {
                return None;
            };
            let is_blind = found
                .neighbours()
                .all(|(port, ..)| port == found.node.ingress);
            let is_silent = matches!(found.ports[usize::from(port)].far, Far::Silent(_));
            (is_blind && is_silent && !found.debts.routes.contains_key(&host))
                .then_some(SwitchPort { switch, port })
        })
    }

    /// The ids of the host and of the cards.
    pub fn ids_in_use(&self) -> BTreeSet<u16> {
        let cards = self.devices.iter().filter_map(|found| found.id);
        cards.chain([self.mport.host_id()]).collect()
    }

    /// An id whose routes lead to a switch by the survey's way: `preferred`, if it does.
    pub fn address(&self, switch: usize, preferred: Option<u16>) -> Option<u16> {
        let (at, unassigned) = (self.devices[switch].parent, self.mport.unassigned_id());
        let Some(parent) = at else {
            return preferred.or(Some(unassigned));
        };
        let table = self.devices[parent.switch].table.as_ref()?;
        let cards = self.devices.iter().filter_map(|found| found.id);
        let mut ids = preferred
            .into_iter()
            .chain(cards)
            .chain(table.explicit().map(|(id, _)| id));
        ids.find(|&id| id != unassigned && id != self.mport.host_id() && self.delivers(id, at))
    }
}
