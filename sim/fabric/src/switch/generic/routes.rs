// SPDX-License-Identifier: GPL-2.0

//! One flat routing table for all ports.

/// In the table it leaves the choice to the default port, and there it drops.
const UNMAPPED: u8 = 0xff;

const BEYOND_LIMIT: &str = "the selected id is above the limit of the routing table";

#[derive(Default)]
pub(super) struct Routes {
    ports: usize,
    entries: Vec<u8>,
    default: u8,
}

impl Routes {
    pub fn new(ports: usize, limit: u16) -> Self {
        Self {
            ports,
            entries: vec![UNMAPPED; usize::from(limit) + 1],
            default: UNMAPPED,
        }
    }

    pub fn limit(&self) -> u32 {
        self.entries.len() as u32 - 1
    }

    pub fn get(&self, id: u16) -> Result<u8, &'static str> {
        let entry = self.entries.get(usize::from(id));
        entry.copied().ok_or(BEYOND_LIMIT)
    }

    pub fn set(&mut self, id: u16, value: u32) -> Result<(), &'static str> {
        let entry = self.entry(value)?;
        *self.entries.get_mut(usize::from(id)).ok_or(BEYOND_LIMIT)? = entry;
        Ok(())
    }

    pub fn default_port(&self) -> u8 {
        self.default
    }

    pub fn set_default_port(&mut self, value: u32) -> Result<(), &'static str> {
        self.default = self.entry(value)?;
        Ok(())
    }

    fn entry(&self, value: u32) -> Result<u8, &'static str> {
        u8::try_from(value)
            .ok()
            .filter(|&port| port == UNMAPPED || usize::from(port) < self.ports)
            .ok_or("a route is one of the switch's ports, or 0xff")
    }

    pub fn look_up(&self, dest: u16) -> Option<usize> {
        [self.get(dest).unwrap_or(UNMAPPED), self.default]
            .into_iter()
            .find(|&port| port != UNMAPPED)
            .map(usize::from)
    }
}
