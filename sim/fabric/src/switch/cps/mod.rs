// SPDX-License-Identifier: GPL-2.0

//! The IDT CPS-1848 switch, and the NRS1800, which is taken to share its register map.
//!
//! The log's match filters and the per-port counters are not modelled.

mod events;
mod map;
mod registers;
mod routes;
mod state;

use super::crossbar::Refusal;
use super::shared::{Arrival, BURST, Core, Sender, consume};
use crate::text::{flag, number, within};
use crate::{Context, Device, Model, Notice, Packet, Profile, logical};
use routes::Routes;
pub(crate) use state::Cps;
use state::{Options, Source, State};

const CPS1848_IDENTITY: u32 = 0x0374_0038;
/// The real identity is not public. This one belongs to no vendor, so no driver claims it.
const NRS1800_IDENTITY: u32 = 0x1800_fffe;

impl Cps {
    pub fn new(model: Model) -> Self {
        let identity = if model == Model::Nrs1800 {
            NRS1800_IDENTITY
        } else {
            CPS1848_IDENTITY
        };
        Self {
            options: Options {
                log_depth: 256,
                report_while_pending: true,
                repeat: 0,
                jtag_injection: true,
            },
            core: Core::new(identity),
            state: State::default(),
        }
    }

    fn forward(&mut self, cx: &mut Context, ingress: usize, packet: Packet) {
        let routes = &self.state.routes;
        let route = routes.look_up(Some(ingress), packet.large_ids, packet.dest);
        if packet.is_maintenance() && !route.is_some_and(|route| route.carries(&packet)) {
            self.logical_error(cx, events::MAINTENANCE_UNROUTABLE, &packet);
        }
        let (port, error) = match self.core.forward(cx, ingress, route, packet) {
            Ok(()) => return,
            Err(Refusal::NoRoute) => (ingress, events::NO_ROUTE),
            Err(Refusal::PortDisabled) => (ingress, events::PORT_DISABLED),
            Err(Refusal::LockedOut) => (ingress, events::PORT_LOCKED_OUT),
            Err(Refusal::OutputDisabled(egress)) => (egress, events::OUTPUT_DISABLED),
        };
        self.port_error(cx, port, error);
    }
}

impl Device for Cps {
    fn profile(&self) -> Profile {
        Profile {
            error_block: map::ERROR_BLOCK,
            tick_ns: 352,
            disabling_resets: true,
            ..self.core.profile()
        }
    }

    fn set_option(&mut self, name: &str, value: &str) -> Result<(), String> {
        let options = &mut self.options;
        match name {
            "log_depth" => options.log_depth = within(name, number(value)?, 1, 65536)?,
            "report_while_pending" => options.report_while_pending = flag(value)?,
            "repeat_ns" => {
                options.repeat = match number(value)? {
                    0 => 0,
                    period => within(name, period, 10_000, 10_000_000_000)?,
                }
            }
            "jtag_injection" => options.jtag_injection = flag(value)?,
            _ => {
                let own = "log_depth, report_while_pending, repeat_ns, jtag_injection";
                self.core.set_option(name, value, own)?;
            }
        }
        Ok(())
    }

    fn reset(&mut self, cx: &mut Context) {
        let ports = cx.port_count();
        self.state = State {
            routes: Routes::new(ports),
            lanes: (0..ports).map(|port| cx.port(port).wiring.lanes).collect(),
            ..State::default()
        };
        self.core.reset(ports, Sender::default());
    }

    fn receive(&mut self, cx: &mut Context, port: usize, mut packet: Packet) {
        match Arrival::of(&mut packet) {
            Arrival::Request => consume(self, |it| &mut it.core, cx, port, &packet),
            Arrival::PortWrite => self.logical_error(cx, logical::UNSUPPORTED, &packet),
            Arrival::Malformed => self.logical_error(cx, logical::ILLEGAL_DECODE, &packet),
            Arrival::Passing => self.forward(cx, port, packet),
        }
    }

    fn notice(&mut self, cx: &mut Context, port: usize, notice: Notice) {
        match notice {
            Notice::Up => self.link_trained(cx, port),
            Notice::Down => self.link_lost(cx, port),
            Notice::Detected { fresh, .. } => self.standard_errors(cx, port, fresh),
            Notice::Degraded | Notice::Failed => {
                self.report(cx, Source::Port(port), events::ERROR_RATE);
            }
            Notice::Expired => self.port_error(cx, port, events::TIME_TO_LIVE),
            Notice::ResetRequested if self.has(map::DEVICE_CONTROL, map::RESET_PORT_ONLY) => {
                cx.port(port).reset();
            }
            Notice::ResetRequested => cx.power_on_reset(),
            Notice::Left { .. } | Notice::PortError | Notice::RetryLimit => {}
        }
        self.core.notice(cx, port, notice);
    }

    fn timer(&mut self, cx: &mut Context, token: u64) {
        match token {
            BURST => self.core.run_bursts(cx),
            _ => self.repeat_reports(cx),
        }
    }

    fn read_register(&mut self, cx: &mut Context, offset: u32) -> u32 {
        self.read(cx, offset)
    }

    fn write_register(&mut self, cx: &mut Context, offset: u32, value: u32) {
        self.write(cx, offset, value);
    }

    fn stats(&self) -> Vec<(&'static str, u64)> {
        self.core.stats()
    }
}
