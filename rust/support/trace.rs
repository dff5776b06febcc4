// SPDX-License-Identifier: GPL-2.0

//! The trace events of `rust/helpers/trace.h`. All are callable from any context.

use kernel::{
    device::Device,
    fmt::{self, Write},
    str::Formatter, //
};

use crate::{
    bindings,
    raw_device, //
};

/// Formats `text` as a C string, cut short if need be.
fn terminated(text: fmt::Arguments<'_>) -> [u8; 96] {
    let mut buffer = [0; 96];
    let [body @ .., _] = &mut buffer;
    let _ = Formatter::new(body).write_fmt(text);
    buffer
}

/// The link of `port` has changed its state.
pub fn link_state(device: &Device, port: u8, text: fmt::Arguments<'_>) {
    let text = terminated(text);
    // SAFETY: The device is alive, and the text ends in NUL.
    unsafe { bindings::srio_trace_link_state(raw_device(device), port, text.as_ptr()) };
}

/// The recovery of `port` has entered another phase.
pub fn link_phase(device: &Device, port: u8, text: fmt::Arguments<'_>) {
    let text = terminated(text);
    // SAFETY: The device is alive, and the text ends in NUL.
    unsafe { bindings::srio_trace_link_phase(raw_device(device), port, text.as_ptr()) };
}

/// Errors of `port` were captured.
pub fn link_error(device: &Device, port: u8, status: u32, port_detect: u32, lt_detect: u32) {
    let device = raw_device(device);
    // SAFETY: The device is alive.
    unsafe { bindings::srio_trace_link_error(device, port, status, port_detect, lt_detect) };
}

/// A client has fetched a message.
pub fn message(device: &Device, source: u16, length: u16) {
    // SAFETY: The device is alive.
    unsafe { bindings::srio_trace_message(raw_device(device), source, length) };
}
