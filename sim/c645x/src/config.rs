// SPDX-License-Identifier: GPL-2.0

//! RapidIO configuration space, with the vendor's event latches at its top.

use sim_fabric::{Context, Packet};

use crate::interrupts::{Group, Interrupts, event};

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

    pub fn read(&mut self, cx: &mut Context, offset: u32) -> u32 {
        match offset {
            0x00..0x20 => self.capabilities[offset as usize / 4],
            SERIAL_HEADER => self.serial_header.unwrap_or(ERROR_BLOCK << 16 | 0x2),
            ERROR_BLOCK => 0x7,
            IP_MODE => self.ip_mode & !ANY_MAINTENANCE_DESTINATION,
            CAPTURE..0x1_1020 => self.capture[(offset - CAPTURE) as usize / 4],
            PORT_CONTROL => self.port_control,
            _ => self
                .setting(offset)
                .map(|value| *value)
                .or_else(|| cx.read_standard(offset))
                .unwrap_or(0),
        }
    }

    pub fn write(&mut self, cx: &mut Context, booting: bool, offset: u32, value: u32) {
        match offset {
            0x00..0x20 if booting => self.capabilities[offset as usize / 4] = value,
            SERIAL_HEADER if booting => self.serial_header = Some(value),
            LOGICAL_DETECT => cx.standard().logical.detect = value & LOGICAL_ERRORS,
            IP_MODE => write_latched(&mut self.ip_mode, value, IP_MODE_LATCHES),
            PORT_CONTROL => {
                write_latched(&mut self.port_control, value, PORT_ERROR_LATCH);
                cx.port(0).set_retry_limit(value >> 8 & 0xff);
            }
            _ => match self.setting(offset) {
                Some(setting) => *setting = value,
                None => _ = cx.write_standard(offset, value),
            },
        }
    }

    pub fn note_port_error(&mut self, interrupts: &mut Interrupts) {
        if latch(&mut self.port_control, PORT_ERROR_LATCH) {
            interrupts.raise(Group::Events, event::PORT_ERROR);
        }
    }

    pub fn note_reset_request(&mut self, interrupts: &mut Interrupts) {
        if latch(&mut self.ip_mode, RESET_LATCH) {
            interrupts.raise(Group::Events, event::RESET_REQUEST);
        }
    }

    pub fn holds_port_write(&self) -> bool {
        self.ip_mode & PORT_WRITE_LATCH != 0
    }

    /// There is room for 16 bytes of one port-write, and nothing tells that another was lost.
    pub fn capture_port_write(&mut self, interrupts: &mut Interrupts, data: &[u8]) {
        for (word, bytes) in self.capture.iter_mut().zip(data.as_chunks().0) {
            *word = u32::from_be_bytes(*bytes);
        }
        if latch(&mut self.ip_mode, PORT_WRITE_LATCH) {
            interrupts.raise(Group::Events, event::PORT_WRITE);
        }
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
