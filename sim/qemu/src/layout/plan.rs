// SPDX-License-Identifier: GPL-2.0
//! What a layout consists of.

use std::ops::Range;

use crate::tree::Node;

pub struct Region {
    /// The controller's own number for it.
    pub number: u32,
    pub addresses: Range<u64>,
    /// It holds registers, and is not memory or a window onto the fabric.
    pub registers: bool,
}

pub struct Layout {
    pub regions: Vec<Region>,
    /// The controller's own memory, which its model reaches at these addresses of the machine.
    pub ram: Option<Range<u64>>,
    /// Every interrupt source that the controller drives.
    pub interrupts: Vec<u32>,
    /// What the controller adds under the root of the device tree.
    pub tree: Node,
}
