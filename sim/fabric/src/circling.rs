// SPDX-License-Identifier: GPL-2.0

//! Slows down packets that go round a loop of routes.
//!
//! RapidIO gives them no end, and at full speed one would keep the simulator from ever catching up
//! with real time. So each packet carries, unseen by devices' registers, a count of the switches
//! that it has crossed.

use crate::{Description, Time};

/// How long each switch holds a packet that circles.
pub(crate) const PAUSE: Time = 10_000_000;
/// Packets that a switch holds. It drops any more, since multicast can breed them without end.
const HELD: usize = 64;
/// Allows for routes that change while a packet is on its way.
const MARGIN: usize = 8;

/// The switches that a packet can cross without using a link twice in the same direction.
pub(crate) fn longest_path(description: &Description) -> u16 {
    let is_switch = |device: usize| description.devices[device].model.is_switch();
    let links = description.links.iter();
    let inner = links.filter(|link| link.ends.iter().all(|end| is_switch(end.device.0)));
    u16::try_from(2 * inner.count() + MARGIN).unwrap_or(u16::MAX)
}

/// The packets that circle through one switch.
#[derive(Default)]
pub(crate) struct Circling {
    pub held: usize,
    /// Since the fabric was built.
    pub seen: u64,
}

impl Circling {
    /// Returns whether there is room for another.
    pub fn hold(&mut self) -> bool {
        let room = self.held < HELD;
        self.seen += 1;
        self.held += usize::from(room);
        room
    }
}
