// SPDX-License-Identifier: GPL-2.0

//! Leads an access to configuration space to the register that it means.

use crate::standard::{TIMEOUT_FIELD, timeout};
use crate::{Body, Context, Device, Packet, Profile, Status, Time};

/// Where an offset in configuration space leads.
enum Place<'a> {
    /// A register with nothing more to it than a mask of writable bits.
    Plain(&'a mut u32, u32),
    HostLock,
    SerialPort(usize, u32),
    PortErrors(usize, u32),
}

impl Context<'_> {
    /// How long a request may wait for its response; `None` if for ever.
    pub fn response_timeout(&self) -> Option<Time> {
        timeout(self.node().standard.response_timeout, &self.node().profile)
    }

    /// Reads a standard register. `None` if `offset` is for the device itself to answer.
    pub fn read_standard(&mut self, offset: u32) -> Option<u32> {
        match self.place(offset)? {
            Place::Plain(register, _) => Some(*register),
            Place::HostLock => Some(self.standard().host_lock),
            Place::SerialPort(port, offset) => Some(self.port(port).read_serial(offset)),
            Place::PortErrors(port, offset) => Some(self.port(port).read_errors(offset)),
        }
    }

    /// Writes a standard register. `false` if `offset` is for the device itself to take.
    pub fn write_standard(&mut self, offset: u32, value: u32) -> bool {
        match self.place(offset) {
            Some(Place::Plain(register, writable)) => *register = value & writable,
            Some(Place::HostLock) => self.standard().write_host_lock(value & 0xffff),
            Some(Place::SerialPort(port, offset)) => self.port(port).write_serial(offset, value),
            Some(Place::PortErrors(port, offset)) => self.port(port).write_errors(offset, value),
            None => return false,
        }
        true
    }

    fn place(&mut self, offset: u32) -> Option<Place<'_>> {
        let Profile {
            serial_block,
            error_block,
            map_2,
            ..
        } = self.node().profile;
        let (serial, errors) = (
            offset.wrapping_sub(serial_block),
            offset.wrapping_sub(error_block),
        );
        let ports = self.port_count();
        let of_port = |offset: u32, stride: u32| {
            let offset = offset.checked_sub(0x40)?;
            let port = (offset / stride) as usize;
            (port < ports).then_some((port, offset % stride))
        };
        if let Some((port, offset)) = of_port(serial, if map_2 { 0x40 } else { 0x20 }) {
            return Some(Place::SerialPort(port, offset));
        }
        if let Some((port, offset)) = of_port(errors, 0x40) {
            return Some(Place::PortErrors(port, offset));
        }
        let standard = self.standard();
        Some(match (offset, serial, errors) {
            (0x60, ..) => Place::Plain(&mut standard.base_id, 0x00ff_ffff),
            (0x68, ..) => Place::HostLock,
            (0x6c, ..) => Place::Plain(&mut standard.component_tag, !0),
            (_, 0x20, _) => Place::Plain(&mut standard.link_timeout, TIMEOUT_FIELD),
            (_, 0x24, _) => Place::Plain(&mut standard.response_timeout, TIMEOUT_FIELD),
            (_, 0x3c, _) => Place::Plain(&mut standard.general_control, 0xe000_0000),
            (.., 0x28) => Place::Plain(&mut standard.port_write_target, 0xffff_8000),
            _ => Place::Plain(standard.logical.register(errors)?, !0),
        })
    }
}

/// Serves a maintenance request from a device's registers and returns the response.
pub fn maintain(device: &mut impl Device, cx: &mut Context, request: &Packet) -> Option<Packet> {
    let mut read = Vec::new();
    match request.body {
        Body::MaintRead { offset, len, .. } => {
            for offset in (offset..).step_by(4).take(len / 4) {
                read.extend(device.read_register(cx, offset).to_be_bytes());
            }
        }
        Body::MaintWrite {
            offset, ref data, ..
        } => {
            for (offset, word) in (offset..).step_by(4).zip(data.as_chunks().0) {
                device.write_register(cx, offset, u32::from_be_bytes(*word));
            }
        }
        _ => return None,
    }
    request.answer(Status::Done, &read)
}
