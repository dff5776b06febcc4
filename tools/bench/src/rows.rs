// SPDX-License-Identifier: GPL-2.0

//! What is measured. Documentation/performance.md gives the method of each row.

mod messages;
mod port_writes;
mod recovery;
mod system;
mod transfers;

use std::fmt;

use anyhow::Result;

use crate::figure::Figures;
use crate::rig::Rig;

const AREAS: &[&[Run]] = &[
    messages::RUNS,
    port_writes::RUNS,
    recovery::RUNS,
    system::RUNS,
    transfers::RUNS,
];

pub fn runs() -> impl Iterator<Item = &'static Run> {
    AREAS.iter().copied().flatten()
}

/// Rows that are measured together, once for each driver.
pub struct Run {
    pub rows: &'static [Row],
    pub measure: fn(Rig) -> Result<Figures>,
}

pub struct Row {
    pub name: &'static str,
    pub unit: &'static str,
    pub target: Target,
}

impl Row {
    pub const fn new(name: &'static str, unit: &'static str, target: Target) -> Self {
        Self { name, unit, target }
    }
}

/// What srio's figure should be.
#[derive(Clone, Copy, PartialEq)]
pub enum Target {
    Reported,
    AtMost(f64),
    AtLeast(f64),
    /// At most this multiple of mainline's.
    TimesMainline(f64),
}

/// For a cost at ten times the load, in percent of the usual cost.
const FLAT: Target = Target::AtMost(105.0);

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Reported => Ok(()),
            Self::AtMost(limit) => write!(f, "<= {limit}"),
            Self::AtLeast(limit) => write!(f, ">= {limit}"),
            Self::TimesMainline(limit) => write!(f, "<= {limit} x"),
        }
    }
}
