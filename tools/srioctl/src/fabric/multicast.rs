// SPDX-License-Identifier: GPL-2.0

//! A switch's multicast masks, each a set of ports, and the ids that use them.
//!
//! A CPS or an RXS names a mask in its route table. Any other switch associates ids with masks by
//! the registers of Part 11, which a CPS has for its masks too.

use super::{
    node::{FEATURES, Node},
    routes::{Family, Route, Table},
};
use anyhow::{Context, Result, ensure};
use std::collections::{BTreeMap, BTreeSet};

/// In [`FEATURES`].
const MULTICAST: u32 = 0x400;
const INFORMATION: u32 = 0x38;
const MASK_PORT: u32 = 0x80;
const ASSOCIATE_SELECT: u32 = 0x84;
const ASSOCIATE: u32 = 0x88;

/// Commands of [`MASK_PORT`] and [`ASSOCIATE`]. Command 0 sets [`PRESENT`] or clears it.
const ADD_PORT: u32 = 0x10;
const CLEAR_PORTS: u32 = 0x40;
const REMOVE_ID: u32 = 0x40;
const ADD_ID: u32 = 0x60;
const LARGE_ID: u32 = 0x80;
const PRESENT: u32 = 1;

const CPS_MASKS: u32 = 40;
const RXS_MASKS: u32 = 256;
/// Each mask has a word that sets ports and then one that clears them: for all tables, and for each.
const RXS_ALL_MASKS: u32 = 0x3_2000;
const RXS_PORT_MASKS: u32 = 0x8_0000;

pub type Ports = BTreeSet<u8>;
/// Offsets and values.
pub type Writes = Vec<(u32, u32)>;

#[derive(Clone)]
pub struct Groups {
    family: Family,
    large_ids: bool,
    capacity: u32,
    /// The mask of each id that has one.
    ids: BTreeMap<u16, u8>,
    masks: BTreeMap<u8, Ports>,
}

impl Groups {
    /// `hints` are ids that may have a mask, besides those below 256 and those in the table.
    pub fn read(switch: &Node, table: &Table, hints: &BTreeSet<u16>) -> Result<Self> {
        let capacity = match table.family {
            Family::Cps { .. } => CPS_MASKS,
            Family::Rxs { .. } => RXS_MASKS,
            Family::Standard { .. } if switch.read(FEATURES)? & MULTICAST == 0 => 0,
            Family::Standard { .. } => (switch.read(INFORMATION)? & 0xffff).min(256),
        };
        let mut groups = Self {
            family: table.family,
            large_ids: switch.mport.large_ids(),
            capacity,
            ids: BTreeMap::new(),
            masks: BTreeMap::new(),
        };
        if table.is_selected() {
            for mask in (0..capacity).map(|mask| mask as u8) {
                if !groups.read_mask(switch, mask)?.is_empty() {
                    groups.read_associations(
                        switch,
                        mask,
                        (0..0xff).chain(hints.iter().copied()),
                    )?;
                }
            }
            return Ok(groups);
        }
        let hinted = hints.iter().map(|&id| (id, table.route(id)));
        for (id, route) in hinted.chain(table.strays(hints)) {
            if let Route::Mask(mask) = route {
                groups.ids.insert(id, mask);
                groups.read_mask(switch, mask)?;
            }
        }
        Ok(groups)
    }

    fn read_mask(&mut self, switch: &Node, mask: u8) -> Result<&Ports> {
        if !self.masks.contains_key(&mask) {
            let (number, mut ports) = (u32::from(mask), Ports::new());
            if let Family::Rxs { .. } = self.family {
                let bits = switch
                    .read(RXS_PORT_MASKS + 0x1000 * u32::from(switch.ingress) + 8 * number)?;
                ports.extend((0..switch.ports.min(32)).filter(|port| bits >> port & 1 != 0));
            } else {
                ensure!(
                    switch.mport.is_writable(),
                    "reading its multicast masks needs write access"
                );
                for port in 0..switch.ports {
                    switch.write(MASK_PORT, number << 16 | u32::from(port) << 8)?;
                    ports.extend((switch.read(MASK_PORT)? & PRESENT != 0).then_some(port));
                }
            }
            self.masks.insert(mask, ports);
        }
        Ok(&self.masks[&mask])
    }

    fn read_associations(
        &mut self,
        switch: &Node,
        mask: u8,
        ids: impl Iterator<Item = u16>,
    ) -> Result<()> {
        for id in ids {
            switch.write_all(&self.association(id, mask, 0))?;
            if switch.read(ASSOCIATE)? & PRESENT != 0 {
                self.ids.insert(id, mask);
            }
        }
        Ok(())
    }

    fn association(&self, id: u16, mask: u8, command: u32) -> Writes {
        if !matches!(self.family, Family::Standard { .. }) {
            return Writes::new();
        }
        let size = if self.large_ids { LARGE_ID } else { 0 };
        let selection = u32::from(id) << 16 | u32::from(mask);
        vec![(ASSOCIATE_SELECT, selection), (ASSOCIATE, size | command)]
    }

    fn fill(&self, mask: u8, ports: &Ports) -> Writes {
        let number = u32::from(mask);
        if let Family::Rxs { .. } = self.family {
            let (set, bits) = (
                RXS_ALL_MASKS + 8 * number,
                ports.iter().map(|port| 1 << port).sum::<u32>(),
            );
            return vec![(set + 4, 0xff_ffff & !bits), (set, bits)];
        }
        let commands = ports.iter().map(|&port| u32::from(port) << 8 | ADD_PORT);
        let commands = [CLEAR_PORTS].into_iter().chain(commands);
        commands
            .map(|command| (MASK_PORT, number << 16 | command))
            .collect()
    }

    pub fn ports(&self, id: u16) -> Option<&Ports> {
        self.masks.get(self.ids.get(&id)?)
    }

    pub fn all(&self) -> impl Iterator<Item = (u16, &Ports)> {
        self.ids.iter().map(|(&id, mask)| (id, &self.masks[mask]))
    }

    /// The writes that take its mask from `id`. Its route must be changed too.
    pub fn leave(&mut self, id: u16) -> Writes {
        let Some(mask) = self.ids.remove(&id) else {
            return Writes::new();
        };
        let mut writes = self.association(id, mask, REMOVE_ID);
        if !self.ids.values().any(|&other| other == mask) {
            writes.extend(self.fill(mask, &Ports::new()));
            self.masks.insert(mask, Ports::new());
        }
        writes
    }

    /// The writes that give `id` a mask of `ports`, and the route that it then needs, if any.
    pub fn join(
        &mut self,
        switch: &Node,
        id: u16,
        ports: &Ports,
    ) -> Result<(Writes, Option<Route>)> {
        let mut free = None;
        for mask in (0..self.capacity).map(|mask| mask as u8) {
            // One that has ports may be in use in the table of another port.
            if self.read_mask(switch, mask)?.is_empty()
                && !self.ids.values().any(|&used| used == mask)
            {
                free = Some(mask);
                break;
            }
        }
        let mask = free.context("it has no multicast mask to spare")?;
        let writes = [self.fill(mask, ports), self.association(id, mask, ADD_ID)].concat();
        self.ids.insert(id, mask);
        self.masks.insert(mask, ports.clone());
        let is_routed = !matches!(self.family, Family::Standard { .. });
        Ok((writes, is_routed.then_some(Route::Mask(mask))))
    }

    /// The writes that give a switch these masks after a reset.
    pub fn replay(&self) -> Writes {
        let group = |(&id, &mask)| {
            [
                self.fill(mask, &self.masks[&mask]),
                self.association(id, mask, ADD_ID),
            ]
        };
        self.ids.iter().flat_map(group).flatten().collect()
    }
}
