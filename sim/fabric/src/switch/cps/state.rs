// SPDX-License-Identifier: GPL-2.0

//! What the switch remembers.

use std::collections::{HashMap, VecDeque};

use super::routes::Routes;
use crate::Time;
use crate::switch::multicast;
use crate::switch::shared::Core;

pub(super) struct Options {
    pub log_depth: usize,
    /// Whether an event is reported while the last report is not yet acknowledged.
    pub report_while_pending: bool,
    /// The period at which unacknowledged reports are repeated; 0 for never.
    pub repeat: Time,
    /// Whether a write of the JTAG detect bit raises its event.
    pub jtag_injection: bool,
}

/// What a reset forgets.
#[derive(Default)]
pub(super) struct State {
    pub routes: Routes,
    pub multicast: multicast::Registers,
    /// Vendor registers that hold what was written. Those never written read 0.
    pub vendor: HashMap<u32, u32>,
    /// The width of each port when it last trained.
    pub lanes: Vec<u8>,
    pub log: VecDeque<u32>,
    /// The last report from each source that is still to be repeated.
    pub unacknowledged: Vec<Report>,
}

pub(crate) struct Cps {
    pub(super) options: Options,
    pub(in crate::switch) core: Core,
    pub(super) state: State,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Source {
    Config,
    I2c,
    Jtag,
    Logical,
    Port(usize),
    Lane(usize),
}

pub(super) struct Report {
    pub source: Source,
    pub payload: [u32; 4],
}
