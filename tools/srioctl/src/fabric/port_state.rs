// SPDX-License-Identifier: GPL-2.0

//! What a port's status and control registers say about its health.

use srio_link::{
    Width,
    regs::{control, status},
};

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

    pub fn has_report_pending(self) -> bool {
        self.status & status::PORT_WRITE_PENDING != 0
    }

    pub fn width(self) -> Option<Width> {
        control::trained_width(self.control).filter(|_| self.is_up())
    }

    /// Empty for a healthy port.
    pub fn problems(self) -> Vec<&'static str> {
        if self.control & control::PORT_DISABLE != 0 {
            return vec!["disabled"];
        }
        // The kernel locks out every port that is down, so that says nothing more.
        if !self.is_up() {
            return vec!["down"];
        }
        let mut problems =
            status_names(self.status & (STOPPED | status::DEGRADED | status::FAILED));
        if self.is_locked_out() {
            problems.push("locked-out");
        }
        problems
    }
}
