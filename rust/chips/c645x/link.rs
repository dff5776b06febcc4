// SPDX-License-Identifier: GPL-2.0

//! What link recovery needs from the port beyond the standard registers.
//!
//! The port cannot drain its output, and has no time-to-live and no known alarm for link retries.
//! A link that takes no packet shows as requests that time out or get no credit.

use kernel::{
    interrupt::local_interrupt_disable,
    io::poll::read_poll_timeout_atomic, //
};
use srio_hal::prelude::*;
use srio_link::{
    errors::{
        self,
        ErrorKind, //
    },
    regs::{
        self as standard,
        control,
        status, //
    },
    AckIds,
    Layout,
    Map,
    Registers,
    Settings, //
};

use crate::{
    lsu::MAINTENANCE_LSU,
    memory::Page,
    port::Port,
    regs, //
};

/// Where the stash is in the maintenance unit's page.
const STASH: usize = 64;
/// Tells a stash from what the memory holds at power-on.
const STASH_SEAL: u32 = u32::from_be_bytes(*b"srio");

/// A failed threshold of 1, and no degraded one.
const FAIL_AT_FIRST_ERROR: u32 = 1 << 24;
/// How long the port is given to drop its packets.
const DISCARD_US: usize = 20;

impl Port {
    /// Brings the controller up. One that was not running may have been moved to another link.
    pub(crate) fn bring_up(&self) {
        if !self.hardware.regs.is_running() {
            srio_link::Port::stash(self, 0);
        }
        self.hardware.bring_up();
    }

    /// Drops every packet that the port has. Only a port that has failed does so, and so it is made
    /// to fail for a moment.
    fn discard_output(&self) {
        // The error interrupt would report the failure as a real one.
        let _interrupts_off = local_interrupt_disable();
        let changed = [
            standard::CONTROL,
            standard::THRESHOLDS,
            standard::RATE_ENABLE,
            standard::RATE,
            standard::ATTRIBUTES,
            standard::PORT_DETECT,
        ];
        let saved = changed.map(|register| (register, self.get(register)));

        self.change_control(0, control::STOP_ON_FAILED | control::DROP_PACKETS);
        self.set(standard::RATE, 0);
        self.set(standard::THRESHOLDS, FAIL_AT_FIRST_ERROR);
        self.set(standard::RATE_ENABLE, errors::PACKET_ACKID);
        self.set(standard::PORT_DETECT, errors::PACKET_ACKID);
        let _ = read_poll_timeout_atomic(
            || Ok(self.ack_ids()),
            |ids| ids.is_idle(),
            Delta::from_micros(1),
            DISCARD_US,
        );

        // Or the errors that are put back would be counted again.
        self.set(standard::RATE_ENABLE, 0);
        for (register, value) in saved.into_iter().rev() {
            self.set(register, value);
        }
        self.set(standard::STATUS, status::FAILED | status::DROPPED);
    }
}

impl srio_link::Port for Port {
    fn layout(&self) -> Layout {
        Layout {
            serial_block: regs::SERIAL_BLOCK,
            map: Map::One,
            error_block: regs::ERROR_BLOCK,
            index: 0,
        }
    }

    fn vendor_errors(&self) -> &'static [ErrorKind] {
        errors::C645X
    }

    fn lane_rate(&self) -> Option<u32> {
        Some(self.hardware.board.lane_mbaud)
    }

    // Every offset is a constant within the mapping, so these fail only while the block is off.
    fn read(&self, offset: u32) -> u32 {
        self.hardware.read_config(offset).unwrap_or(u32::MAX)
    }

    fn write(&self, offset: u32, value: u32) {
        let _ = self.hardware.write_config(offset, value);
    }

    fn link_ticks(&self, micros: u32) -> u32 {
        self.hardware.ticks(micros)
    }

    fn response_ticks(&self, micros: u32) -> u32 {
        self.hardware.ticks(micros)
    }

    fn configure(&self, settings: &Settings, _: &mut Audit) {
        self.hardware
            .response_timeout
            .store(settings.response_register(self), Relaxed);
    }

    fn set_retry_threshold(&self, _: u32) {}

    fn take_retry_alarm(&self) -> bool {
        false
    }

    fn set_draining(&self, on: bool) {
        // A stopped output has missed acknowledges. The link-response of a partner that has been
        // renumbered could have it send those packets again.
        let is_stopped = || self.get(standard::STATUS) & status::OUTPUT_STOPPED != 0;
        if on && is_stopped() && !self.ack_ids().is_idle() {
            self.discard_output();
        }
    }

    fn is_draining(&self) -> bool {
        false
    }

    fn set_ack_ids(&self, ids: AckIds) {
        // The write would send them again under new ackIDs, although they may have arrived.
        let ours = self.ack_ids();
        if !ours.is_idle() && ours.outstanding != ids.outbound {
            self.discard_output();
        }
        self.set(standard::ACK_IDS, ids.into_raw());
    }

    fn stash(&self, bits: u32) {
        let words = [bits, bits ^ STASH_SEAL].map(u32::to_le_bytes);
        let page = Page::of_lsu(MAINTENANCE_LSU);
        let _ = self
            .hardware
            .memory
            .write(page, STASH, words.as_flattened());
    }

    fn stashed(&self) -> u32 {
        let (page, mut words) = (Page::of_lsu(MAINTENANCE_LSU), [[0; 4]; 2]);
        let _ = self
            .hardware
            .memory
            .read(page, STASH, words.as_flattened_mut());
        let [bits, sealed] = words.map(u32::from_le_bytes);
        if bits ^ STASH_SEAL == sealed {
            bits
        } else {
            0
        }
    }
}
