// SPDX-License-Identifier: GPL-2.0

//! Where the switch has registers, and their fields.

use std::ops::RangeInclusive;

use crate::port::detect;

pub const ROUTE_ID: u32 = 0x70;
pub const ROUTE_PORT: u32 = 0x74;
pub const DEFAULT_PORT: u32 = 0x78;

/// The offset of the multicast information register among a port's route controls.
pub const MASK_INFO: u32 = 0x8;
pub const SET_MASK: u32 = 0x0;
const ALL_MASKS: u32 = 0x3_2000;
const PORT_MASKS: u32 = 0x8_0000;

/// Where the masks of one port start, or those of all.
pub fn masks(port: Option<usize>) -> u32 {
    port.map_or(ALL_MASKS, |port| PORT_MASKS + 0x1000 * port as u32)
}

pub const SERIAL_BLOCK: u32 = 0x100;
pub const GENERAL_CONTROL: u32 = 0x13c;
pub const ERROR_BLOCK: u32 = 0x1000;
pub const LANE_BLOCK: u32 = 0x3000;
pub const ROUTE_BLOCK: u32 = 0x5000;

pub const LOGICAL_DETECT: u32 = 0x1008;
pub const LOGICAL_ENABLE: u32 = 0x100c;
pub const LOGICAL_ERRORS: u32 = 0x04c0_0000;
pub const TIME_TO_LIVE: u32 = 0x102c;
/// Its low bit disables port-writes.
pub const TRANSMISSION_CONTROL: u32 = 0x1034;

/// Offsets from a port's error detect register.
pub const NOTIFY: u32 = 0x04;
pub const DISCARD_TIMER: u32 = 0x30;
pub const HOT_SWAP_EVENTS: u32 = detect::LINK_UP | detect::DISCARDING | detect::LINK_DOWN;

pub fn port_errors(port: usize, register: u32) -> u32 {
    0x1040 + 0x40 * port as u32 + register
}

pub const REPORT_STATUS: u32 = 0x4_0020;
pub const REPORT_ENABLE: u32 = 0x4_0024;
pub const REPORT_LOGICAL: u32 = 0x1000_0000;
pub const REPORT_PORT: u32 = 0x2000_0000;
pub const REPORTING_PORTS: u32 = 0x4_0028;
pub const RESET_REQUESTS: u32 = 0x4_0060;
pub const RESET_REPORT_ENABLE: u32 = 0x4_0070;
pub const REPEAT_TIMER: u32 = 0x4_0204;
/// A bit for each port that port-writes leave by.
pub const REPORT_ROUTE: u32 = 0x4_0208;
pub const RESET_CONTROL: u32 = 0x4_0434;
pub const RESET_CHIP: u32 = 0x2;

/// The vendor's blocks in which each port has events, all at the same offsets.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unit {
    Physical = 0x1_0100,
    Transport = 0x1_4100,
    Buffers = 0x1_8100,
}

pub const STATUS: u32 = 0x10;
pub const PORT_WRITE_ENABLE: u32 = 0x18;
pub const GENERATE: u32 = 0x1c;
/// An event of [`Unit::Transport`].
pub const ROUTE_DISCARD: u32 = 0x40_0000;
/// An event of [`Unit::Buffers`].
pub const EXPIRED: u32 = 0x200;

impl Unit {
    pub const ALL: [Self; 3] = [Self::Physical, Self::Transport, Self::Buffers];

    pub fn at(self, port: usize, register: u32) -> u32 {
        self as u32 + 0x100 * port as u32 + register
    }

    /// The events that software can generate.
    pub fn generated(self) -> u32 {
        match self {
            Self::Physical => 0x8e03_1000,
            Self::Transport => 0x80c7_0000,
            Self::Buffers => 0x1bfb,
        }
    }
}

/// [`Unit::Physical`], whose status also shows the enabled hot-swap events.
pub mod physical {
    pub const CONTROL: u32 = 0x0;
    pub const RESET_DEVICE: u32 = 0x10_0000;
    pub const RESET_PORT: u32 = 0x20_0000;
    pub const HOLD_IN_RESET: u32 = 0x0200_0000;
    pub const FORCE_RETRAINING: u32 = 0x0400_0000;
    pub const POWER_DOWN: u32 = 0x4;

    pub const TRANSPORT_REPORTS: u32 = 0x4000;
    pub const BUFFERS_REPORT: u32 = 0x8000;
    pub const RESET_REQUEST: u32 = 0x1_0000;
    pub const DOWNGRADED: u32 = 0x0200_0000;
    pub const PORT_ERROR: u32 = 0x0800_0000;

    /// Events, each with the control bit that makes it fail the port.
    pub const FATAL: [(u32, u32); 3] = [
        (super::detect::DISCARDING, 0x800),
        (super::detect::LINK_DOWN, 0x2000),
        (DOWNGRADED, 0x8000),
    ];

    pub fn control(port: usize) -> u32 {
        super::Unit::Physical.at(port, CONTROL)
    }
}

const PORTS: u32 = 24;
const LANES: u32 = 48;

/// What an offset leads to. Those with a port or a lane also give the offset in its part.
pub enum Place {
    Serial(usize, u32),
    Errors(usize, u32),
    Lane(usize, u32),
    /// `None` reaches every port.
    RouteControl(Option<usize>, u32),
    RouteEntry(Option<usize>, usize),
    /// A multicast mask, and its register: [`SET_MASK`], or the one that clears.
    Mask(Option<usize>, usize, u32),
    Unit(Unit, usize, u32),
    Other,
}

fn split(offset: u32, first: u32, stride: u32, count: u32) -> Option<(usize, u32)> {
    let distance = offset.checked_sub(first)?;
    (distance / stride < count).then_some(((distance / stride) as usize, distance % stride))
}

pub fn place(offset: u32, ports: usize) -> Place {
    let of_port = |first, stride| split(offset, first, stride, ports as u32);
    let in_unit = |unit| of_port(unit as u32, 0x100).map(|(port, at)| Place::Unit(unit, port, at));
    let entry = |port, at: u32| Place::RouteEntry(port, at as usize / 4);
    let mask = |port, at: u32| Place::Mask(port, at as usize / 8, at % 8);
    of_port(0x140, 0x40)
        .map(|(port, at)| Place::Serial(port, at))
        .or_else(|| of_port(0x1040, 0x40).map(|(port, at)| Place::Errors(port, at)))
        .or_else(|| split(offset, 0x3010, 0x20, LANES).map(|(lane, at)| Place::Lane(lane, at)))
        .or_else(|| split(offset, 0x5020, 0x20, 1).map(|(_, at)| Place::RouteControl(None, at)))
        .or_else(|| of_port(0x5040, 0x20).map(|(port, at)| Place::RouteControl(Some(port), at)))
        .or_else(|| split(offset, 0x3_0000, 0x2000, 1).map(|(_, at)| entry(None, at)))
        .or_else(|| of_port(0x5_0000, 0x2000).map(|(port, at)| entry(Some(port), at)))
        .or_else(|| split(offset, ALL_MASKS, 0x800, 1).map(|(_, at)| mask(None, at)))
        .or_else(|| of_port(PORT_MASKS, 0x1000).map(|(port, at)| mask(Some(port), at)))
        .or_else(|| Unit::ALL.into_iter().find_map(in_unit))
        .unwrap_or(Place::Other)
}

/// The first instance, the stride, the number of instances, and the registers of each.
type Block = (u32, u32, u32, &'static [RangeInclusive<u32>]);

/// Every register but the headers of the vendor's blocks.
#[expect(clippy::single_range_in_vec_init, reason = "some blocks are one run of registers")]
#[rustfmt::skip]
const REGISTERS: &[Block] = &[
    (0, 0x200, 1, &[0..=0x18, 0x34..=0x34, 0x4c..=0x4c, 0x68..=0x78, 0x100..=0x100, 0x120..=0x120, 0x13c..=0x13c]),
    (0x140, 0x40, PORTS, &[0..=0x4, 0x14..=0x38]),
    (0x1000, 0x4004, 1, &[0..=0x34, 0x2000..=0x2000, 0x4000..=0x4000]),
    (0x1040, 0x40, PORTS, &[0..=0x4, 0x30..=0x30]),
    (0x3010, 0x20, LANES, &[0..=0x18]),
    (0x5020, 0x20, 1 + PORTS, &[0..=0, 0x8..=0x8, 0x10..=0x18]),
    // The physical, transport and buffer units.
    (0x1_0100, 0x100, PORTS, &[0..=0x20, 0x2c..=0x2c, 0x38..=0x4c, 0x60..=0x6c, 0x90..=0xcc]),
    (0x1_4100, 0x100, PORTS, &[0..=0, 0x10..=0x1c, 0x60..=0x64, 0x70..=0x74]),
    (0x1_8100, 0x100, PORTS, &[0..=0, 0x10..=0x1c, 0x24..=0x24, 0x70..=0x70, 0x80..=0x84]),
    // Counters, packet capture, event logs and lane tests.
    (0x1_c004, 0x4, 1, &[0..=0]),
    (0x1_c100, 0x100, PORTS, &[0..=0, 0x10..=0x4c]),
    (0x2_0100, 0x100, PORTS, &[0..=0x4, 0x10..=0x10, 0x1c..=0x24, 0x30..=0xfc]),
    (0x2_4100, 0x100, PORTS, &[0..=0x30, 0x40..=0x6c]),
    (0x2_8100, 0x100, LANES, &[0x4..=0x8, 0x20..=0x2c, 0x34..=0x48, 0x50..=0x50, 0x60..=0x74, 0xfc..=0xfc]),
    // Routes and multicast masks, for all ports and for each.
    (0x3_0000, 0x2800, 1, &[0..=0x27fc]),
    (0x5_0000, 0x2000, PORTS, &[0..=0x1ffc]),
    (0x8_0000, 0x1000, PORTS, &[0..=0x7fc]),
    // The crossbar and its packet generators.
    (0x2_c100, 0x100, PORTS, &[0..=0x8]),
    (0x3_4100, 0x100, PORTS, &[0x4..=0x8, 0x10..=0x10, 0x20..=0x20, 0x30..=0x30, 0x40..=0x40, 0xf8..=0xf8]),
    (0x4_8100, 0x100, PORTS, &[0..=0, 0x20..=0x20, 0x30..=0x30, 0x40..=0x40, 0x50..=0x50, 0x60..=0x68, 0x80..=0x80, 0xf8..=0xf8]),
    (0x4_c100, 0x100, PORTS, &[0..=0, 0x10..=0x24, 0x30..=0xfc]),
    // Events, port-writes, maintenance, power and the event log of the whole device.
    (0x4_0000, 0x1000, 1, &[
        0x10..=0x18, 0x20..=0x28, 0x30..=0x38, 0x40..=0x40, 0x50..=0x50, 0x60..=0x60, 0x68..=0x68, 0x70..=0x70,
        0x80..=0x80, 0x88..=0x88, 0x204..=0x208, 0x404..=0x408, 0x418..=0x418, 0x424..=0x428, 0x430..=0x438,
        0x470..=0x47c, 0x4f0..=0x4f8, 0x700..=0x700, 0x708..=0x708, 0x720..=0x720, 0x760..=0x760, 0x770..=0x770,
        0x780..=0x78c, 0x7a0..=0x7a0, 0x7c0..=0x7c0, 0x7e8..=0x7ec, 0x804..=0x804, 0x984..=0x9b0, 0x9c0..=0x9fc,
    ]),
];

pub fn exists(offset: u32) -> bool {
    REGISTERS.iter().any(|&(first, stride, count, registers)| {
        split(offset, first, stride, count)
            .is_some_and(|(_, at)| registers.iter().any(|range| range.contains(&at)))
    })
}
