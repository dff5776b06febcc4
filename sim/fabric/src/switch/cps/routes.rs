// SPDX-License-Identifier: GPL-2.0

//! Routing tables, and the multicast masks that their entries can name.

use crate::switch::crossbar::Route;
use crate::switch::multicast::{Group, Tables};

pub(super) const MASKS: usize = 40;
const MASK_PORTS: u32 = 0x3_ffff;

const FIRST_MASK: u8 = 0x40;
const LAST_MASK: u8 = FIRST_MASK + MASKS as u8 - 1;
const USE_DEVICE_TABLE: u8 = 0xdd;
const USE_DEFAULT: u8 = 0xde;
const DROP: u8 = 0xdf;

/// A table has 256 device entries and then 256 domain entries.
const DOMAINS: usize = 256;
pub(super) const ENTRIES: usize = 512;

/// Why an entry was refused, as its bit in the configuration error detect register.
#[derive(Clone, Copy)]
pub(super) enum BadEntry {
    Port = 0x2,
    DeviceTableInDeviceTable = 0x4,
}

#[derive(Default)]
pub(super) struct Routes {
    /// Table 0 holds what was written to all ports, and routes the switch's own packets. Table
    /// `n + 1` routes what comes in by port `n`.
    tables: Vec<[u8; ENTRIES]>,
    /// Numbered as the tables are.
    masks: Vec<[u32; MASKS]>,
    pub default_port: u8,
    pub domain: u8,
}

impl Routes {
    pub fn new(ports: usize) -> Self {
        Self {
            tables: vec![[USE_DEFAULT; ENTRIES]; ports + 1],
            masks: vec![[0; MASKS]; ports + 1],
            default_port: 0,
            domain: 0,
        }
    }

    /// The entry that serves `id`.
    pub fn index(&self, id: u16) -> usize {
        match id.to_be_bytes() {
            [domain, device] if domain == self.domain => device.into(),
            [domain, _] => DOMAINS + usize::from(domain),
        }
    }

    pub fn get(&self, table: usize, index: usize) -> u8 {
        self.tables.get(table).map_or(DROP, |table| table[index])
    }

    /// A bad entry is stored as one that drops.
    pub fn set(&mut self, table: usize, index: usize, entry: u8) -> Result<(), BadEntry> {
        let verdict = match entry {
            USE_DEVICE_TABLE if index < DOMAINS => Err(BadEntry::DeviceTableInDeviceTable),
            0..18 | FIRST_MASK..=LAST_MASK | USE_DEVICE_TABLE | USE_DEFAULT | DROP => Ok(()),
            _ => Err(BadEntry::Port),
        };
        let chosen = self
            .tables
            .iter_mut()
            .enumerate()
            .filter(|&(each, _)| table == 0 || table == each);
        chosen.for_each(|(_, table)| table[index] = if verdict.is_ok() { entry } else { DROP });
        verdict
    }

    pub fn mask(&self, table: usize, number: usize) -> u32 {
        self.masks.get(table).map_or(0, |masks| masks[number])
    }

    pub fn change_mask(&mut self, table: usize, number: usize, clear: u32, set: u32) {
        for (each, masks) in self.masks.iter_mut().enumerate() {
            if table == 0 || table == each {
                masks[number] = masks[number] & !clear | set & MASK_PORTS;
            }
        }
    }

    /// The route for a packet that came in by `ingress`, or that the switch made.
    pub fn look_up(&self, ingress: Option<usize>, large_ids: bool, dest: u16) -> Option<Route> {
        let table = ingress.map_or(0, |port| port + 1);
        let device = usize::from(dest & 0xff);
        let entry = match self.get(table, if large_ids { self.index(dest) } else { device }) {
            USE_DEVICE_TABLE => self.get(table, device),
            entry => entry,
        };
        if let Some(number) = mask_named(entry) {
            return Some(Route::Mask(self.mask(table, number)));
        }
        let port = usize::from(if entry == USE_DEFAULT {
            self.default_port
        } else {
            entry
        });
        (port + 1 < self.tables.len()).then_some(Route::Port(port))
    }
}

fn mask_named(entry: u8) -> Option<usize> {
    matches!(entry, FIRST_MASK..=LAST_MASK).then(|| usize::from(entry - FIRST_MASK))
}

/// One table and its masks, as the standard multicast registers see them. An association is
/// nothing but the id's entry.
pub(super) struct Selected<'a> {
    pub routes: &'a mut Routes,
    pub table: usize,
}

impl Selected<'_> {
    fn index(&self, Group { large, id }: Group) -> usize {
        if large {
            self.routes.index(id)
        } else {
            id.into()
        }
    }
}

impl Tables for Selected<'_> {
    fn mask_count(&self) -> usize {
        MASKS
    }

    fn mask(&self, number: usize) -> u32 {
        self.routes.mask(self.table, number)
    }

    fn change_mask(&mut self, number: usize, clear: u32, set: u32) {
        self.routes.change_mask(self.table, number, clear, set);
    }

    fn association(&self, group: Group) -> Option<usize> {
        mask_named(self.routes.get(self.table, self.index(group)))
    }

    fn associate(&mut self, group: Group, number: usize) -> Result<(), &'static str> {
        _ = self
            .routes
            .set(self.table, self.index(group), FIRST_MASK + number as u8);
        Ok(())
    }

    fn dissociate(&mut self, group: Group, number: usize) {
        if self.association(group) == Some(number) {
            _ = self.routes.set(self.table, self.index(group), USE_DEFAULT);
        }
    }
}
