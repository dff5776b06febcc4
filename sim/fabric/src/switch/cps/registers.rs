// SPDX-License-Identifier: GPL-2.0

//! The switch's configuration space.

use super::events;
use super::routes::{ENTRIES, MASKS, Selected};
use super::state::Source;
use super::{Cps, map};
use crate::Context;
use crate::switch::multicast;
use crate::switch::shared::Sender;

/// A switch with extended features, 16-bit ids, standard and extended route registers, multicast
/// and 34-bit addresses.
const FEATURES: u32 = 0x1000_0719;
const IDS_PER_MASK: usize = 256;
const SENDS_PORT_WRITES: u32 = 0x4;
/// An LP-Serial block with software-assisted error recovery and no endpoint.
const SERIAL_BLOCK_ID: u32 = 0x9;
const ERROR_BLOCK_ID: u32 = 0x7;
/// Below this, a register that is neither standard nor named here is reserved.
const VENDOR_SPACE: u32 = 0x1_0000;
const TIME_TO_LIVE_TICK: u64 = 100_000_000 / 0xffff;

/// The table and the entry that a direct route register stands for.
fn table_entry(offset: u32) -> Option<(usize, usize)> {
    let table = match offset {
        map::ALL_TABLES..0xe0_1000 => 0,
        map::PORT_TABLES..0xe2_2000 => 1 + (offset - map::PORT_TABLES) / 0x1000,
        _ => return None,
    };
    let index = (offset % 0x1000 / 4) as usize;
    (index < ENTRIES).then_some((table as usize, index))
}

/// The table and the mask that a direct mask register stands for.
fn table_mask(offset: u32) -> Option<(usize, usize)> {
    let table = match offset {
        map::ALL_MASKS..0xf3_0100 => 0,
        map::PORT_MASKS..0xf3_9200 => 1 + (offset - map::PORT_MASKS) / 0x100,
        _ => return None,
    };
    let number = (offset % 0x100 / 4) as usize;
    (number < MASKS).then_some((table as usize, number))
}

impl Cps {
    pub(super) fn get(&self, register: u32) -> u32 {
        self.state.vendor.get(&register).copied().unwrap_or(0)
    }

    pub(super) fn has(&self, register: u32, bits: u32) -> bool {
        self.get(register) & bits != 0
    }

    /// The tables and entries that the bytes of the route port register stand for, low byte first.
    fn selected_routes(&self) -> Vec<(usize, usize)> {
        let (id, table) = (
            self.get(map::ROUTE_ID),
            self.get(map::ROUTE_TABLE) as usize & 0x1f,
        );
        let count = if id & map::FOUR_ROUTES != 0 { 4 } else { 1 };
        (0..count)
            .map(|next| {
                (
                    table,
                    self.state.routes.index((id as u16).wrapping_add(next)),
                )
            })
            .collect()
    }

    fn multicast(&mut self) -> (&mut multicast::Registers, Selected<'_>) {
        let table = self.get(map::MULTICAST_TABLE) as usize & 0x1f;
        let routes = &mut self.state.routes;
        (&mut self.state.multicast, Selected { routes, table })
    }

    fn set_route(&mut self, cx: &mut Context, (table, index): (usize, usize), entry: u8) {
        if let Err(cause) = self.state.routes.set(table, index, entry) {
            self.config_errors(cx, cause as u32);
        }
    }

    pub(super) fn read(&mut self, cx: &mut Context, offset: u32) -> u32 {
        if let Some((table, index)) = table_entry(offset) {
            return self.state.routes.get(table, index).into();
        }
        if let Some((table, number)) = table_mask(offset) {
            return self.state.routes.mask(table, number);
        }
        match offset {
            0x00 => self.core.identity,
            0x0c => 0x100,
            0x10 => FEATURES,
            0x14 => (cx.port_count() << 8 | self.core.ingress) as u32,
            0x18 => SENDS_PORT_WRITES,
            0x34 => 0xff,
            multicast::INFORMATION => multicast::information(MASKS, IDS_PER_MASK),
            0x60 => 0,
            multicast::MASK_PORT..=multicast::OPERATION => {
                let (registers, tables) = self.multicast();
                registers.read(&tables, offset)
            }
            0x100 => map::ERROR_BLOCK << 16 | SERIAL_BLOCK_ID,
            map::ERROR_BLOCK => ERROR_BLOCK_ID,
            map::ROUTE_PORT => self
                .selected_routes()
                .into_iter()
                .rev()
                .fold(0, |word, (table, index)| {
                    word << 8 | u32::from(self.state.routes.get(table, index))
                }),
            map::DEFAULT_PORT => self.state.routes.default_port.into(),
            map::DOMAIN => self.state.routes.domain.into(),
            map::LOG_DATA => self.state.log.pop_front().unwrap_or(0),
            _ => cx.read_standard(offset).unwrap_or_else(|| self.get(offset)),
        }
    }

    pub(super) fn write(&mut self, cx: &mut Context, offset: u32, value: u32) {
        if let Some(array) = map::ARRAYS.iter().find(|array| array.broadcast == offset) {
            return array
                .offsets()
                .for_each(|offset| self.write(cx, offset, value));
        }
        if let Some(entry) = table_entry(offset) {
            return self.set_route(cx, entry, value as u8);
        }
        if let Some((table, number)) = table_mask(offset) {
            return self.state.routes.change_mask(table, number, !0, value);
        }
        if self.write_detect(cx, offset, value) {
            return;
        }
        let ports = cx.port_count();
        match offset {
            map::ROUTE_ID => {
                _ = self
                    .state
                    .vendor
                    .insert(offset, value & (map::FOUR_ROUTES | 0xffff))
            }
            map::ROUTE_PORT => {
                for (entry, byte) in self.selected_routes().into_iter().zip(value.to_le_bytes()) {
                    self.set_route(cx, entry, byte);
                }
            }
            map::DEFAULT_PORT => self.state.routes.default_port = value as u8,
            map::DOMAIN => self.state.routes.domain = value as u8,
            multicast::MASK_PORT..=multicast::OPERATION => {
                let (registers, mut tables) = self.multicast();
                if let Err(mistake) = registers.write(&mut tables, ports, offset, value) {
                    cx.violation(format!("a write of {value:#x} at {offset:#x}: {mistake}"));
                }
            }
            map::TIME_TO_LIVE => {
                self.state.vendor.insert(offset, value & 0xffff_0000);
                let time =
                    Some(u64::from(value >> 16) * TIME_TO_LIVE_TICK).filter(|&time| time != 0);
                (0..ports).for_each(|port| cx.port(port).set_time_to_live(time));
            }
            map::PORT_WRITE_CONTROL => {
                self.state.vendor.insert(offset, value);
                self.core.sender = Sender {
                    id: (value >> 16) as u16,
                    priority: (value >> 14 & 3) as u8,
                    critical: value & 0x2000 != 0,
                };
            }
            map::RESET_CHIP if value == map::RESET_CHIP_KEY => cx.power_on_reset(),
            map::RESET_PORTS if value >> 31 != 0 => {
                (0..ports)
                    .filter(|port| value >> port & 1 != 0)
                    .for_each(|port| cx.port(port).reset());
            }
            map::LOG_RESET if value & map::LOG_RESET_QUEUE != 0 => self.state.log.clear(),
            VENDOR_SPACE.. => self.write_vendor(cx, offset, value),
            _ => {
                cx.write_standard(offset, value);
                if let Some(port) = (0..ports).find(|&port| offset == 0x148 + 0x20 * port as u32) {
                    self.port_error(cx, port, events::BAD_ACKID_WRITTEN);
                }
            }
        }
    }

    fn write_vendor(&mut self, cx: &mut Context, offset: u32, mut value: u32) {
        let mut pending = [Source::Config, Source::I2c, Source::Jtag]
            .into_iter()
            .filter_map(Source::pending);
        if let Some((_, bit)) = pending.find(|&(register, _)| register == offset) {
            value = value & !bit | self.get(offset) & bit & !value;
        }
        if let Some(port) = map::PORT_OPS
            .index_of(offset)
            .filter(|&port| port < cx.port_count())
        {
            if value & map::FORCE_RETRAINING != 0 {
                cx.port(port).retrain();
            }
            value &= !map::FORCE_RETRAINING;
        }
        self.state.vendor.insert(offset, value);
    }
}
