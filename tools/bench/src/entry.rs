// SPDX-License-Identifier: GPL-2.0

//! A row on one of the simulated hosts, which is a line of the table.

use crate::row::{Row, Target};

#[derive(Clone, Copy, PartialEq)]
pub enum Host {
    Mpc8548,
    P4080,
}

#[derive(Clone, Copy)]
pub struct Entry {
    pub row: &'static Row,
    pub host: Host,
}

impl Entry {
    pub fn name(&self) -> String {
        match self.host {
            Host::Mpc8548 => self.row.name.into(),
            Host::P4080 => format!("p4080-{}", self.row.name),
        }
    }

    /// The targets were set for the MPC8548.
    pub fn target(&self) -> Target {
        match self.host {
            Host::Mpc8548 => self.row.target,
            Host::P4080 => Target::Reported,
        }
    }
}
