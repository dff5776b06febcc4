// SPDX-License-Identifier: GPL-2.0

//! The registers that every device lays out as the specification does.

use crate::logical::LogicalErrors;
use crate::{Profile, Time};

const UNLOCKED: u32 = 0xffff;
pub(crate) const TIMEOUT_FIELD: u32 = 0xffff_ff00;
const MASTER_ENABLE: u32 = 0x4000_0000;

/// The standard registers that belong to no one port.
pub struct Standard {
    /// The 8-bit id in bits 23 to 16, the 16-bit id below it.
    pub base_id: u32,
    pub component_tag: u32,
    pub general_control: u32,
    pub port_write_target: u32,
    pub logical: LogicalErrors,
    pub(crate) host_lock: u32,
    pub(crate) link_timeout: u32,
    pub(crate) response_timeout: u32,
}

impl Standard {
    pub(crate) fn new(profile: &Profile) -> Self {
        let mut logical = LogicalErrors::default();
        logical.locks = profile.logical_errors_lock;
        Self {
            base_id: 0x00ff_ffff,
            component_tag: 0,
            general_control: 0,
            port_write_target: 0,
            logical,
            host_lock: UNLOCKED,
            link_timeout: TIMEOUT_FIELD,
            response_timeout: TIMEOUT_FIELD,
        }
    }

    pub fn id(&self, large_ids: bool) -> u16 {
        if large_ids {
            self.base_id as u16
        } else {
            (self.base_id >> 16) as u16 & 0xff
        }
    }

    pub fn master_enabled(&self) -> bool {
        self.general_control & MASTER_ENABLE != 0
    }

    pub(crate) fn link_timeout(&self, profile: &Profile) -> Option<Time> {
        timeout(self.link_timeout, profile)
    }

    pub(crate) fn write_host_lock(&mut self, id: u32) {
        if self.host_lock == UNLOCKED {
            self.host_lock = id;
        } else if self.host_lock == id {
            self.host_lock = UNLOCKED;
        }
    }
}

pub(crate) fn timeout(register: u32, profile: &Profile) -> Option<Time> {
    (register != 0).then(|| u64::from(register >> 8) * profile.tick_ns)
}
