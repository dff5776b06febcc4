// SPDX-License-Identifier: GPL-2.0

//! One measurement and its target.

use std::fmt;

pub struct Row {
    pub name: &'static str,
    pub unit: &'static str,
    pub target: Target,
    pub better: Better,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Better {
    Lower,
    Higher,
    Neither,
}

impl Row {
    pub const fn cost(name: &'static str, unit: &'static str, target: Target) -> Self {
        Self {
            name,
            unit,
            target,
            better: Better::Lower,
        }
    }

    pub const fn benefit(name: &'static str, unit: &'static str, target: Target) -> Self {
        Self {
            better: Better::Higher,
            ..Self::cost(name, unit, target)
        }
    }

    /// The point at which two costs are equal.
    pub const fn balance(name: &'static str, unit: &'static str) -> Self {
        Self {
            better: Better::Neither,
            ..Self::cost(name, unit, Target::Reported)
        }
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
    AtLeastTimesMainline(f64),
}

/// For a cost at ten times the load, in percent of the usual cost.
pub const FLAT: Target = Target::AtMost(105.0);

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Reported => Ok(()),
            Self::AtMost(limit) => write!(f, "<= {limit}"),
            Self::AtLeast(limit) => write!(f, ">= {limit}"),
            Self::TimesMainline(limit) => write!(f, "<= {limit} x"),
            Self::AtLeastTimesMainline(limit) => write!(f, ">= {limit} x"),
        }
    }
}
