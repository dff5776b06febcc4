// SPDX-License-Identifier: GPL-2.0

//! Reads and writes a route table.
//!
//! The standard way in is to select an entry and then access it, which upsets whoever else is
//! between those two steps. So a switch whose tables are known is reached directly.

use super::{
    route::Route,
    table::{Cell, Family, PAGE, RXS_PAGES, Table, UNREAD},
};
use crate::fabric::{models, node::Node};
use anyhow::{Result, bail, ensure};
use srio_link::Map;
use std::collections::BTreeSet;

const ID_LIMIT: u32 = 0x34;
const SELECT: u32 = 0x70;
const SELECTED: u32 = 0x74;
pub const DEFAULT_PORT: u32 = 0x78;
/// How often to select an entry, if another user keeps selecting others.
const SELECT_TRIES: usize = 8;

const CPS_OWN_DOMAIN: u32 = 0xf2_0020;
const RXS_ALL_MODES: u32 = 0x5020;
const RXS_PORT_MODES: u32 = 0x5040;
const RXS_HAS_LEVELS: u32 = 0x8000_0000;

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
