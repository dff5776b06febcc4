// SPDX-License-Identifier: GPL-2.0
//! A fabric inside QEMU, in step with its virtual clock.

use std::error::Error;
use std::fs::File;
use std::io::BufWriter;

use sim_fabric::{Access, BusError, Description, DeviceId, Fabric, Ticket, Time};

use super::Backplane;
use crate::channel::Reply;
use crate::guest::Guest;
use crate::host::Host;
use crate::settings::Settings;

pub struct Local {
    host: &'static Host,
    guest: Guest,
    fabric: Fabric,
    device: DeviceId,
    violations_taken: usize,
}

impl Local {
    pub fn new(
        host: &'static Host,
        guest: Guest,
        description: &Description,
        settings: &Settings,
    ) -> Result<Self, Box<dyn Error>> {
        let mut fabric = Fabric::new(description, &mut sim_hub::controller)?;
        let device = fabric.find(&settings.node)?;
        fabric.attach(device, Box::new(guest.clone()));
        if let Some(path) = settings.trace {
            let trace =
                File::create(path).map_err(|error| format!("{}: {error}", path.display()))?;
            fabric.trace_to(Box::new(BufWriter::new(trace)));
        }
        Ok(Self {
            host,
            guest,
            fabric,
            device,
            violations_taken: 0,
        })
    }

    /// Brings the fabric up to the clock, and afterwards the clock up to the fabric.
    fn in_step<T>(&mut self, action: impl FnOnce(&mut Self) -> T) -> T {
        let now = (self.host.now)();
        self.fabric.advance_to(now);
        let result = action(self);
        if self.fabric.now() > now {
            (self.host.stall)(self.fabric.now() - now);
        }
        result
    }
}

impl Backplane for Local {
    fn load(&mut self, access: Access) -> Result<u64, BusError> {
        self.in_step(|local| local.fabric.load(local.device, access))
    }

    fn store(&mut self, access: Access, value: u64) {
        self.in_step(|local| local.fabric.store(local.device, access, value));
    }

    fn submit(&mut self, command: &str) -> Ticket {
        self.in_step(|local| local.fabric.submit(command))
    }

    fn reset(&mut self) {
        self.in_step(|local| local.fabric.reset(local.device));
    }

    fn take_replies(&mut self) -> Vec<(Ticket, Reply)> {
        self.fabric.take_replies()
    }

    fn take_violations(&mut self) -> Vec<String> {
        let fresh = &self.fabric.violations()[self.violations_taken..];
        self.violations_taken += fresh.len();
        fresh.iter().map(ToString::to_string).collect()
    }

    /// Running ahead saves a round trip through QEMU's timers for each event.
    fn poll(&mut self, limit: Time) {
        let interrupts = self.guest.counts().interrupts;
        self.in_step(|local| {
            while local.guest.counts().interrupts == interrupts
                && let Some(next) = local.deadline().filter(|&next| next < limit)
            {
                local.fabric.advance_to(next);
            }
        });
    }

    fn deadline(&self) -> Option<Time> {
        self.fabric.next_deadline()
    }
}
