// SPDX-License-Identifier: GPL-2.0

//! The kernel's own clients, unmodified.

mod cdev;
mod channels;
mod doorbells;
mod floods;
mod frames;
mod pair;
mod tcp;

testkit::checks!(
    cdev::properties,
    cdev::events,
    cdev::devices_come_and_go,
    cdev::id_and_tag,
    channels::every_size,
    doorbells::exchange,
    floods::of_a_programs_mailbox,
    floods::of_everything,
    floods::of_frames,
    frames::flood,
    frames::opening_under_flood,
    tcp::both_ways,
);
