// SPDX-License-Identifier: GPL-2.0
//! Broken hardware. These faults sit between the core and the controller, so they suit any model.

use sim_fabric::text::{number, within};
use sim_fabric::{Access, Random, Time};

use crate::guest::Guest;

pub const USAGE: &str = "\
hardware wild PERCENT SEED [OFFSET]    that share of register reads, or of those at OFFSET, lies
hardware haywire PERCENT SEED          wild, and every interrupt line stays raised
hardware dead                          reads give all ones; writes, and the device's own, are lost
hardware stuck [SOURCE]                that interrupt line, or every one, stays raised
hardware spurious SPACING_NS SEED      a line rises for no cause about that often
hardware sound                         ends the fault
";

#[derive(Default)]
enum Fault {
    #[default]
    None,
    Wild {
        percent: u64,
        offset: Option<u64>,
        stuck: bool,
        random: Random,
    },
    Dead,
    Stuck(Vec<u32>),
    Spurious {
        spacing: Time,
        next: Time,
        random: Random,
    },
}

pub struct Hostile {
    guest: Guest,
    sources: Vec<u32>,
    fault: Fault,
    /// Software has been lied to, so it cannot be blamed for misjudging the controller's state.
    misled: bool,
    lies: u64,
}

impl Hostile {
    pub fn new(guest: Guest, sources: Vec<u32>) -> Self {
        Self {
            guest,
            sources,
            fault: Fault::None,
            misled: false,
            lies: 0,
        }
    }

    /// Runs `hardware WORDS`. The new fault replaces the old.
    pub fn command(&mut self, words: &[&str], now: Time) -> Result<String, String> {
        self.fault = match *words {
            ["wild", percent, seed, ref offset @ ..] if offset.len() < 2 => Fault::Wild {
                percent: within("PERCENT", number(percent)?, 0, 100)?,
                offset: offset.first().map(|offset| number(offset)).transpose()?,
                stuck: false,
                random: Random::new(number(seed)?),
            },
            ["haywire", percent, seed] => Fault::Wild {
                percent: within("PERCENT", number(percent)?, 0, 100)?,
                offset: None,
                stuck: true,
                random: Random::new(number(seed)?),
            },
            ["dead"] => Fault::Dead,
            ["stuck"] => Fault::Stuck(self.sources.clone()),
            ["stuck", source] => match number(source)? {
                source if self.sources.contains(&source) => Fault::Stuck(vec![source]),
                _ => return Err(format!("SOURCE must be one of {:?}", self.sources)),
            },
            ["spurious", spacing, seed] => Fault::Spurious {
                spacing: within("SPACING_NS", number(spacing)?, 1000, 1_000_000_000)?,
                next: now,
                random: Random::new(number(seed)?),
            },
            ["sound"] => Fault::None,
            _ => return Err(format!("usage:\n{USAGE}")),
        };
        self.misled &= words != ["sound"];
        self.misled |= matches!(self.fault, Fault::Wild { .. } | Fault::Dead);
        self.guest.cut_memory(self.is_dead());
        self.guest.force(match &self.fault {
            Fault::Stuck(sources) => sources,
            Fault::Wild { stuck: true, .. } => &self.sources,
            _ => &[],
        });
        Ok(String::new())
    }

    pub fn is_dead(&self) -> bool {
        matches!(self.fault, Fault::Dead)
    }

    /// How many reads have given a false value.
    pub fn lies(&self) -> u64 {
        self.lies
    }

    /// No lie excuses sending the controller to an address that software does not own.
    pub fn excuses(&self, violation: &str) -> bool {
        self.misled && !violation.contains("outside RAM")
    }

    /// What the core sees when a register holds `value`.
    pub fn register_read(&mut self, access: Access, value: u64) -> u64 {
        let seen = match &mut self.fault {
            Fault::Wild {
                percent,
                offset,
                random,
                ..
            } => {
                let chosen = offset.is_none_or(|offset| offset == access.offset);
                if chosen && random.chance(*percent) {
                    wild(random, value)
                } else {
                    value
                }
            }
            Fault::Dead => !0,
            Fault::Spurious { .. } => {
                // The false interrupt lasts until somebody looks for its cause.
                self.guest.force(&[]);
                value
            }
            Fault::None | Fault::Stuck(_) => value,
        } & !0 >> (64 - 8 * access.size);
        self.lies += u64::from(seen != value);
        seen
    }

    pub fn deadline(&self) -> Option<Time> {
        if let Fault::Spurious { next, .. } = self.fault {
            Some(next)
        } else {
            None
        }
    }

    /// Does what is due.
    pub fn run(&mut self, now: Time) {
        if let Fault::Spurious {
            spacing,
            next,
            random,
        } = &mut self.fault
            && *next <= now
        {
            *next = now + 1 + random.below(2 * *spacing);
            self.guest
                .force(&[self.sources[random.below(self.sources.len() as u64) as usize]]);
        }
    }
}

/// A random word seldom passes a driver's first check, so most lies are near the truth.
fn wild(random: &mut Random, value: u64) -> u64 {
    let step = (1 + random.below(4)) << random.below(16);
    match random.below(6) {
        0 => random.bits(),
        1 => 0,
        2 => !0,
        3 => value ^ 1 << random.below(32),
        4 => value.wrapping_add(step),
        _ => value.wrapping_sub(step),
    }
}
