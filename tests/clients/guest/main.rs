// SPDX-License-Identifier: GPL-2.0

//! The kernel's own clients, unmodified.

mod cdev;
mod channels;
mod doorbells;
mod frames;
mod tcp;

use testkit::Mport;

/// In a pair of guests, the one that enumerated has id 0 and the other id 1.
fn own_id() -> u16 {
    Mport::open().properties().unwrap().hdid
}

fn peer_id() -> u16 {
    1 - own_id()
}

testkit::checks!(
    cdev::properties,
    cdev::events,
    cdev::devices_come_and_go,
    cdev::id_and_tag,
    channels::every_size,
    doorbells::exchange,
    frames::flood,
    frames::long_flood_leaves_turns_for_programs,
    frames::opening_under_flood,
    tcp::both_ways,
);
