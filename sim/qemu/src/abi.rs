// SPDX-License-Identifier: GPL-2.0
//! The calls from QEMU that `device/abi.h` declares.
//! With `host.rs`, the simulator's only unsafe code.

use std::ffi::{CStr, OsStr, c_char, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use crate::board::Board;
use crate::host::{Fdt, Host};
use crate::settings::Settings;

#[repr(C)]
struct Options {
    fabric: *const c_char,
    node: *const c_char,
    hub: *const c_char,
    trace: *const c_char,
}

/// # Safety
///
/// Each of the `options` is null or a C string, and `fabric` is not null.
unsafe extern "C" fn start(host: &'static Host, options: &Options) -> Option<Box<Board>> {
    let path = |text: *const c_char| {
        // SAFETY: The caller promises a C string, which lasts as long as the device.
        let text = (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) })?;
        Some(Path::new(OsStr::from_bytes(text.to_bytes())))
    };
    let settings = Settings {
        fabric: path(options.fabric)?,
        node: path(options.node).map_or("host".into(), Path::to_string_lossy),
        hub: path(options.hub),
        trace: path(options.trace),
    };
    Board::new(host, &settings)
        .inspect_err(|error| eprintln!("{error}"))
        .ok()
        .map(Box::new)
}

/// # Safety
///
/// `blob` is a flattened device tree that nothing else uses during the call.
unsafe extern "C" fn describe(board: &mut Board, blob: *mut c_void) {
    // SAFETY: The caller's promise.
    board.describe(&mut unsafe { Fdt::new(board.host, blob) });
}

extern "C" fn load(board: &mut Board, address: u64, size: u32, value: &mut u64) -> bool {
    board
        .load(address, size as u8)
        .map(|loaded| *value = loaded)
        .is_ok()
}

extern "C" fn store(board: &mut Board, address: u64, size: u32, value: u64) {
    board.store(address, size as u8, value);
}

extern "C" fn poll(board: &mut Board) {
    board.poll();
}

extern "C" fn reset(board: &mut Board) {
    board.reset();
}

/// Dropping the board flushes the trace.
extern "C" fn stop(_: Box<Board>) {}

#[repr(C)]
struct Simulator {
    start: unsafe extern "C" fn(&'static Host, &Options) -> Option<Box<Board>>,
    describe: unsafe extern "C" fn(&mut Board, *mut c_void),
    load: extern "C" fn(&mut Board, u64, u32, &mut u64) -> bool,
    store: extern "C" fn(&mut Board, u64, u32, u64),
    poll: extern "C" fn(&mut Board),
    reset: extern "C" fn(&mut Board),
    stop: extern "C" fn(Box<Board>),
}

// SAFETY: Nothing else in QEMU has this name.
#[unsafe(export_name = "srio_simulator")]
static SIMULATOR: Simulator = Simulator {
    start,
    describe,
    load,
    store,
    poll,
    reset,
    stop,
};
