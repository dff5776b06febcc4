// SPDX-License-Identifier: GPL-2.0

//! What a port's status and control registers say about its health.

use srio_link::{
    Width,
    regs::{control, status},
};

pub const PORT_ENABLES: u32 = control::INPUT_ENABLE | control::OUTPUT_ENABLE;

/// The states in which a trained port carries nothing until it is repaired.
const STOPPED: u32 = status::PORT_ERROR | status::INPUT_STOPPED | status::OUTPUT_STOPPED;

#[derive(Clone, Copy)]
pub struct PortState {
    pub status: u32,
    pub control: u32,
}

pub fn status_names(bits: u32) -> Vec<&'static str> {
    let set = status::NAMES.iter().filter(|(mask, _)| bits & mask != 0);
    set.map(|&(_, name)| name).collect()
}

/// Whether a port's partner has no room for a packet that waits. Under load that comes and goes.
pub fn is_retried(bits: u32) -> bool {
    // The first of these outlives a packet that a lockout has dropped, and the second is sticky.
    let both = status::OUTPUT_RETRIED | status::RETRY_SEEN;
    status::is_trained(bits) && bits & (both | status::OUTPUT_STOPPED) == both
}

impl PortState {
    pub fn is_up(self) -> bool {
        status::is_trained(self.status)
    }

    pub fn is_locked_out(self) -> bool {
        self.control & control::LOCKOUT != 0
    }

    pub fn is_stopped(self) -> bool {
        self.status & STOPPED != 0
    }

    pub fn carries_traffic(self) -> bool {
        self.is_up() && !self.is_locked_out() && !self.is_stopped()
    }

    /// Whether it passes more than maintenance.
    pub fn is_enabled(self) -> bool {
        self.control & PORT_ENABLES == PORT_ENABLES
    }

    pub fn is_disabled(self) -> bool {
        self.control & control::PORT_DISABLE != 0
    }

    /// The lanes that the port has and may use.
    pub fn usable_lanes(self) -> u8 {
        match self.control & control::WIDTH_OVERRIDE {
            0 => control::built_width(self.control).lanes(),
            _ => self.width().map_or(1, Width::lanes),
        }
    }

    pub fn has_report_pending(self) -> bool {
        self.status & status::PORT_WRITE_PENDING != 0
    }

    pub fn width(self) -> Option<Width> {
        control::trained_width(self.control).filter(|_| self.is_up())
    }

    /// Empty for a healthy port.
    pub fn problems(self) -> Vec<&'static str> {
        if self.is_disabled() {
            return vec!["disabled"];
        }
        // The scan and `watch` lock out empty ports, so that says nothing more.
        if !self.is_up() {
            return vec!["down"];
        }
        let mut problems =
            status_names(self.status & (STOPPED | status::DEGRADED | status::FAILED));
        if self.is_locked_out() {
            problems.push("locked-out");
        }
        if !self.is_enabled() {
            problems.push("not-enabled");
        }
        problems
    }
}
