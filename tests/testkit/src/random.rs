// SPDX-License-Identifier: GPL-2.0

//! Draws that a seed repeats.

use std::time::Duration;

/// SplitMix64.
pub struct Random(pub u64);

impl Random {
    pub fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mut bits = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        bits ^ (bits >> 31)
    }

    /// A generator of its own, for a user whose number of draws depends on timing.
    pub fn fork(&mut self) -> Self {
        Self(self.bits())
    }

    pub fn below(&mut self, limit: usize) -> usize {
        (((self.bits() >> 32) * limit as u64) >> 32) as usize
    }

    pub fn between(&mut self, least: usize, most: usize) -> usize {
        least + self.below(most - least + 1)
    }

    pub fn one_in(&mut self, count: usize) -> bool {
        self.below(count) == 0
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    /// Each power of two in the range is about as likely as any other.
    pub fn spread(&mut self, least: usize, most: usize) -> usize {
        let low = least << self.below((most / least).ilog2().max(1) as usize);
        self.between(low, if low * 4 > most { most } else { low * 2 })
    }

    pub fn micros(&mut self, least: usize, most: usize) -> Duration {
        Duration::from_micros(self.spread(least, most) as u64)
    }
}
