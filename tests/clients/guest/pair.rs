// SPDX-License-Identifier: GPL-2.0

//! The two guests' ids.

use testkit::Mport;

/// In a pair of guests, the one that enumerated has id 0 and the other id 1.
pub fn own_id() -> u16 {
    Mport::open().properties().unwrap().hdid
}

pub fn peer_id() -> u16 {
    1 - own_id()
}
