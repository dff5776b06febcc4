// SPDX-License-Identifier: GPL-2.0

//! What every family of switches has.

use std::collections::VecDeque;

use super::congestion::Congestion;
use crate::config_space::maintain;
use crate::link::count_down;
use crate::text::{flag, number, within};
use crate::{Body, Context, Device, Notice, Packet, Profile, Ticket, Time};

/// The core's timer token. The others are the family's.
pub(super) const BURST: u64 = 0;
/// Reports that may wait on one port. More are dropped.
const REPORT_BACKLOG: usize = 64;
/// The options that [`Core::set_option`] takes.
const OPTIONS: &str = "identity, ports_enabled, flush_ns, flow_control, lose_xons and lose_reports";

#[derive(Default)]
pub(super) struct Counters {
    pub port_writes_sent: u64,
    pub port_writes_dropped: u64,
    pub packets_unroutable: u64,
}

/// What a switch puts in the header of its own port-writes.
#[derive(Clone, Copy, Default)]
pub(super) struct Sender {
    pub id: u16,
    pub priority: u8,
    pub critical: bool,
}

/// Buffers, faults and counters.
#[derive(Default)]
pub(crate) struct Core {
    pub(super) identity: u32,
    pub(super) ports_enabled: bool,
    pub(super) flush: Time,
    pub(super) counters: Counters,
    pub(super) congestion: Congestion,
    /// A fault: reports that will be lost on their way.
    pub(super) reports_to_lose: u64,
    pub(super) sender: Sender,
    /// Each port's input buffer.
    pub(super) waiting: Vec<VecDeque<Waiting>>,
    pub(super) bursts: VecDeque<Burst>,
    /// The port that the register access in progress came in by.
    pub(super) ingress: usize,
}

impl Core {
    pub(super) fn new(identity: u32) -> Self {
        Self {
            identity,
            ports_enabled: true,
            flush: 50_000,
            ..Self::default()
        }
    }

    pub(super) fn profile(&self) -> Profile {
        Profile {
            ports_enabled: self.ports_enabled,
            resets_per_request: 4,
            is_switch: true,
            flush_ns: self.flush,
            ..Profile::default()
        }
    }

    /// `others` lists the family's own options, for the error.
    pub(super) fn set_option(
        &mut self,
        name: &str,
        value: &str,
        others: &str,
    ) -> Result<(), String> {
        match name {
            "identity" => self.identity = number(value)?,
            "ports_enabled" => self.ports_enabled = flag(value)?,
            "flush_ns" => self.flush = within(name, number(value)?, 0, 10_000_000_000)?,
            "flow_control" => self.congestion.enabled = flag(value)?,
            "lose_xons" => self.congestion.xons_to_lose = number(value)?,
            "lose_reports" => self.reports_to_lose = number(value)?,
            _ => {
                return Err(format!(
                    "a switch has no option {name:?}; it has {others}, {OPTIONS}"
                ));
            }
        }
        Ok(())
    }

    pub(super) fn reset(&mut self, ports: usize, sender: Sender) {
        self.sender = sender;
        self.waiting = (0..ports).map(|_| VecDeque::new()).collect();
        self.bursts.clear();
        self.congestion.reset(ports);
    }

    pub(super) fn notice(&mut self, cx: &mut Context, port: usize, notice: Notice) {
        match notice {
            Notice::Left { .. } => {
                self.fill(cx, port);
                self.run_bursts(cx);
            }
            Notice::Down => self.run_bursts(cx),
            _ => {}
        }
    }

    pub(super) fn stats(&self) -> Vec<(&'static str, u64)> {
        vec![
            ("doorbells_received", 0),
            ("messages_received", 0),
            ("port_writes_sent", self.counters.port_writes_sent),
            ("port_writes_dropped", self.counters.port_writes_dropped),
            ("packets_unroutable", self.counters.packets_unroutable),
            ("xoffs_sent", self.congestion.xoffs_sent),
            ("xons_sent", self.congestion.xons_sent),
        ]
    }

    pub(super) fn port_write(&self, large_ids: bool, dest: u16, payload: [u32; 4]) -> Packet {
        let Sender {
            id,
            priority,
            critical,
        } = self.sender;
        let body = Body::PortWrite {
            hop: 0xff,
            data: payload.map(u32::to_be_bytes).concat(),
        };
        Packet {
            critical,
            ..Packet::new(large_ids, id, dest, priority, body)
        }
    }

    /// A port-write to the target that software has set.
    pub(super) fn report(&self, cx: &mut Context, payload: [u32; 4]) -> Packet {
        let target = cx.standard().port_write_target;
        let large_ids = target & 0x8000 != 0;
        let dest = (target >> 16) as u16 & if large_ids { 0xffff } else { 0xff };
        self.port_write(large_ids, dest, payload)
    }

    pub(super) fn send_report(&mut self, cx: &mut Context, egress: Option<usize>, report: Packet) {
        let lost = count_down(&mut self.reports_to_lose);
        self.emit(cx, egress.filter(|_| !lost), report);
    }

    pub(super) fn emit(&mut self, cx: &mut Context, egress: Option<usize>, port_write: Packet) {
        match egress.map(|egress| cx.port(egress)) {
            Some(port) if port.is_up() && port.backlog() < REPORT_BACKLOG => {
                self.counters.port_writes_sent += 1;
                port.send(port_write);
            }
            _ => self.counters.port_writes_dropped += 1,
        }
    }
}

/// Serves a maintenance request that has come in by `port` and ends at this switch.
pub(super) fn consume<S: Device>(
    switch: &mut S,
    core: fn(&mut S) -> &mut Core,
    cx: &mut Context,
    port: usize,
    request: &Packet,
) {
    core(switch).ingress = port;
    if let Some(response) = maintain(switch, cx, request) {
        cx.port(port).send(response);
    }
    core(switch).ingress = 0;
}

/// What a packet is to the switch that it has reached.
pub(super) enum Arrival {
    /// A maintenance request that ends here.
    Request,
    /// A port-write that ends here.
    PortWrite,
    /// A maintenance packet that ends here, and makes no sense.
    Malformed,
    Passing,
}

impl Arrival {
    /// Also takes a hop off a maintenance request that passes.
    pub(super) fn of(packet: &mut Packet) -> Self {
        let is_maintenance = packet.is_maintenance();
        match &mut packet.body {
            Body::MaintRead { hop: 0, .. } | Body::MaintWrite { hop: 0, .. } => Self::Request,
            Body::PortWrite { hop: 0, .. } => Self::PortWrite,
            Body::Malformed { bytes, .. } if is_maintenance && packet_ends_here(bytes) => {
                Self::Malformed
            }
            Body::MaintRead { hop, .. }
            | Body::MaintWrite { hop, .. }
            | Body::PortWrite { hop, .. } => {
                *hop -= 1;
                Self::Passing
            }
            _ => Self::Passing,
        }
    }
}

/// Whether the fields of a maintenance packet hold a hop count of 0, or none.
fn packet_ends_here(fields: &[u8]) -> bool {
    fields.get(2).is_none_or(|&hop| hop == 0)
}

pub(crate) struct Burst {
    pub ticket: Ticket,
    pub count: u32,
    pub spacing: Time,
    /// In place of the switch's component tag.
    pub tag: Option<u32>,
    /// The port number in the payload.
    pub port: u8,
    pub dest: u16,
    pub egress: usize,
    pub sent: u32,
    pub due: Time,
}

pub(super) struct Waiting {
    /// A bit for each port that has yet to get a copy.
    pub egresses: u32,
    pub packet: Packet,
    /// The switches that it has crossed, this one included.
    pub crossed: u16,
}
