// SPDX-License-Identifier: GPL-2.0

//! What a program brings to one side of a mailbox.

use srio_hal::{
    prelude::*,
    Frames, //
};

use super::rings::Rings;
use crate::wakeup::Wakeup;

pub(crate) struct Program<'a> {
    pub(crate) rings: &'a Rings,
    pub(crate) frames: &'a Arc<Frames>,
    pub(crate) wakeup: &'a Arc<Wakeup>,
    /// How long a message of a dense stream may wait for the next ones.
    pub(crate) gather_us: u32,
    /// It keeps asking, so it needs no interrupts.
    pub(crate) is_polled: bool,
}
