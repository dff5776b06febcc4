// SPDX-License-Identifier: GPL-2.0

//! What the units that send and receive share.

use sim_fabric::{Body, Context, Packet, Time};

use crate::config::Config;
use crate::control::{Control, Route};
use crate::flow::Flows;
use crate::interrupts::{Group, Interrupts, event};
use crate::memory::Memory;
use crate::options::Options;

#[derive(Default)]
pub struct Counters {
    pub doorbells_received: u64,
    pub doorbells_sent: u64,
    pub messages_received: u64,
    pub messages_sent: u64,
    pub messages_starved: u64,
    pub port_writes_received: u64,
    pub port_writes_discarded: u64,
    pub eoq_races: u64,
    pub teardowns: u64,
    pub xoffs_received: u64,
    pub xons_received: u64,
    pub xoff_expiries: u64,
}

#[derive(Default)]
pub struct Common {
    pub options: Options,
    pub counters: Counters,
    pub control: Control,
    pub config: Config,
    pub memory: Memory,
    pub interrupts: Interrupts,
    pub flows: Flows,
}

impl Common {
    /// The time from now until `count` response time-outs have passed; never if that is none.
    pub fn after_timeouts(&self, cx: &mut Context, count: u8) -> Time {
        match u64::from(count) * self.options.timeout_factor * self.control.nominal_timeout(cx) {
            0 => Time::MAX,
            time => cx.now() + time,
        }
    }

    pub fn packet(&self, cx: &mut Context, route: Route, body: Body) -> Packet {
        let source = self.control.source_id(cx, &self.options, route.large_ids);
        Packet::new(route.large_ids, source, route.dest, route.priority, body)
    }

    /// Whether a source that obeys the flows in `mask` must not start a request.
    pub fn is_stopped(&self, mask: u32, route: Route) -> bool {
        self.flows.stops(&self.options, mask, route)
    }

    pub fn write_config(&mut self, cx: &mut Context, offset: u32, value: u32) {
        let booting = !self.control.boot_complete();
        self.config.write(cx, booting, offset, value);
    }

    pub fn take_flow_control(&mut self, cx: &mut Context, packet: &Packet, xon: bool) {
        if xon {
            self.counters.xons_received += 1;
            self.flows.take_xon(packet);
        } else {
            self.counters.xoffs_received += 1;
            let reopens_at = self.after_timeouts(cx, self.options.xoff_timeouts);
            self.flows.take_xoff(packet, reopens_at);
        }
    }

    pub fn note_logical_error(&mut self, cx: &mut Context, bit: u32, packet: &Packet) {
        if cx.standard().logical.record(bit, packet) {
            self.interrupts.raise(Group::Events, event::LOGICAL_ERROR);
        }
    }

    pub fn take_port_write(&mut self, data: &[u8]) {
        let occupied = self.config.holds_port_write();
        self.counters.port_writes_received += u64::from(!occupied);
        self.counters.port_writes_discarded += u64::from(occupied);
        if !occupied || self.options.port_write_overwrites {
            self.config.capture_port_write(&mut self.interrupts, data);
        }
    }
}
