// SPDX-License-Identifier: GPL-2.0

//! The four load/store units, which send everything but messages.

use sim_fabric::{Body, Context, Packet, ReadKind, Status, Time, WriteKind, logical, span};

use crate::common::Common;
use crate::control::Route;
use crate::interrupts::Group;
use crate::memory;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Code {
    #[default]
    Done,
    Timeout,
    Xoff,
    ErrorResponse,
    Invalid,
    DmaError,
    Retry,
    NoCredit,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Read(ReadKind),
    Write(WriteKind),
    MaintRead,
    MaintWrite,
    PortWrite,
    Doorbell,
}

impl Kind {
    /// From the packet type, if the unit can send it with this address and length.
    fn new(packet_type: u8, address: u64, len: usize) -> Option<Self> {
        let atomic = matches!(len, 1 | 2 | 4) && address.is_multiple_of(len as u64);
        let word = len == 4 && address.is_multiple_of(4);
        Some(match packet_type {
            0x24 => Self::Read(ReadKind::Plain),
            0x2c if atomic => Self::Read(ReadKind::Increment),
            0x2d if atomic => Self::Read(ReadKind::Decrement),
            0x2e if atomic => Self::Read(ReadKind::Set),
            0x2f if atomic => Self::Read(ReadKind::Clear),
            0x54 => Self::Write(WriteKind::Plain),
            0x55 => Self::Write(WriteKind::WithResponse),
            0x5e if atomic => Self::Write(WriteKind::TestAndSwap),
            0x60 if (address | len as u64).is_multiple_of(8) => Self::Write(WriteKind::Streaming),
            0x80 if word => Self::MaintRead,
            0x81 if word => Self::MaintWrite,
            0x84 if len == 4 || len <= 64 && len.is_multiple_of(8) => Self::PortWrite,
            0xa0 => Self::Doorbell,
            _ => return None,
        })
    }
}

/// A packet that is still to be answered.
struct Awaited {
    tid: u8,
    packet: Packet,
    /// Its part of the request.
    offset: usize,
    len: usize,
}

struct Request {
    kind: Kind,
    route: Route,
    address: u64,
    local: u32,
    len: usize,
    sent: usize,
    awaited: Vec<Awaited>,
    /// The first failure. No more is sent after it.
    code: Code,
    /// Runs from the last packet that left, once the request is free to leave.
    deadline: Option<Time>,
}

struct Lsu {
    registers: [u32; 6],
    flow_mask: u32,
    code: Code,
    request: Option<Request>,
}

impl Default for Lsu {
    fn default() -> Self {
        Self {
            registers: [0; 6],
            flow_mask: 0xffff,
            code: Code::Done,
            request: None,
        }
    }
}

#[derive(Default)]
pub struct Lsus {
    units: [Lsu; 4],
    /// Packets sent, which number them if ids rotate. It outlives a reset, so that a late response
    /// is then not taken for a new request's.
    sent: u8,
}

impl Lsus {
    pub fn reset(&mut self) {
        self.units = Default::default();
    }

    pub fn deadlines(&self) -> Vec<Time> {
        self.units
            .iter()
            .filter_map(|unit| unit.request.as_ref()?.deadline)
            .collect()
    }

    /// The specification forbids two outstanding requests with one id. `running` is the request
    /// that has been taken out of its unit.
    fn free_tid(&self, first: u8, running: &Request) -> u8 {
        let others = self.units.iter().filter_map(|unit| unit.request.as_ref());
        let awaited = others.chain([running]).flat_map(|request| &request.awaited);
        (0..=u8::MAX)
            .map(|step| first.wrapping_add(step))
            .find(|&tid| awaited.clone().all(|other| other.tid != tid))
            .unwrap_or(first)
    }

    pub fn read(&self, unit: usize, register: usize) -> u32 {
        let lsu = &self.units[unit];
        match register {
            6 => (lsu.code as u32) << 1 | u32::from(lsu.request.is_some()),
            7 => lsu.flow_mask,
            _ => lsu.registers[register],
        }
    }

    pub fn write(
        &mut self,
        cx: &mut Context,
        common: &mut Common,
        unit: usize,
        register: usize,
        value: u32,
    ) {
        let lsu = &mut self.units[unit];
        match register {
            6 => {}
            7 => lsu.flow_mask = value & 0xffff,
            _ if lsu.request.is_some() => {
                cx.violation(format!(
                    "REG{register} of LSU{} was written while it was busy",
                    unit + 1
                ));
            }
            0..=4 => lsu.registers[register] = value,
            _ => {
                lsu.registers[register] = value;
                match self.new_request(cx, common, unit) {
                    Ok(request) => self.units[unit].request = Some(request),
                    Err(code) => self.finish(common, unit, code),
                }
            }
        }
    }

    fn new_request(&self, cx: &mut Context, common: &Common, unit: usize) -> Result<Request, Code> {
        let lsu = &self.units[unit];
        let [_, address, local, count, target, command] = lsu.registers;
        let address = u64::from(target >> 26 & 3) << 32 | u64::from(address);
        let len = (count.wrapping_sub(1) & 0xfff) as usize + 1;
        let kind = Kind::new(command as u8, address, len).ok_or(Code::Invalid)?;
        let route = Route::new(
            target >> 30,
            target >> 28 & 3,
            target >> 24 & 3,
            target >> 8,
        )
        .ok_or(Code::Invalid)?;
        if kind != Kind::Doorbell && !memory::check(cx, "an LSU's buffer", local, len) {
            return Err(Code::DmaError);
        }
        if common.is_stopped(lsu.flow_mask, route) {
            return Err(Code::Xoff);
        }
        Ok(Request {
            kind,
            route,
            address,
            local,
            len,
            sent: 0,
            awaited: Vec::new(),
            code: Code::Done,
            deadline: None,
        })
    }

    fn finish(&mut self, common: &mut Common, unit: usize, code: Code) {
        let lsu = &mut self.units[unit];
        lsu.code = code;
        let bit = match code {
            Code::Done if lsu.registers[4] & 1 == 0 => return,
            _ if common.options.lsu_bits_follow_codes => code as u32,
            Code::ErrorResponse => 1,
            Code::Invalid => 3,
            Code::Timeout => 4,
            _ => code as u32,
        };
        common.interrupts.raise(Group::Lsu, 8 * unit as u32 + bit);
    }

    pub fn run(&mut self, cx: &mut Context, common: &mut Common) {
        // Units take turns at being first, so that a long transfer does not keep all the credit.
        let first = usize::from(self.sent);
        for unit in (0..4).map(|turn| (first + turn) % 4) {
            let Some(mut request) = self.units[unit].request.take() else {
                continue;
            };
            match self.run_request(cx, common, unit, &mut request) {
                Some(code) => self.finish(common, unit, code),
                None => self.units[unit].request = Some(request),
            }
        }
    }

    /// Returns the completion code once there is one.
    fn run_request(
        &mut self,
        cx: &mut Context,
        common: &mut Common,
        unit: usize,
        request: &mut Request,
    ) -> Option<Code> {
        let unsent = |request: &Request| request.sent < request.len && request.code == Code::Done;
        if common.control.may_request(cx) {
            request.deadline.get_or_insert(common.after_timeouts(cx, 1));
            while unsent(request) && common.control.has_credit(cx, request.route.priority) {
                if self.send_next(cx, common, unit, request).is_none() {
                    request.code = Code::DmaError;
                }
                request.deadline = Some(common.after_timeouts(cx, 1));
            }
        }
        if !unsent(request) && request.awaited.is_empty() {
            return Some(request.code);
        }
        request.deadline.filter(|&time| time <= cx.now())?;
        let Some(awaited) = request.awaited.first() else {
            return Some(Code::NoCredit);
        };
        common.note_logical_error(cx, logical::RESPONSE_TIMEOUT, &awaited.packet);
        Some(Code::Timeout)
    }

    /// `None` if local memory failed.
    fn send_next(
        &mut self,
        cx: &mut Context,
        common: &mut Common,
        unit: usize,
        request: &mut Request,
    ) -> Option<()> {
        let (offset, remaining) = (request.sent, request.len - request.sent);
        let address = request.address + offset as u64;
        let len = match request.kind {
            Kind::Read(_) => span::read_len(address, remaining),
            Kind::Write(_) => span::write_len(address, remaining),
            _ => remaining,
        };
        self.sent = self.sent.wrapping_add(1);
        let tid = if common.options.transaction_ids_reused {
            self.free_tid(0, request)
        } else {
            self.sent = self.free_tid(self.sent, request);
            self.sent
        };
        let command = self.units[unit].registers[5];
        let (hop, register) = ((command >> 8) as u8, address as u32 & 0x00ff_ffff);
        let mut data = || common.memory.read(cx, request.local + offset as u32, len);
        let body = match request.kind {
            Kind::Read(kind) => Body::Read {
                kind,
                tid,
                address,
                len,
            },
            Kind::Write(kind) => Body::Write {
                kind,
                tid,
                address,
                data: data()?,
            },
            Kind::MaintRead => Body::MaintRead {
                tid,
                hop,
                offset: register,
                len,
            },
            Kind::MaintWrite => Body::MaintWrite {
                tid,
                hop,
                offset: register,
                data: data()?,
            },
            Kind::PortWrite => Body::PortWrite { hop, data: data()? },
            Kind::Doorbell => Body::Doorbell {
                tid,
                info: (command >> 16) as u16,
            },
        };
        let packet = common.packet(cx, request.route, body);
        if packet.expects_response() {
            request.awaited.push(Awaited {
                tid,
                packet: packet.clone(),
                offset,
                len,
            });
        }
        cx.port(0).send(packet);
        request.sent += len;
        Some(())
    }

    /// Returns whether a unit was waiting for it.
    pub fn take_response(
        &mut self,
        cx: &mut Context,
        common: &mut Common,
        response: &Packet,
    ) -> bool {
        let (Body::Response {
            status,
            tid,
            ref data,
        }
        | Body::MaintResponse {
            status,
            tid,
            ref data,
            ..
        }) = response.body
        else {
            return false;
        };
        let any_source = common.options.answers_ignore_source;
        let answered = |awaited: &Awaited| {
            awaited.tid == tid
                && (any_source || awaited.packet.dest == response.source)
                && awaited.packet.is_maintenance() == response.is_maintenance()
        };
        let mut requests = self
            .units
            .iter_mut()
            .filter_map(|unit| unit.request.as_mut());
        let Some((index, request)) = requests
            .find_map(|request| Some((request.awaited.iter().position(answered)?, request)))
        else {
            return false;
        };
        let Awaited {
            packet,
            offset,
            len,
            ..
        } = request.awaited.remove(index);
        let value = span::extract(data, request.address + offset as u64, len);
        let mut store = |value| {
            common
                .memory
                .write(cx, request.local + offset as u32, value)
        };
        let code = match (request.kind, status, value) {
            (Kind::Doorbell, Status::Retry, _) => Code::Retry,
            (_, Status::Retry | Status::Error, _) => Code::ErrorResponse,
            (Kind::Write(WriteKind::TestAndSwap), _, Some(old)) => {
                if common.options.swap_stores_old_value {
                    store(old);
                }
                if old.iter().all(|&byte| byte == 0) {
                    Code::Done
                } else {
                    Code::Retry
                }
            }
            (Kind::Read(_) | Kind::MaintRead, _, Some(value)) => {
                if store(value) {
                    Code::Done
                } else {
                    Code::DmaError
                }
            }
            (Kind::Read(_) | Kind::MaintRead | Kind::Write(WriteKind::TestAndSwap), ..) => {
                Code::ErrorResponse
            }
            _ => Code::Done,
        };
        common.counters.doorbells_sent +=
            u64::from(request.kind == Kind::Doorbell && code == Code::Done);
        if request.code == Code::Done {
            request.code = code;
        }
        if status == Status::Error {
            common.note_logical_error(cx, logical::IO_ERROR_RESPONSE, &packet);
        }
        true
    }
}
