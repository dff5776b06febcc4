// SPDX-License-Identifier: GPL-2.0

//! Multicast masks, and the ids associated with them. The routing table knows of neither.

use std::collections::HashMap;

use crate::Packet;
use crate::switch::multicast::{Group, Tables};

pub(super) const IDS_PER_MASK: usize = 16;

#[derive(Default)]
pub(super) struct Groups {
    masks: Vec<u32>,
    associations: HashMap<Group, usize>,
}

impl Groups {
    pub fn new(masks: usize) -> Self {
        Self {
            masks: vec![0; masks],
            ..Self::default()
        }
    }

    /// The mask by which `packet` is multicast, if it is.
    pub fn look_up(&self, packet: &Packet) -> Option<u32> {
        let group = Group {
            large: packet.large_ids,
            id: packet.dest,
        };
        let number = self.association(group).filter(|_| packet.is_posted())?;
        Some(self.masks[number])
    }
}

impl Tables for Groups {
    fn mask_count(&self) -> usize {
        self.masks.len()
    }

    fn mask(&self, number: usize) -> u32 {
        self.masks[number]
    }

    fn change_mask(&mut self, number: usize, clear: u32, set: u32) {
        self.masks[number] = self.masks[number] & !clear | set;
    }

    fn association(&self, group: Group) -> Option<usize> {
        self.associations.get(&group).copied()
    }

    fn associate(&mut self, group: Group, number: usize) -> Result<(), &'static str> {
        let all = self.associations.iter();
        let others = all.filter(|&(&other, &mask)| mask == number && other != group);
        if others.count() == IDS_PER_MASK {
            return Err("the multicast mask has as many ids as it can have");
        }
        self.associations.insert(group, number);
        Ok(())
    }

    fn dissociate(&mut self, group: Group, number: usize) {
        if self.association(group) == Some(number) {
            self.associations.remove(&group);
        }
    }
}
