// SPDX-License-Identifier: GPL-2.0

//! What all requests share, under one lock.

use srio_hal::prelude::*;

use super::{
    doorbells::Doorbells,
    units::Units, //
};

pub(super) struct State {
    pub(super) units: Units,
    pub(super) doorbells: Doorbells,
    /// Recovery has had to wait for a unit. Until then clients let it go first, or one that
    /// keeps asking would keep a broken link from being repaired.
    pub(super) recovery_first: Option<Deadline>,
    /// What the timer was started with, until it expires. It is restarted only for less.
    pub(super) timer_delay: Option<Delta>,
}
