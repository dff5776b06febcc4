// SPDX-License-Identifier: GPL-2.0
//! The guest as the controller sees it: RAM and interrupt lines.

use std::cell::Cell;
use std::rc::Rc;

use sim_fabric::{BusError, Machine};

use crate::abi::Host;

/// The interrupt lines, as masks with a bit for each source.
pub struct Lines {
    host: &'static Host,
    driven: Cell<u128>,
    forced: Cell<u128>,
    rises: Cell<u64>,
}

impl Lines {
    pub fn new(host: &'static Host) -> Self {
        Self {
            host,
            driven: Cell::new(0),
            forced: Cell::new(0),
            rises: Cell::new(0),
        }
    }

    /// How often a line has gone up.
    pub fn rises(&self) -> u64 {
        self.rises.get()
    }

    fn levels(&self) -> u128 {
        self.driven.get() | self.forced.get()
    }

    fn change(&self, mask: &Cell<u128>, source: u32, level: bool) {
        let before = self.levels();
        mask.set(mask.get() & !(1 << source) | u128::from(level) << source);
        if self.levels() != before {
            self.rises.set(self.rises() + u64::from(level));
            (self.host.set_irq)(source, level);
        }
    }
}

pub struct Guest(pub Rc<Lines>);

impl Machine for Guest {
    fn read(&mut self, address: u64, data: &mut [u8]) -> Result<(), BusError> {
        self.0.host.read(address, data)
    }

    fn write(&mut self, address: u64, data: &[u8]) -> Result<(), BusError> {
        self.0.host.write(address, data)
    }

    fn set_irq(&mut self, line: u32, level: bool) {
        self.0.change(&self.0.driven, line, level);
    }
}
