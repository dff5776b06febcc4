// SPDX-License-Identifier: GPL-2.0

//! RapidIO configuration space, with the vendor's event latches at its top.

use sim_fabric::{Context, Packet};

use crate::C645x;
use crate::interrupts::{Group, event};

pub const ERROR_BLOCK: u32 = 0x1000;

const SERIAL_HEADER: u32 = 0x100;
const LOGICAL_DETECT: u32 = ERROR_BLOCK + 0x8;
const LOGICAL_ERRORS: u32 = 0xdbc0_00c0;
const DISCOVERY_TIMER: u32 = 0x1_1000;
const IP_MODE: u32 = 0x1_1004;
const PRESCALER: u32 = 0x1_1008;
const CAPTURE: u32 = 0x1_1010;
const PORT_CONTROL: u32 = 0x1_3004;
const SILENCE_TIMER: u32 = 0x1_3008;

const ANY_DESTINATION: u32 = 1 << 26;
/// It works, but always reads 0.
const ANY_MAINTENANCE_DESTINATION: u32 = 1 << 24;
/// Each latch has its interrupt enable in the next bit up.
const PORT_WRITE_LATCH: u32 = 1 << 0;
const RESET_LATCH: u32 = 1 << 2;
const IP_MODE_LATCHES: u32 = 0x15;
const PORT_ERROR_LATCH: u32 = 1 << 6;

#[derive(Default)]
pub struct Config {
    /// The capability registers, which software fills in before it completes the boot.
    capabilities: [u32; 8],
    serial_header: Option<u32>,
    /// Address size, two base addresses, and three timers, none of which the model acts on.
    settings: [u32; 6],
    ip_mode: u32,
    port_control: u32,
    capture: [u32; 4],
}

impl Config {
    /// As a boot loader might leave it.
    pub fn leave_booted(&mut self) {
        self.capabilities = [0x5a5a_5a5a; 8];
    }

    fn setting(&mut self, offset: u32) -> Option<&mut u32> {
        let offsets = [0x4c, 0x58, 0x5c, DISCOVERY_TIMER, PRESCALER, SILENCE_TIMER];
        Some(&mut self.settings[offsets.iter().position(|&known| known == offset)?])
    }

    pub fn takes_any_destination(&self, packet: &Packet) -> bool {
        let bit = if packet.is_maintenance() {
            ANY_MAINTENANCE_DESTINATION
        } else {
            ANY_DESTINATION
        };
        self.ip_mode & bit != 0
    }
}

/// Writes a register in which a one clears each of the `latches`.
fn write_latched(register: &mut u32, value: u32, latches: u32) {
    *register = value & !latches | *register & latches & !value;
}

/// Sets a latch, and returns whether that raises its interrupt.
fn latch(register: &mut u32, latch: u32) -> bool {
    let raises = *register & latch == 0 && *register & latch << 1 != 0;
    *register |= latch;
    raises
}

impl C645x {
    pub(crate) fn read_config(&mut self, cx: &mut Context, offset: u32) -> u32 {
        let config = &mut self.config;
        match offset {
            0x00..0x20 => config.capabilities[offset as usize / 4],
            SERIAL_HEADER => config.serial_header.unwrap_or(ERROR_BLOCK << 16 | 0x2),
            ERROR_BLOCK => 0x7,
            IP_MODE => config.ip_mode & !ANY_MAINTENANCE_DESTINATION,
            CAPTURE..0x1_1020 => config.capture[(offset - CAPTURE) as usize / 4],
            PORT_CONTROL => config.port_control,
            _ => config
                .setting(offset)
                .map(|value| *value)
                .or_else(|| cx.read_standard(offset))
                .unwrap_or(0),
        }
    }

    pub(crate) fn write_config(&mut self, cx: &mut Context, offset: u32, value: u32) {
        let (config, booting) = (&mut self.config, !self.control.boot_complete());
        match offset {
            0x00..0x20 if booting => config.capabilities[offset as usize / 4] = value,
            SERIAL_HEADER if booting => config.serial_header = Some(value),
            LOGICAL_DETECT => cx.standard().logical.detect = value & LOGICAL_ERRORS,
            IP_MODE => write_latched(&mut config.ip_mode, value, IP_MODE_LATCHES),
            PORT_CONTROL => {
                write_latched(&mut config.port_control, value, PORT_ERROR_LATCH);
                cx.port(0).set_retry_limit(value >> 8 & 0xff);
            }
            _ => match config.setting(offset) {
                Some(setting) => *setting = value,
                None => _ = cx.write_standard(offset, value),
            },
        }
    }

    pub(crate) fn note_logical_error(&mut self, cx: &mut Context, bit: u32, packet: &Packet) {
        if cx.standard().logical.record(bit, packet) {
            self.interrupts.raise(Group::Events, event::LOGICAL_ERROR);
        }
    }

    pub(crate) fn note_port_error(&mut self) {
        if latch(&mut self.config.port_control, PORT_ERROR_LATCH) {
            self.interrupts.raise(Group::Events, event::PORT_ERROR);
        }
    }

    pub(crate) fn note_reset_request(&mut self) {
        if latch(&mut self.config.ip_mode, RESET_LATCH) {
            self.interrupts.raise(Group::Events, event::RESET_REQUEST);
        }
    }

    /// There is room for 16 bytes of one port-write, and nothing tells that another was lost.
    pub(crate) fn take_port_write(&mut self, data: &[u8]) {
        let occupied = self.config.ip_mode & PORT_WRITE_LATCH != 0;
        self.counters.port_writes_received += u64::from(!occupied);
        self.counters.port_writes_discarded += u64::from(occupied);
        if !occupied || self.options.port_write_overwrites {
            for (word, bytes) in self.config.capture.iter_mut().zip(data.as_chunks().0) {
                *word = u32::from_be_bytes(*bytes);
            }
        }
        if latch(&mut self.config.ip_mode, PORT_WRITE_LATCH) {
            self.interrupts.raise(Group::Events, event::PORT_WRITE);
        }
    }
}
