// SPDX-License-Identifier: GPL-2.0

//! Decides when to look for cards that have come late.

use std::{
    collections::BTreeSet,
    time::{Duration, Instant},
};

/// A card's link may come up long before it answers.
const FIRST_RETRY: Duration = Duration::from_millis(250);
const LONGEST_RETRY: Duration = Duration::from_secs(4);
const HEALING: Duration = Duration::from_millis(500);
/// A look takes in the whole rack, so in a large one the pause grows to this many looks.
const PAUSE_IN_LOOKS: u32 = 20;

/// Switches by index, with a port that has a link and no device in service. `None` is the host's.
pub type Ports = BTreeSet<Option<(usize, u8)>>;

#[derive(Default)]
pub struct Newcomers {
    /// The ports of the last look, when the next is due for them, and the pause before that.
    tried: Option<(Ports, Instant, Duration)>,
    extra: Option<Instant>,
    /// What has been said to stand in the way.
    pub told: BTreeSet<String>,
}

impl Newcomers {
    /// Asks for one look whatever the ports, once the healer has had time.
    pub fn look_soon(&mut self) {
        self.extra = Some(Instant::now() + HEALING);
    }

    pub fn is_due(&mut self, ports: &Ports) -> bool {
        if self.extra.take_if(|due| Instant::now() >= *due).is_some() {
            return true;
        }
        if ports.is_empty() {
            (self.tried, self.told) = Default::default();
            return false;
        }
        self.tried.as_mut().is_none_or(|(tried, due, _)| {
            tried.retain(|port| ports.contains(port));
            tried != ports || Instant::now() >= *due
        })
    }

    /// Notes that a look which took `cost` has left these `ports`.
    pub fn note(&mut self, ports: Ports, cost: Duration) {
        let same = self.tried.take().filter(|(tried, ..)| *tried == ports);
        let longest = LONGEST_RETRY.max(PAUSE_IN_LOOKS * cost);
        let pause = same.map_or(FIRST_RETRY, |(.., pause)| longest.min(2 * pause));
        self.tried = Some((ports, Instant::now() + pause, pause));
    }
}
