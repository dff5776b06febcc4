// SPDX-License-Identifier: GPL-2.0

//! A switch's route table.
//!
//! The standard way in is to select an entry and then access it, which upsets whoever else is
//! between those two steps. So a switch whose tables are known is reached directly.

use super::{models, node::Node};
use anyhow::{Result, bail, ensure};
use srio_link::Map;
use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    fmt,
};

const ID_LIMIT: u32 = 0x34;
const SELECT: u32 = 0x70;
const SELECTED: u32 = 0x74;
pub const DEFAULT_PORT: u32 = 0x78;
/// How often to select an entry, if another user keeps selecting others.
const SELECT_TRIES: usize = 8;

/// The ids that share an upper byte form a domain. A page has an entry for each.
const PAGE: usize = 256;
/// In place of an entry that has not been read.
const UNREAD: u16 = u16::MAX;

const CPS_OWN_DOMAIN: u32 = 0xf2_0020;
const CPS_USE_PAGE: u16 = 0xdd;
const RXS_ALL_MODES: u32 = 0x5020;
const RXS_PORT_MODES: u32 = 0x5040;
const RXS_HAS_LEVELS: u32 = 0x8000_0000;
const RXS_FIRST_PAGE: u16 = 0x200;
const RXS_PAGES: usize = 4;

#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub enum Route {
    Port(u8),
    /// To the ports of the multicast mask with this number.
    Mask(u8),
    Default,
    Drop,
}

impl fmt::Display for Route {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Port(port) => write!(f, "port {port}"),
            Self::Mask(mask) => write!(f, "mask {mask}"),
            Self::Default => f.write_str("default"),
            Self::Drop => f.write_str("drop"),
        }
    }
}

/// Where an entry is kept. Several ids may share one.
#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub enum Cell {
    Device(u16),
    Domain(u8),
    Default,
}

/// Cells and their new values, in an order that misroutes nothing on the way.
pub type Edits = Vec<(Cell, u16)>;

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
    map: Map,
    ports: u8,
    devices: Vec<u16>,
    /// Empty if the table is flat.
    domains: Vec<u16>,
    default: u16,
}

/// Whether the table can be read without selecting entries.
pub fn is_direct(switch: &Node, has_profile: bool) -> bool {
    has_profile || models::is_rxs(switch.identity)
}

/// Runs `work`, and puts back the selection that it found.
fn selecting<T>(switch: &Node, work: impl FnOnce() -> Result<T>) -> Result<T> {
    ensure!(
        switch.mport.is_writable(),
        "reading its routes needs write access"
    );
    let selection = switch.read(SELECT)?;
    let result = work();
    switch.write(SELECT, selection).and(result)
}

/// Selects `id`, and runs `access` until nobody has selected another meanwhile.
fn with_selected<T>(switch: &Node, id: u16, access: impl Fn() -> Result<T>) -> Result<T> {
    for _ in 0..SELECT_TRIES {
        switch.write(SELECT, id.into())?;
        let value = access()?;
        if switch.read(SELECT)? as u16 == id {
            return Ok(value);
        }
    }
    bail!("another program keeps using its route registers")
}

impl Table {
    /// Finds the form of the table. It has no entries until [`Self::load`].
    pub fn open(switch: &Node, has_profile: bool) -> Result<Self> {
        let large_ids = switch.mport.large_ids();
        let (family, has_domains, pages) = if has_profile {
            let own_domain = switch.read(CPS_OWN_DOMAIN)? as u8;
            (Family::Cps { own_domain }, large_ids, 1)
        } else if models::is_rxs(switch.identity) {
            let mode = switch.read(RXS_PORT_MODES + 0x20 * u32::from(switch.ingress))?;
            let pages = if large_ids { RXS_PAGES } else { 1 };
            let has_domains = large_ids && mode & RXS_HAS_LEVELS != 0;
            (Family::Rxs { mode }, has_domains, pages)
        } else {
            let limit = match switch.read(ID_LIMIT)? as u16 {
                // A switch from before that register.
                0 => 0xff,
                limit => limit,
            };
            (Family::Standard { limit }, false, 0)
        };
        let mut table = Self {
            family,
            map: switch.map,
            ports: switch.ports,
            devices: vec![UNREAD; pages * PAGE],
            domains: vec![UNREAD; if has_domains { PAGE } else { 0 }],
            default: 0,
        };
        table.default = table.entry(switch.read(DEFAULT_PORT)?);
        Ok(table)
    }

    /// A table with only the entry of `id`.
    pub fn open_for(switch: &Node, has_profile: bool, id: u16) -> Result<Self> {
        let mut table = Self::open(switch, has_profile)?;
        table.load(switch, [id]).map(|()| table)
    }

    /// Reads every entry that needs no selection.
    pub fn load_direct(&mut self, switch: &Node) -> Result<()> {
        if self.is_selected() {
            return Ok(());
        }
        for first in (0..self.devices.len()).step_by(PAGE) {
            let page = self.read_page(switch, Cell::Device(first as u16))?;
            self.devices[first..first + PAGE].copy_from_slice(&page);
        }
        if !self.domains.is_empty() {
            self.domains = self.read_page(switch, Cell::Domain(0))?.into();
        }
        Ok(())
    }

    fn read_page(&self, switch: &Node, first: Cell) -> Result<[u16; PAGE]> {
        let offset = self.offset(first, Some(switch.ingress));
        let words = switch.mport.read_block(switch.target, offset)?;
        Ok(words.map(|word| self.entry(word)))
    }

    pub fn is_selected(&self) -> bool {
        matches!(self.family, Family::Standard { .. })
    }

    pub fn has_read(&self, id: u16) -> bool {
        self.raw(self.cell(id)) != UNREAD
    }

    /// Reads the entries of `ids` that have not been read.
    pub fn load(&mut self, switch: &Node, ids: impl IntoIterator<Item = u16>) -> Result<()> {
        let ids: BTreeSet<_> = ids.into_iter().filter(|&id| !self.has_read(id)).collect();
        if ids.is_empty() || !self.is_selected() {
            for id in ids {
                // A domain's entry may lead on to a page.
                while let cell = self.cell(id)
                    && self.raw(cell) == UNREAD
                {
                    let word = switch.read(self.offset(cell, Some(switch.ingress)))?;
                    self.store(cell, self.entry(word));
                }
            }
            return Ok(());
        }
        selecting(switch, || {
            ids.into_iter().try_for_each(|id| {
                let word = with_selected(switch, id, || switch.read(SELECTED))?;
                self.store(Cell::Device(id), self.entry(word));
                Ok(())
            })
        })
    }

    /// RapidIO 3 widens an entry by two bits that tell a port from a mask, a drop or the default.
    fn entry(&self, word: u32) -> u16 {
        match self.map {
            Map::One => word as u16 & 0xff,
            Map::Two => match word as u16 & 0x3ff {
                // Linux leaves ports that are not there, which drop too and may not be written back.
                port @ ..0x100 if port >= self.ports.into() => self.encode(Route::Drop),
                entry => entry,
            },
        }
    }

    fn decode(&self, entry: u16) -> Route {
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

    /// The register of `cell` in the table of `port`, or the one that writes those of all ports.
    fn offset(&self, cell: Cell, port: Option<u8>) -> u32 {
        let port = port.map(u32::from);
        let (base, devices, domains) = match self.family {
            Family::Rxs { .. } => (
                port.map_or(0x3_0000, |n| 0x5_0000 + 0x2000 * n),
                0x1000,
                0x400,
            ),
            _ => (port.map_or(0xe0_0000, |n| 0xe1_0000 + 0x1000 * n), 0, 0x400),
        };
        match cell {
            Cell::Device(index) => base + devices + 4 * u32::from(index),
            Cell::Domain(index) => base + domains + 4 * u32::from(index),
            Cell::Default => DEFAULT_PORT,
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
    fn holds(&self, id: u16) -> bool {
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

    /// Whether it is as a reset leaves it.
    pub fn is_blank(&self) -> bool {
        self.explicit().next().is_none()
    }

    /// A page for a domain whose ids part ways here, and the domain's entry that names it.
    fn page_to_use(&self) -> (u16, u16) {
        if let Family::Cps { .. } = self.family {
            return (0, CPS_USE_PAGE);
        }
        let is_free = |page: &u16| !self.domains.contains(&(RXS_FIRST_PAGE + page));
        let page = (0..RXS_PAGES as u16).find(is_free).unwrap_or(0);
        (page, RXS_FIRST_PAGE + page)
    }

    /// The edits that give the `wanted` routes and keep those of the other ids `in_use`, and the
    /// wanted ids that there is no room for. Only `trunks`, the ports to other switches, are given
    /// a whole domain: a card would take the packets for 255 ids that it does not have.
    pub fn plan(
        &self,
        wanted: &BTreeMap<u16, Route>,
        in_use: &BTreeSet<u16>,
        trunks: &[u8],
    ) -> (Edits, Vec<u16>) {
        let mut all: BTreeMap<_, _> = in_use.iter().map(|&id| (id, self.route(id))).collect();
        all.extend(wanted);
        let kept = all.iter().filter(|(id, _)| !wanted.contains_key(id));
        let mut promised: HashMap<_, _> =
            kept.map(|(&id, &route)| (self.cell(id), route)).collect();
        let (mut after, mut edits, mut refused) = (self.clone(), Edits::new(), Vec::new());
        for (&id, &route) in wanted {
            let (mut cells, mut last) = (vec![(after.cell(id), route)], None);
            let domain = all.range(id & 0xff00..=id | 0xff);
            if let cell @ Cell::Domain(_) = after.cell(id)
                && (domain.clone().any(|(_, &other)| other != route)
                    || matches!(route, Route::Port(port) if !trunks.contains(&port)))
            {
                let (page, entry) = after.page_to_use();
                let cell_of = |id: u16| Cell::Device(page << 8 | id & 0xff);
                cells = domain.map(|(&id, &route)| (cell_of(id), route)).collect();
                last = Some((cell, entry));
            }
            let is_free = |(cell, route): &_| promised.get(cell).is_none_or(|other| other == route);
            if !self.holds(id) || !cells.iter().all(is_free) {
                refused.push(id);
                continue;
            }
            promised.extend(cells.iter().copied());
            let entries = cells
                .iter()
                .map(|&(cell, route)| (cell, self.encode(route)));
            for (cell, entry) in entries.chain(last) {
                if after.raw(cell) != entry {
                    after.store(cell, entry);
                    edits.push((cell, entry));
                }
            }
        }
        (edits, refused)
    }

    /// Writes to the switch, and not to this copy: for packets that come by `port`, or for all.
    pub fn write(&self, switch: &Node, edits: &[(Cell, u16)], port: Option<u8>) -> Result<()> {
        let write = |&(cell, entry): &(Cell, u16)| match cell {
            Cell::Device(id) if self.is_selected() => {
                with_selected(switch, id, || switch.write(SELECTED, entry.into()))
            }
            _ => switch.write(self.offset(cell, port), entry.into()),
        };
        match self.is_selected() {
            true => selecting(switch, || edits.iter().try_for_each(write)),
            false => edits.iter().try_for_each(write),
        }
    }

    /// Gives `id` a route, if that takes none from the other ids `in_use`.
    pub fn set(
        &mut self,
        switch: &Node,
        id: u16,
        route: Route,
        in_use: &BTreeSet<u16>,
    ) -> Result<()> {
        let (edits, refused) = self.plan(&[(id, route)].into(), in_use, &[]);
        ensure!(refused.is_empty(), "its table has no room for id {id}");
        self.write(switch, &edits, None)?;
        edits
            .into_iter()
            .for_each(|(cell, entry)| self.store(cell, entry));
        Ok(())
    }

    /// The offsets and values that give a switch this table after a reset.
    pub fn replay(&self) -> Vec<(u32, u32)> {
        let (mut writes, at_reset) = match self.family {
            Family::Standard { .. } => (vec![], None),
            Family::Cps { own_domain } => (
                vec![(CPS_OWN_DOMAIN, own_domain.into())],
                Some(Route::Default),
            ),
            Family::Rxs { mode } => (vec![(RXS_ALL_MODES, mode)], Some(Route::Drop)),
        };
        let devices = (0..=u16::MAX).map(Cell::Device).take(self.devices.len());
        let domains = (0..=u8::MAX).map(Cell::Domain).take(self.domains.len());
        for cell in devices.chain(domains) {
            let entry = self.raw(cell);
            match cell {
                _ if entry == UNREAD || at_reset.is_some_and(|it| self.encode(it) == entry) => {}
                Cell::Device(_) if self.is_selected() && self.decode(entry) == Route::Default => {}
                Cell::Device(id) if self.is_selected() => {
                    writes.extend([(SELECT, id.into()), (SELECTED, entry.into())]);
                }
                _ => writes.push((self.offset(cell, None), entry.into())),
            }
        }
        writes
    }
}

/// Ids as ranges: `1-3, 7`.
pub fn ranges(ids: impl IntoIterator<Item = u16>) -> String {
    let ids = Vec::from_iter(ids);
    let range = |run: &[u16]| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    };
    let runs = ids.chunk_by(|&a, &b| a.checked_add(1) == Some(b));
    runs.map(range).collect::<Vec<_>>().join(", ")
}

/// The ids of each route.
pub fn by_route(routes: impl IntoIterator<Item = (u16, Route)>) -> BTreeMap<Route, Vec<u16>> {
    let mut ids = BTreeMap::<_, Vec<_>>::new();
    for (id, route) in routes {
        ids.entry(route).or_default().push(id);
    }
    ids
}
