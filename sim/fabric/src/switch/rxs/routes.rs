// SPDX-License-Identifier: GPL-2.0

//! Each port's routing table, in three levels of 256-entry groups or flat, and its multicast masks.

use crate::switch::crossbar::Route;

const GROUP: usize = 256;
/// Where the levels start among a table's entries. Level 0 serves only 32-bit ids.
const LEVEL_1: usize = GROUP;
const LEVEL_2: usize = 4 * GROUP;
const ENTRIES: usize = 8 * GROUP;

const VALUE: u32 = 0x3ff;
const CAPTURE: u32 = 0x8000_0000;
pub const WRITABLE: u32 = CAPTURE | VALUE;
const FIRST_MASK: u32 = 0x100;
const FIRST_GROUP: u32 = 0x200;
const DROP: u32 = 0x300;
const USE_DEFAULT: u32 = 0x301;

const MASKS: usize = 256;
const MASK_PORTS: u32 = 0xff_ffff;

const THREE_LEVELS: u32 = 0x8000_0000;
const CONTROL_WRITABLE: u32 = 0xc000_0000;

#[derive(Clone)]
struct Table {
    control: u32,
    entries: Vec<u32>,
    masks: Vec<u32>,
}

impl Table {
    /// The entry that decides for `id`. A flat table has none for the higher ids.
    fn index(&self, large_ids: bool, id: u16) -> Option<usize> {
        let id = usize::from(id);
        if !large_ids || self.control & THREE_LEVELS == 0 {
            return Some(LEVEL_2 + id).filter(|&index| index < ENTRIES);
        }
        let upper = LEVEL_1 + id / GROUP;
        let group = (self.entries[upper] & VALUE).checked_sub(FIRST_GROUP);
        let lower = group.map(|group| LEVEL_2 + group as usize * GROUP + id % GROUP);
        lower.filter(|&index| index < ENTRIES).or(Some(upper))
    }

    /// The entry that the standard registers reach. They cannot tell a small id from a large one.
    fn selected(&self, id: u16) -> Option<usize> {
        self.index(id > 0xff, id)
    }
}

#[derive(Default)]
pub struct Routes {
    tables: Vec<Table>,
    pub default: u32,
}

impl Routes {
    pub fn new(ports: usize) -> Self {
        let table = Table {
            control: THREE_LEVELS,
            entries: vec![DROP; ENTRIES],
            masks: vec![0; MASKS],
        };
        Self {
            tables: vec![table; ports],
            default: DROP,
        }
    }

    /// One port's table, or all.
    fn chosen(&mut self, port: Option<usize>) -> &mut [Table] {
        match port {
            Some(port) => &mut self.tables[port..=port],
            None => &mut self.tables,
        }
    }

    pub fn get(&self, port: usize, index: usize) -> u32 {
        self.tables[port].entries[index]
    }

    pub fn set(&mut self, port: Option<usize>, index: usize, value: u32) {
        for table in self.chosen(port) {
            table.entries[index] = value & WRITABLE;
        }
    }

    /// Whether `value` has no reserved bit, and names something that the entry can lead to.
    pub fn is_legal(&self, index: usize, value: u32) -> bool {
        let groups = match index {
            ..LEVEL_1 => (LEVEL_2 - LEVEL_1) / GROUP,
            LEVEL_1..LEVEL_2 => (ENTRIES - LEVEL_2) / GROUP,
            _ => 0,
        };
        match value & !CAPTURE {
            port @ ..FIRST_MASK => (port as usize) < self.tables.len(),
            group @ FIRST_GROUP..DROP => ((group - FIRST_GROUP) as usize) < groups,
            other => other <= USE_DEFAULT,
        }
    }

    pub fn get_by_id(&self, port: usize, id: u16) -> u32 {
        let table = &self.tables[port];
        table
            .selected(id)
            .map_or(USE_DEFAULT, |index| table.entries[index])
    }

    pub fn set_by_id(&mut self, id: u16, value: u32) {
        for table in &mut self.tables {
            if let Some(index) = table.selected(id) {
                table.entries[index] = value & WRITABLE;
            }
        }
    }

    pub fn mask(&self, port: usize, number: usize) -> u32 {
        self.tables[port].masks[number]
    }

    pub fn change_mask(&mut self, port: Option<usize>, number: usize, clear: u32, set: u32) {
        for table in self.chosen(port) {
            table.masks[number] = table.masks[number] & !clear | set & MASK_PORTS;
        }
    }

    pub fn control(&self, port: usize) -> u32 {
        self.tables[port].control
    }

    pub fn set_control(&mut self, port: Option<usize>, value: u32) {
        for table in self.chosen(port) {
            table.control = value & CONTROL_WRITABLE;
        }
    }

    /// The register that tells how many groups `level` has and where, for a table at `base`.
    pub fn level_info(&self, port: usize, level: u32, base: u32) -> u32 {
        let entries = match (self.control(port) & THREE_LEVELS != 0, level) {
            (true, 0) => 0..LEVEL_1,
            (true, 1) => LEVEL_1..LEVEL_2,
            (true, _) | (false, 0) => LEVEL_2..ENTRIES,
            (false, _) => return 0,
        };
        ((entries.len() / GROUP) as u32) << 24 | (base + 4 * entries.start as u32)
    }

    pub fn look_up(&self, ingress: usize, large_ids: bool, dest: u16) -> Option<Route> {
        let table = &self.tables[ingress];
        let entry = table
            .index(large_ids, dest)
            .map(|index| table.entries[index] & VALUE);
        let entry = entry
            .filter(|&entry| entry != USE_DEFAULT)
            .unwrap_or(self.default & VALUE);
        match entry {
            FIRST_MASK..FIRST_GROUP => {
                Some(Route::Mask(table.masks[(entry - FIRST_MASK) as usize]))
            }
            port => ((port as usize) < self.tables.len()).then_some(Route::Port(port as usize)),
        }
    }
}
