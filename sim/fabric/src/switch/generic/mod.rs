// SPDX-License-Identifier: GPL-2.0

//! A switch that has the specification's registers and no others. It is no vendor's part.

mod groups;
mod map;
mod registers;
mod routes;

use super::crossbar::Route;
use super::multicast;
use super::shared::{Arrival, Core, Sender, consume};
use crate::text::{number, within};
use crate::{Context, Device, Notice, Packet, Profile, logical};
use groups::Groups;
use routes::Routes;

/// A vendor id that is not assigned.
const IDENTITY: u32 = 0x5151_fffe;

/// What a reset forgets.
#[derive(Default)]
struct State {
    routes: Routes,
    groups: Groups,
    multicast: multicast::Registers,
    /// The id whose route the port select register reaches.
    selected: u16,
    time_to_live: u32,
}

pub(crate) struct StandardSwitch {
    pub(super) core: Core,
    /// The highest id in the table after a reset, if the fabric has ids that high.
    id_limit: u16,
    /// After a reset. With none, the switch has no multicast registers.
    multicast_masks: usize,
    state: State,
}

impl StandardSwitch {
    pub fn new() -> Self {
        Self {
            core: Core::new(IDENTITY),
            id_limit: u16::MAX,
            multicast_masks: 16,
            state: State::default(),
        }
    }

    fn forward(&mut self, cx: &mut Context, ingress: usize, packet: Packet) {
        let mask = self.state.groups.look_up(&packet).map(Route::Mask);
        let route = mask.or_else(|| self.state.routes.look_up(packet.dest).map(Route::Port));
        // The specification has no event for a packet that is dropped here.
        _ = self.core.forward(cx, ingress, route, packet);
    }

    fn logical_error(&mut self, cx: &mut Context, port: usize, bit: u32, packet: &Packet) {
        if cx.standard().logical.record(bit, packet) {
            self.report(cx, port);
        }
    }

    fn report(&mut self, cx: &mut Context, port: usize) {
        cx.port(port).note_port_write();
        let payload = [
            cx.standard().component_tag,
            cx.port(port).detected(),
            port as u32,
            cx.standard().logical.detect,
        ];
        let report = self.core.report(cx, payload);
        let egress = self.state.routes.look_up(report.dest);
        self.core.send_report(cx, egress, report);
    }
}

impl Device for StandardSwitch {
    fn profile(&self) -> Profile {
        Profile {
            serial_block: map::SERIAL_BLOCK,
            error_block: map::ERROR_BLOCK,
            resets_per_request: 1,
            ..self.core.profile()
        }
    }

    fn set_option(&mut self, name: &str, value: &str) -> Result<(), String> {
        match name {
            "id_limit" => self.id_limit = number(value)?,
            "multicast_masks" => self.multicast_masks = within(name, number(value)?, 0, 256)?,
            _ => self
                .core
                .set_option(name, value, "id_limit, multicast_masks")?,
        }
        Ok(())
    }

    fn reset(&mut self, cx: &mut Context) {
        let ports = cx.port_count();
        self.state = State {
            routes: Routes::new(ports, self.id_limit.min(cx.largest_id())),
            groups: Groups::new(self.multicast_masks),
            ..State::default()
        };
        let sender = Sender {
            priority: 3,
            ..Sender::default()
        };
        self.core.reset(ports, sender);
    }

    fn receive(&mut self, cx: &mut Context, port: usize, mut packet: Packet) {
        match Arrival::of(&mut packet) {
            Arrival::Request => consume(self, |it| &mut it.core, cx, port, &packet),
            Arrival::PortWrite => self.logical_error(cx, port, logical::UNSUPPORTED, &packet),
            Arrival::Malformed => self.logical_error(cx, port, logical::ILLEGAL_DECODE, &packet),
            Arrival::Passing => self.forward(cx, port, packet),
        }
    }

    fn notice(&mut self, cx: &mut Context, port: usize, notice: Notice) {
        match notice {
            Notice::Degraded | Notice::Failed | Notice::Expired => self.report(cx, port),
            Notice::ResetRequested => cx.power_on_reset(),
            _ => {}
        }
        self.core.notice(cx, port, notice);
    }

    fn timer(&mut self, cx: &mut Context, _token: u64) {
        self.core.run_bursts(cx);
    }

    fn read_register(&mut self, cx: &mut Context, offset: u32) -> u32 {
        self.read(cx, offset).unwrap_or_else(|mistake| {
            cx.violation(format!("a read at {offset:#x}: {mistake}"));
            0
        })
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
