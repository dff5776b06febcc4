// SPDX-License-Identifier: GPL-2.0

//! The IDT RXS2448, a switch of revision 3.
//!
//! IDLE3, 32-bit ids and the debugging units are not modelled.

mod events;
mod map;
mod registers;
mod routes;

use std::collections::HashMap;

use super::crossbar::Refusal;
use super::shared::{Arrival, BURST, Core, Sender, consume};
use crate::port::detect;
use crate::text::{flag, number, within};
use crate::{Context, Device, Notice, Packet, Profile, Time, logical};
use map::{Unit, physical};
use routes::Routes;

const IDENTITY: u32 = 0x80e6_0038;

/// Timer tokens.
const REPEAT: u64 = 1;
const DEAD_LINK: u64 = 2;

#[derive(Clone, Default)]
struct PortState {
    /// When the link will have been down for as long as its discard timer allows.
    dead_at: Option<Time>,
    /// The width when it last trained.
    lanes: u8,
    reports_disabled: bool,
}

/// What a reset forgets.
#[derive(Default)]
struct State {
    routes: Routes,
    /// Registers that hold what was written. Those never written read 0.
    stored: HashMap<u32, u32>,
    ports: Vec<PortState>,
    /// The port in whose name the last logical error is reported.
    logical_port: usize,
    /// Whether the timer for repeats is running.
    repeating: bool,
}

pub(crate) struct Rxs {
    pub(super) core: Core,
    tick_ns: Time,
    /// Whether, out of reset, a reset request resets the device or only raises an event.
    self_reset: bool,
    state: State,
}

impl Rxs {
    pub fn new() -> Self {
        Self {
            core: Core::new(IDENTITY),
            tick_ns: 3000,
            self_reset: true,
            state: State::default(),
        }
    }

    fn forward(&mut self, cx: &mut Context, ingress: usize, packet: Packet) {
        let route = self
            .state
            .routes
            .look_up(ingress, packet.large_ids, packet.dest);
        if let Err(Refusal::NoRoute) = self.core.forward(cx, ingress, route, packet) {
            self.raise(cx, Unit::Transport, ingress, map::ROUTE_DISCARD);
        }
    }

    fn reset_requested(&mut self, cx: &mut Context, port: usize) {
        let control = self.get(physical::control(port));
        if control & physical::RESET_DEVICE != 0 {
            return cx.power_on_reset();
        }
        if control & physical::RESET_PORT != 0 {
            self.reset_port(cx, port);
        }
        self.raise(cx, Unit::Physical, port, physical::RESET_REQUEST);
    }

    /// Ends the port's packets, errors and events. Its settings stay.
    fn reset_port(&mut self, cx: &mut Context, port: usize) {
        cx.port(port).reset();
        cx.port(port).forget_errors();
        self.set_detect(cx, port, 0);
        for unit in Unit::ALL {
            self.state.stored.remove(&unit.at(port, map::STATUS));
        }
    }
}

impl Device for Rxs {
    fn profile(&self) -> Profile {
        Profile {
            map_2: true,
            error_block: map::ERROR_BLOCK,
            detectable: map::HOT_SWAP_EVENTS,
            tick_ns: self.tick_ns,
            ..self.core.profile()
        }
    }

    fn set_option(&mut self, name: &str, value: &str) -> Result<(), String> {
        match name {
            "tick_ns" => self.tick_ns = within(name, number(value)?, 1, 3000)?,
            "self_reset" => self.self_reset = flag(value)?,
            _ => self.core.set_option(name, value, "tick_ns, self_reset")?,
        }
        Ok(())
    }

    fn reset(&mut self, cx: &mut Context) {
        let ports = cx.port_count();
        let resets = u32::from(self.self_reset) * (physical::RESET_DEVICE | physical::RESET_PORT);
        self.state = State {
            routes: Routes::new(ports),
            stored: (0..ports)
                .map(|port| (physical::control(port), resets))
                .collect(),
            ports: (0..ports)
                .map(|port| PortState {
                    lanes: cx.port(port).wiring.lanes,
                    ..PortState::default()
                })
                .collect(),
            ..State::default()
        };
        self.core.reset(
            ports,
            Sender {
                id: 0,
                priority: 3,
                critical: true,
            },
        );
    }

    fn receive(&mut self, cx: &mut Context, port: usize, mut packet: Packet) {
        match Arrival::of(&mut packet) {
            Arrival::Request => consume(self, |it| &mut it.core, cx, port, &packet),
            Arrival::PortWrite | Arrival::Malformed => {
                if cx.standard().logical.record(logical::UNSUPPORTED, &packet) {
                    self.logical_error(cx, port);
                }
            }
            Arrival::Passing => self.forward(cx, port, packet),
        }
    }

    fn notice(&mut self, cx: &mut Context, port: usize, notice: Notice) {
        match notice {
            Notice::Up => {
                let (lanes, state) = (cx.port(port).lanes(), &mut self.state.ports[port]);
                state.dead_at = None;
                if lanes < std::mem::replace(&mut state.lanes, lanes) {
                    self.raise(cx, Unit::Physical, port, physical::DOWNGRADED);
                }
                self.detect(cx, port, detect::LINK_UP);
            }
            Notice::Down => {
                self.start_discard_timer(cx, port);
                self.detect(cx, port, detect::LINK_DOWN);
            }
            Notice::PortError => self.raise(cx, Unit::Physical, port, physical::PORT_ERROR),
            Notice::Expired => self.raise(cx, Unit::Buffers, port, map::EXPIRED),
            Notice::ResetRequested => self.reset_requested(cx, port),
            _ => {}
        }
        self.core.notice(cx, port, notice);
    }

    fn timer(&mut self, cx: &mut Context, token: u64) {
        match token {
            BURST => self.core.run_bursts(cx),
            REPEAT => self.repeat_reports(cx),
            _ => self.discard_for_dead_links(cx),
        }
    }

    fn read_register(&mut self, cx: &mut Context, offset: u32) -> u32 {
        self.read(cx, offset)
    }

    fn write_register(&mut self, cx: &mut Context, offset: u32, value: u32) {
        if let Err(mistake) = self.write(cx, offset, value) {
            cx.violation(format!("a write of {value:#x} at {offset:#x}: {mistake}"));
        }
    }

    fn stats(&self) -> Vec<(&'static str, u64)> {
        self.core.stats()
    }
}
