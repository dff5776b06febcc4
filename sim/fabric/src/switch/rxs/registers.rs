// SPDX-License-Identifier: GPL-2.0

//! The switch's configuration space.

use super::map::{self, Place, Unit, physical};
use super::{Rxs, routes};
use crate::Context;
use crate::port::{Serdes, status};

/// A switch with 32-bit and 16-bit ids, multicast, standard route registers, critical flows,
/// extended features and 34-bit addresses. The first of these widens a route to ten bits, and
/// takes the standard multicast registers away.
const FEATURES: u32 = 0x1000_1539;
const SENDS_PORT_WRITES: u32 = 0x4;
/// Register map 2, with software-assisted error recovery and no endpoint.
const SERIAL_BLOCK_ID: u32 = 0x19;
/// The Error Management block of a device that has only its hot-swap part.
const ERROR_BLOCK_ID: u32 = 0x17;
const HOT_SWAP_ONLY: u32 = 0xc000_0000;
const LANE_BLOCK_ID: u32 = 0xd;
const ROUTE_BLOCK_ID: u32 = 0xe;
const DISCOVERED: u32 = 0x2000_0000;
const TIME_TO_LIVE_TICK: u64 = 6000;

/// Offsets from a port's link request register.
const CONTROL_2: u32 = 0x14;
const STATUS: u32 = 0x18;
/// Power management, latency optimisation and the link's timers follow.
const FIRST_STORED: u32 = 0x28;
/// From 2.5 to 12.5 Gbaud.
const RATES_SUPPORTED: u32 = 0x00aa_a000;
const LANE_SYNCHRONISED: u32 = 0x7000;

const RESERVED: &str = "an RXS2448 has no register there";

impl Rxs {
    pub(super) fn get(&self, register: u32) -> u32 {
        self.state.stored.get(&register).copied().unwrap_or(0)
    }

    pub(super) fn has(&self, register: u32, bits: u32) -> bool {
        self.get(register) & bits != 0
    }

    fn store(&mut self, register: u32, value: u32) {
        self.state.stored.insert(register, value);
    }

    pub(super) fn read(&mut self, cx: &mut Context, offset: u32) -> u32 {
        let routes = &self.state.routes;
        match map::place(offset, cx.port_count()) {
            _ if !map::exists(offset) => 0,
            Place::Serial(port, CONTROL_2) => rates(cx, port),
            Place::Serial(port, STATUS) => {
                cx.port(port).status()
                    | (u32::from(has_lent_its_lanes(cx, port)) * status::UNAVAILABLE)
                    | (u32::from(self.state.ports[port].reports_disabled)
                        * status::PORT_WRITE_DISABLED)
            }
            Place::Serial(port, at @ ..FIRST_STORED) => cx.port(port).read_serial(at),
            Place::Errors(port, 0) => cx.port(port).detected(),
            Place::Lane(lane, 0) => lane_status(cx, lane),
            Place::RouteControl(Some(port), 0) => routes.control(port),
            Place::RouteControl(port, at @ 0x10..) => {
                let base = port.map_or(0x3_0000, |port| 0x5_0000 + 0x2000 * port as u32);
                routes.level_info(port.unwrap_or(self.core.ingress), (at - 0x10) / 4, base)
            }
            // The top byte counts the masks, and 0 means 256.
            Place::RouteControl(port, map::MASK_INFO) => map::masks(port),
            Place::Mask(Some(port), number, _) => routes.mask(port, number),
            Place::RouteEntry(Some(port), index) => routes.get(port, index),
            Place::Unit(unit, port, map::STATUS) => self.status(cx, unit, port),
            Place::Other => self.read_global(cx, offset),
            _ => self.get(offset),
        }
    }

    fn read_global(&mut self, cx: &mut Context, offset: u32) -> u32 {
        let ingress = self.core.ingress;
        match offset {
            0x00 => self.core.identity,
            0x0c => map::SERIAL_BLOCK,
            0x10 => FEATURES,
            0x14 => (cx.port_count() << 8 | ingress) as u32,
            0x18 => SENDS_PORT_WRITES,
            0x34 => 0xff,
            0x4c => FEATURES & 0x7,
            map::ROUTE_PORT => self
                .state
                .routes
                .get_by_id(ingress, self.get(map::ROUTE_ID) as u16),
            map::DEFAULT_PORT => self.state.routes.default,
            map::SERIAL_BLOCK => map::ERROR_BLOCK << 16 | SERIAL_BLOCK_ID,
            map::ERROR_BLOCK => map::LANE_BLOCK << 16 | ERROR_BLOCK_ID,
            0x1004 => HOT_SWAP_ONLY,
            map::LANE_BLOCK => map::ROUTE_BLOCK << 16 | LANE_BLOCK_ID,
            map::ROUTE_BLOCK => ROUTE_BLOCK_ID,
            map::REPORTING_PORTS => self.reporting_ports(cx),
            map::REPORT_STATUS => {
                (u32::from(self.reporting_ports(cx) != 0) * map::REPORT_PORT)
                    | (u32::from(cx.standard().logical.pending()) * map::REPORT_LOGICAL)
            }
            map::RESET_REQUESTS => (0..cx.port_count())
                .filter(|&port| {
                    self.has(
                        Unit::Physical.at(port, map::STATUS),
                        physical::RESET_REQUEST,
                    )
                })
                .fold(0, |ports, port| ports | 1 << port),
            _ => cx.read_standard(offset).unwrap_or_else(|| self.get(offset)),
        }
    }

    /// An error is software's mistake. The write has still had whatever effect it has.
    pub(super) fn write(
        &mut self,
        cx: &mut Context,
        offset: u32,
        value: u32,
    ) -> Result<(), &'static str> {
        let place = map::place(offset, cx.port_count());
        // The port counts every write to its part of the block, reserved words included.
        if let Place::Serial(port, at) = place {
            cx.port(port).write_serial(at, value);
        }
        match place {
            _ if !map::exists(offset) => return Err(RESERVED),
            Place::Serial(port, STATUS) => {
                self.state.ports[port].reports_disabled = value & status::PORT_WRITE_DISABLED != 0;
            }
            Place::Serial(_, ..FIRST_STORED) | Place::Lane(_, 0) => {}
            Place::Errors(port, 0) => self.set_detect(cx, port, value),
            Place::Errors(port, map::NOTIFY) => {
                self.change(cx, port, |this, _| {
                    this.store(offset, value & map::HOT_SWAP_EVENTS)
                });
            }
            Place::Errors(port, _) => {
                self.store(offset, value & 0xffff_ff00);
                self.start_discard_timer(cx, port);
            }
            Place::RouteControl(port, 0) => self.state.routes.set_control(port, value),
            Place::RouteControl(..) => {}
            Place::RouteEntry(port, index) => {
                self.state.routes.set(port, index, value);
                if !self.state.routes.is_legal(index, value) {
                    return Err("an RXS2448 has a route there, and this is no route");
                }
            }
            Place::Mask(port, number, map::SET_MASK) => {
                self.state.routes.change_mask(port, number, 0, value)
            }
            Place::Mask(port, number, _) => self.state.routes.change_mask(port, number, value, 0),
            Place::Unit(unit, port, at) => self.write_unit(cx, unit, port, at, value),
            Place::Other => return self.write_global(cx, offset, value),
            Place::Serial(..) | Place::Lane(..) => self.store(offset, value),
        }
        Ok(())
    }

    fn write_unit(&mut self, cx: &mut Context, unit: Unit, port: usize, at: u32, value: u32) {
        let offset = unit.at(port, at);
        match (unit, at) {
            (_, map::STATUS) => self.clear(cx, unit, port, value),
            (_, map::GENERATE) => self.raise(cx, unit, port, value & unit.generated()),
            (_, map::PORT_WRITE_ENABLE) => {
                self.change(cx, port, |this, _| this.store(offset, value))
            }
            (Unit::Physical, physical::CONTROL | physical::POWER_DOWN) => {
                let was_held = self.is_held(port);
                self.store(offset, value & !physical::FORCE_RETRAINING);
                let held = self.is_held(port);
                if held != was_held {
                    self.reset_port(cx, port);
                    cx.port(port)
                        .set_serdes(if held { Serdes::Off } else { Serdes::Automatic });
                } else if at == physical::CONTROL && value & physical::FORCE_RETRAINING != 0 {
                    cx.port(port).retrain();
                }
            }
            _ => self.store(offset, value),
        }
    }

    /// Whether the port is in reset or powered down.
    fn is_held(&self, port: usize) -> bool {
        self.has(physical::control(port), physical::HOLD_IN_RESET)
            || self.has(Unit::Physical.at(port, physical::POWER_DOWN), 1)
    }

    fn write_global(
        &mut self,
        cx: &mut Context,
        offset: u32,
        value: u32,
    ) -> Result<(), &'static str> {
        let ports = 0..cx.port_count();
        match offset {
            ..0x68 => {}
            map::ROUTE_ID => {
                self.store(offset, value & 0xffff);
                if value >> 31 != 0 {
                    return Err("an RXS2448 cannot select four routes at once");
                }
            }
            // A port that is not there is no mistake here: Linux writes 0xff for no route.
            map::ROUTE_PORT => self
                .state
                .routes
                .set_by_id(self.get(map::ROUTE_ID) as u16, value),
            map::DEFAULT_PORT => self.state.routes.default = value & routes::WRITABLE,
            map::GENERAL_CONTROL => cx.standard().general_control = value & DISCOVERED,
            map::LOGICAL_DETECT | map::LOGICAL_ENABLE | map::REPORT_ENABLE => {
                let had_cause = self.has_logical_cause(cx);
                if !cx.write_standard(offset, value & map::LOGICAL_ERRORS) {
                    self.store(offset, value);
                }
                if !had_cause {
                    self.logical_error(cx, self.core.ingress);
                }
            }
            map::TIME_TO_LIVE => {
                self.store(offset, value & 0xffff_0000);
                let time =
                    Some(u64::from(value >> 16) * TIME_TO_LIVE_TICK).filter(|&time| time != 0);
                ports.for_each(|port| cx.port(port).set_time_to_live(time));
            }
            map::REPEAT_TIMER => {
                self.store(offset, value & 0xffff_ff00);
                self.start_repeating(cx);
            }
            map::RESET_REQUESTS => {
                for port in ports.filter(|port| value >> port & 1 != 0) {
                    self.clear(cx, Unit::Physical, port, physical::RESET_REQUEST);
                }
            }
            map::RESET_CONTROL if value & map::RESET_CHIP != 0 => cx.power_on_reset(),
            _ if cx.write_standard(offset, value) => {}
            _ => self.store(offset, value),
        }
        Ok(())
    }
}

/// The second control register. The fabric file sets the rate, so only that one is enabled.
fn rates(cx: &mut Context, port: usize) -> u32 {
    let port = cx.port(port);
    let code = match port.wiring.megabaud {
        2500 => 2,
        3125 => 3,
        5000 => 4,
        _ => 5,
    };
    (u32::from(port.is_up()) * code) << 28 | RATES_SUPPORTED | 0x0400_0000 >> (2 * code)
}

/// Two ports share four lanes, and the odd one has none while the even one takes all.
fn has_lent_its_lanes(cx: &Context, port: usize) -> bool {
    let node = cx.node();
    port % 2 == 1
        && node.links[port].is_none()
        && node.links[port - 1].is_some()
        && node.ports[port - 1].wiring.lanes == 4
}

fn lane_status(cx: &mut Context, lane: usize) -> u32 {
    let odd = lane / 4 * 2 + 1;
    let (port, number) = if odd < cx.port_count() && !has_lent_its_lanes(cx, odd) {
        (lane / 2, lane % 2)
    } else {
        (odd - 1, lane % 4)
    };
    let running = port < cx.port_count() && number < cx.port(port).lanes().into();
    (port << 24 | number << 20) as u32 | (u32::from(running) * LANE_SYNCHRONISED)
}
