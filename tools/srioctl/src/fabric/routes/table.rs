// SPDX-License-Identifier: GPL-2.0

//! A copy of a switch's route table.

use super::route::Route;
use srio_link::Map;
use std::collections::BTreeSet;

/// The ids that share an upper byte form a domain. A page has an entry for each.
pub(super) const PAGE: usize = 256;
/// In place of an entry that has not been read.
pub(super) const UNREAD: u16 = u16::MAX;

pub(super) const CPS_USE_PAGE: u16 = 0xdd;
pub(super) const RXS_FIRST_PAGE: u16 = 0x200;
pub(super) const RXS_PAGES: usize = 4;

/// Where an entry is kept. Several ids may share one.
#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub enum Cell {
    Device(u16),
    Domain(u8),
    Default,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Family {
    /// Only the standard registers, with entries up to `limit`.
    Standard {
        limit: u16,
    },
    /// One page, for its own domain and for those whose entries say so.
    Cps {
        own_domain: u8,
    },
    Rxs {
        mode: u32,
    },
}

/// The table that the host's packets meet. A CPS or an RXS has one for each port.
#[derive(Clone)]
pub struct Table {
    pub family: Family,
    pub(super) map: Map,
    pub(super) ports: u8,
    pub(super) devices: Vec<u16>,
    /// Empty if the table is flat.
    pub(super) domains: Vec<u16>,
    pub(super) default: u16,
}

impl Table {
    pub fn is_selected(&self) -> bool {
        matches!(self.family, Family::Standard { .. })
    }

    pub fn has_read(&self, id: u16) -> bool {
        self.raw(self.cell(id)) != UNREAD
    }

    pub(super) fn decode(&self, entry: u16) -> Route {
        match (self.map, self.family, entry) {
            _ if entry < self.ports.into() => Route::Port(entry as u8),
            (_, Family::Cps { .. }, 0x40..=0x67) => Route::Mask(entry as u8 - 0x40),
            (Map::Two, _, 0x100..=0x1ff) => Route::Mask(entry as u8),
            // A CPS has the first, and a Tsi57x the second.
            (Map::One, _, 0xde | 0xff) | (Map::Two, _, 0x301) => Route::Default,
            _ => Route::Drop,
        }
    }

    pub fn encode(&self, route: Route) -> u16 {
        let is_cps = matches!(self.family, Family::Cps { .. });
        match (route, self.map) {
            (Route::Port(port), _) => port.into(),
            (Route::Mask(mask), Map::One) => 0x40 + u16::from(mask),
            (Route::Mask(mask), Map::Two) => 0x100 + u16::from(mask),
            (Route::Default, Map::One) if is_cps => 0xde,
            (Route::Drop, Map::One) if is_cps => 0xdf,
            (_, Map::One) => 0xff,
            (Route::Default, Map::Two) => 0x301,
            (Route::Drop, Map::Two) => 0x300,
        }
    }

    /// The page that `domain` is looked up in, unless one entry serves all of it.
    fn page_of(&self, domain: u8) -> Option<u16> {
        match (self.family, self.domains[usize::from(domain)]) {
            (Family::Cps { own_domain }, entry) => {
                (domain == own_domain || entry == CPS_USE_PAGE).then_some(0)
            }
            (_, entry) => entry
                .checked_sub(RXS_FIRST_PAGE)
                .filter(|&page| usize::from(page) < RXS_PAGES),
        }
    }

    pub fn cell(&self, id: u16) -> Cell {
        if !self.holds(id) {
            return Cell::Default;
        }
        if self.domains.is_empty() {
            return Cell::Device(id);
        }
        let [domain, device] = id.to_be_bytes();
        match self.page_of(domain) {
            Some(page) => Cell::Device(page << 8 | u16::from(device)),
            None => Cell::Domain(domain),
        }
    }

    /// Whether there is an entry for `id`.
    pub(super) fn holds(&self, id: u16) -> bool {
        match self.family {
            Family::Standard { limit } => id <= limit,
            _ => !self.domains.is_empty() || usize::from(id) < self.devices.len(),
        }
    }

    pub fn raw(&self, cell: Cell) -> u16 {
        match cell {
            Cell::Device(index) => *self.devices.get(usize::from(index)).unwrap_or(&UNREAD),
            Cell::Domain(index) => self.domains[usize::from(index)],
            Cell::Default => self.default,
        }
    }

    pub fn store(&mut self, cell: Cell, entry: u16) {
        match cell {
            Cell::Device(index) => {
                let index = usize::from(index);
                if self.devices.len() <= index {
                    self.devices.resize(index + 1, UNREAD);
                }
                self.devices[index] = entry;
            }
            Cell::Domain(index) => self.domains[usize::from(index)] = entry,
            Cell::Default => self.default = entry,
        }
    }

    pub fn route(&self, id: u16) -> Route {
        match self.holds(id) {
            true => self.decode(self.raw(self.cell(id))),
            false => Route::Default,
        }
    }

    pub fn default_port(&self) -> Option<u8> {
        (self.default < self.ports.into()).then_some(self.default as u8)
    }

    /// The port by which packets for `id` leave, if there is exactly one.
    pub fn egress(&self, id: u16) -> Option<u8> {
        match self.route(id) {
            Route::Port(port) => Some(port),
            Route::Default => self.default_port(),
            Route::Mask(_) | Route::Drop => None,
        }
    }

    /// The ids that have a port or a mask of their own. A domain's first id stands for all of it.
    pub fn explicit(&self) -> impl Iterator<Item = (u16, Route)> {
        let flat = 0..if self.domains.is_empty() {
            self.devices.len()
        } else {
            0
        };
        let by_domain = (0..self.domains.len()).flat_map(|domain| {
            let ids = self.page_of(domain as u8).map_or(1, |_| PAGE);
            domain * PAGE..domain * PAGE + ids
        });
        let routes = flat
            .chain(by_domain)
            .map(|id| (id as u16, self.route(id as u16)));
        routes.filter(|(_, route)| matches!(route, Route::Port(_) | Route::Mask(_)))
    }

    /// The explicit routes that serve none of `ids`, with one id for each entry.
    pub fn strays(&self, ids: &BTreeSet<u16>) -> impl Iterator<Item = (u16, Route)> {
        let mut cells: BTreeSet<_> = ids.iter().map(|&id| self.cell(id)).collect();
        self.explicit()
            .filter(move |&(id, _)| cells.insert(self.cell(id)))
    }

    /// The ids that are not `known`, and are forwarded since they share the entry of one of `ids`.
    pub fn aliases(&self, ids: &[u16], known: &BTreeSet<u16>) -> BTreeSet<u16> {
        let sharers = |&id: &u16| {
            let (cell, [domain, device]) = (self.cell(id), id.to_be_bytes());
            let candidates = (0..=u8::MAX).map(move |byte| match cell {
                Cell::Domain(_) => u16::from_be_bytes([domain, byte]),
                _ => u16::from_be_bytes([byte, device]),
            });
            candidates.filter(move |&other| other != id && self.cell(other) == cell)
        };
        let is_shared = |&&id: &&u16| {
            !self.domains.is_empty() && matches!(self.route(id), Route::Port(_) | Route::Mask(_))
        };
        let aliases = ids.iter().filter(is_shared).flat_map(sharers);
        aliases.filter(|id| !known.contains(id)).collect()
    }

    /// Whether it is as a reset leaves it.
    pub fn is_blank(&self) -> bool {
        self.explicit().next().is_none()
    }
}
