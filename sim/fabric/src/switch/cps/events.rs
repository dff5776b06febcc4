// SPDX-License-Identifier: GPL-2.0

//! From detected errors to the log and to port-writes.
//!
//! An event fires when its detect bit goes from 0 to 1 with its report enable set. Its source's
//! own enables then decide whether it is logged and whether it is sent.

use super::map;
use super::state::{Cps, Report, Source};
use crate::port::{detect, status};
use crate::switch::crossbar::Route;
use crate::{Context, Packet, logical};

/// A timer token.
const REPEAT: u64 = 1;

/// A detect bit and the code that reports it.
type Error = (u32, u8);

pub(super) const ERROR_RATE: u8 = 0xa7;
pub(super) const MAINTENANCE_UNROUTABLE: u32 = 0x1;

pub(super) const OUTPUT_DISABLED: Error = (0x20_0000, 0x73);
pub(super) const BAD_ACKID_WRITTEN: Error = (0x40_0000, 0x72);
pub(super) const NO_ROUTE: Error = (0x100_0000, 0xa1);
pub(super) const PORT_DISABLED: Error = (0x100_0000, 0xa2);
pub(super) const PORT_LOCKED_OUT: Error = (0x100_0000, 0xa9);
pub(super) const TIME_TO_LIVE: Error = (0x4000_0000, 0xa4);
const ALIGNMENT_LOST: Error = (0x4, 0x77);
const WIDTH_DROPPED: Error = (0x10, 0x75);
const LINK_INITIALISED: Error = (0x20, 0x85);
const LANE_SYNC_AND_READY_LOST: u32 = 0x3;

#[rustfmt::skip]
const PORT_ERRORS: &[Error] = &[
    (0x1, 0x76), (0x2, 0x7f), ALIGNMENT_LOST, (0x8, 0x74), WIDTH_DROPPED, LINK_INITIALISED,
    (0x40, 0x83), (0x80, 0x84), (0x100, 0x78), (0x200, 0x79), (0x400, 0x7b), (0x800, 0x7a),
    (0x1000, 0x88), (0x2000, 0x89), (0x4000, 0x8c), (0x8000, 0x8e), (0x1_0000, 0x7d),
    (0x2_0000, 0x91), (0x8_0000, 0x86), (0x10_0000, 0xaa), OUTPUT_DISABLED, BAD_ACKID_WRITTEN,
    NO_ROUTE, (0x200_0000, 0x97), (0x400_0000, 0x87), (0x800_0000, 0x8f), (0x1000_0000, 0x92),
    (0x2000_0000, 0x99), TIME_TO_LIVE, (0x8000_0000, ERROR_RATE),
];
#[rustfmt::skip]
const STANDARD_ERRORS: &[Error] = &[
    (detect::LINK_TIMEOUT, 0x8d), (detect::UNSOLICITED_ACK, 0x7e), (detect::DELINEATION, 0x71),
    (detect::PROTOCOL, 0x8f), (detect::ACKID_NOT_OUTSTANDING, 0x8b), (0x8000, 0xa0),
    (detect::TOO_LONG, 0x90), (detect::PACKET_CRC, 0x81), (detect::PACKET_ACKID, 0x82),
    (detect::NOT_ACCEPTED, 0x8a), (detect::ACK_ACKID, 0x87), (detect::CORRUPT_SYMBOL, 0x80),
];
#[rustfmt::skip]
const LANE_ERRORS: &[Error] = &[
    (0x1, 0x60), (0x2, 0x61), (0x4, 0x62), (0x8, 0x63), (0x10, 0x64), (0x80, 0x67), (0x100, 0x68),
    (0x200, 0x69),
];
#[rustfmt::skip]
const LOGICAL_ERRORS: &[Error] = &[
    (MAINTENANCE_UNROUTABLE, 0x30), (logical::UNSUPPORTED, 0x36),
    (logical::UNSOLICITED_RESPONSE, 0x30), (logical::ILLEGAL_DECODE, 0x35),
];
const CONFIG_ERRORS: &[Error] = &[
    (0x1, 0x50),
    (0x2, 0x53),
    (0x4, 0x54),
    (0x8, 0x55),
    (0x10, 0x56),
];
const I2C_ERRORS: &[Error] = &[
    (0x1, 0x10),
    (0x2, 0x11),
    (0x4, 0x12),
    (0x8, 0x13),
    (0x10, 0x14),
];
const JTAG_ERRORS: &[Error] = &[(0x20, 0x20)];

const PORT_SOURCES: [u8; 18] = [
    0x2a, 0x29, 0x34, 0x33, 0x32, 0x31, 0x3c, 0x3b, 0x3a, 0x39, 0x3d, 0x3e, 0x1c, 0x1d, 0x27, 0x26,
    0x25, 0x24,
];

/// A vendor register and one bit of it.
type Flag = (u32, u32);

impl Source {
    fn number(self) -> u8 {
        match self {
            Self::Config | Self::I2c | Self::Jtag => 0,
            Self::Logical => 0x1e,
            Self::Port(port) => PORT_SOURCES[port],
            Self::Lane(lane) => 0x40 + lane as u8,
        }
    }

    fn port(self) -> Option<usize> {
        match self {
            Self::Port(port) => Some(port),
            Self::Lane(lane) => Some(lane / 4),
            _ => None,
        }
    }

    fn port_write_enable(self) -> Flag {
        match self {
            Self::Config => (map::CONFIG_REPORT, 0x2),
            Self::I2c => (map::I2C_CONTROL, 0x0400_0000),
            Self::Jtag => (map::JTAG_CONTROL, 0x2),
            Self::Logical => (map::DEVICE_CONTROL, 0x0200_0000),
            Self::Port(port) => (map::PORT_OPS.at(port), 0x0800_0000),
            Self::Lane(lane) => (map::LANE_CONTROL.at(lane), 0x0020_0000),
        }
    }

    fn log_enable(self, ingress: usize) -> Flag {
        match self {
            Self::Config => (map::CONFIG_REPORT, 0x1),
            Self::I2c => (map::AUX_LOG, 0x2),
            Self::Jtag => (map::AUX_LOG, 0x1),
            Self::Logical => (map::PORT_OPS.at(ingress), 0x10),
            Self::Port(port) => (map::PORT_OPS.at(port), 0x40),
            Self::Lane(lane) => (map::PORT_OPS.at(lane / 4), 0x20),
        }
    }

    /// The write-one-to-clear pending bit, where it is in a vendor register.
    pub fn pending(self) -> Option<Flag> {
        match self {
            Self::Config => Some((map::CONFIG_REPORT, 0x8)),
            Self::I2c => Some((map::I2C_CONTROL, 0x1000_0000)),
            Self::Jtag => Some((map::JTAG_CONTROL, 0x1)),
            _ => None,
        }
    }
}

impl Cps {
    /// Fires the events of `source` whose bits are `fresh` and set in the register `enable`.
    fn fire(
        &mut self,
        cx: &mut Context,
        source: Source,
        errors: &[Error],
        fresh: u32,
        enable: u32,
    ) {
        let enabled = fresh & self.get(enable);
        for &(_, code) in errors.iter().filter(|(bit, _)| bit & enabled != 0) {
            self.report(cx, source, code);
        }
    }

    /// Sets bits in a vendor detect register and returns those that were clear.
    fn latch(&mut self, register: u32, bits: u32) -> u32 {
        let old = self.get(register);
        self.state.vendor.insert(register, old | bits);
        bits & !old
    }

    /// Carries a vendor error into the port's standard detect register and error rate.
    fn summarise(
        &mut self,
        cx: &mut Context,
        port: usize,
        bits: u32,
        enable: u32,
        rate_enable: u32,
    ) {
        let counted = self.has(rate_enable, bits);
        if port < cx.port_count() && (counted || self.has(enable, bits)) {
            cx.port(port).detect_vendor_error(counted);
        }
    }

    pub(super) fn standard_errors(&mut self, cx: &mut Context, port: usize, fresh: u32) {
        self.fire(
            cx,
            Source::Port(port),
            STANDARD_ERRORS,
            fresh,
            map::STANDARD_ENABLE.at(port),
        );
    }

    pub(super) fn port_error(&mut self, cx: &mut Context, port: usize, error: Error) {
        self.port_errors(cx, port, error.0, &[error]);
    }

    fn port_errors(&mut self, cx: &mut Context, port: usize, bits: u32, errors: &[Error]) {
        let (fresh, enable) = (
            self.latch(map::PORT_DETECT.at(port), bits),
            map::PORT_ENABLE.at(port),
        );
        self.summarise(cx, port, bits, enable, map::PORT_RATE_ENABLE.at(port));
        self.fire(cx, Source::Port(port), errors, fresh, enable);
    }

    fn lane_errors(&mut self, cx: &mut Context, lane: usize, bits: u32) {
        let (fresh, enable) = (
            self.latch(map::LANE_DETECT.at(lane), bits),
            map::LANE_ENABLE.at(lane),
        );
        self.summarise(cx, lane / 4, bits, enable, map::LANE_RATE_ENABLE.at(lane));
        self.fire(cx, Source::Lane(lane), LANE_ERRORS, fresh, enable);
    }

    pub(super) fn config_errors(&mut self, cx: &mut Context, bits: u32) {
        let fresh = self.latch(map::CONFIG_DETECT, bits);
        self.fire(cx, Source::Config, CONFIG_ERRORS, fresh, map::CONFIG_ENABLE);
    }

    pub(super) fn logical_error(&mut self, cx: &mut Context, bit: u32, packet: &Packet) {
        let old = cx.standard().logical.detect;
        cx.standard().logical.record(bit, packet);
        let fresh = cx.standard().logical.detect & !old;
        self.fire(
            cx,
            Source::Logical,
            LOGICAL_ERRORS,
            fresh,
            map::LOGICAL_ENABLE,
        );
    }

    /// A write to a detect register clears the bits that it lacks and injects those that it adds.
    /// Returns whether `offset` is one.
    pub(super) fn write_detect(&mut self, cx: &mut Context, offset: u32, value: u32) -> bool {
        if offset == map::LOGICAL_DETECT {
            let fresh = value & !std::mem::replace(&mut cx.standard().logical.detect, value);
            self.fire(
                cx,
                Source::Logical,
                LOGICAL_ERRORS,
                fresh,
                map::LOGICAL_ENABLE,
            );
            return true;
        }
        let (port, lane) = (
            map::PORT_DETECT.index_of(offset),
            map::LANE_DETECT.index_of(offset),
        );
        if port.or(lane).is_none() && ![map::CONFIG_DETECT, map::AUX_DETECT].contains(&offset) {
            return false;
        }
        let fresh = value & !self.get(offset);
        self.state.vendor.insert(offset, value & !fresh);
        match (port, lane) {
            (Some(port), _) => self.port_errors(cx, port, fresh, PORT_ERRORS),
            (_, Some(lane)) => self.lane_errors(cx, lane, fresh),
            _ if offset == map::CONFIG_DETECT => self.config_errors(cx, fresh),
            _ => {
                self.latch(offset, fresh);
                self.fire(cx, Source::I2c, I2C_ERRORS, fresh, map::AUX_ENABLE);
                if self.options.jtag_injection {
                    self.fire(cx, Source::Jtag, JTAG_ERRORS, fresh, map::AUX_ENABLE);
                }
            }
        }
        true
    }

    pub(super) fn link_trained(&mut self, cx: &mut Context, port: usize) {
        let lanes = cx.port(port).lanes();
        if lanes < std::mem::replace(&mut self.state.lanes[port], lanes) {
            self.port_error(cx, port, WIDTH_DROPPED);
        }
        self.port_error(cx, port, LINK_INITIALISED);
    }

    /// There is no event for a link that goes down, only those for its lanes.
    pub(super) fn link_lost(&mut self, cx: &mut Context, port: usize) {
        let lanes = self.state.lanes[port];
        for lane in map::lanes_of(port).take(lanes.into()) {
            self.lane_errors(cx, lane, LANE_SYNC_AND_READY_LOST);
        }
        if lanes > 1 {
            self.port_error(cx, port, ALIGNMENT_LOST);
        }
    }

    pub(super) fn report(&mut self, cx: &mut Context, source: Source, code: u8) {
        if source.port().is_some_and(|port| port >= cx.port_count()) {
            return;
        }
        let event = u32::from(source.number()) << 8 | u32::from(code);
        let (register, bit) = source.log_enable(self.core.ingress);
        if self.has(register, bit) {
            self.log(event);
        }
        let (register, bit) = source.port_write_enable();
        if !self.has(register, bit)
            || self.is_pending(cx, source) && !self.options.report_while_pending
        {
            return;
        }
        match (source, source.pending()) {
            (Source::Port(port), _) => cx.port(port).note_port_write(),
            (_, Some((register, bit))) => _ = self.latch(register, bit),
            _ => {}
        }
        let payload = [
            cx.standard().component_tag,
            source.port().map_or(0, |port| cx.port(port).detected()),
            event << 8 | source.port().unwrap_or(0) as u32,
            cx.standard().logical.detect,
        ];
        self.send_report(cx, payload);
        if self.options.repeat != 0 {
            let reports = &mut self.state.unacknowledged;
            if reports.is_empty() {
                cx.after(self.options.repeat, REPEAT);
            }
            reports.retain(|report| report.source != source);
            reports.push(Report { source, payload });
        }
    }

    pub(super) fn repeat_reports(&mut self, cx: &mut Context) {
        for mut report in std::mem::take(&mut self.state.unacknowledged) {
            if self.options.repeat != 0 && self.is_pending(cx, report.source) {
                // A repeat has lost the source and the code.
                report.payload[2] &= 0xff;
                self.send_report(cx, report.payload);
                self.state.unacknowledged.push(report);
            }
        }
        if !self.state.unacknowledged.is_empty() {
            cx.after(self.options.repeat, REPEAT);
        }
    }

    fn is_pending(&self, cx: &mut Context, source: Source) -> bool {
        match source {
            Source::Port(port) => cx.port(port).status() & status::PORT_WRITE_PENDING != 0,
            _ => source
                .pending()
                .is_some_and(|(register, bit)| self.has(register, bit)),
        }
    }

    fn log(&mut self, event: u32) {
        if self.state.log.len() >= self.options.log_depth {
            if !self.has(map::LOG_CONTROL, map::LOG_OVERWRITES) {
                return;
            }
            self.state.log.pop_front();
        }
        self.state.log.push_back(event);
    }

    fn send_report(&mut self, cx: &mut Context, payload: [u32; 4]) {
        let report = self.core.report(cx, payload);
        let egress = self
            .state
            .routes
            .look_up(None, report.large_ids, report.dest)
            .and_then(Route::port);
        self.core.send_report(cx, egress, report);
    }
}
