// SPDX-License-Identifier: GPL-2.0

//! Runs one command of the simulator; `simctl help` lists them.

use std::env;
use std::io::{self, Write};
use std::os::unix::ffi::OsStringExt;
use std::process::ExitCode;

use simctl::Channel;

fn main() -> ExitCode {
    let arguments = env::args_os().skip(1).map(OsStringExt::into_vec);
    let (status, output) = Channel::open()
        .and_then(|channel| channel.run(arguments))
        .unwrap_or_else(|error| {
            (
                1,
                format!("simctl: cannot reach the simulator: {error}\n").into(),
            )
        });
    let printed = match status {
        0 => io::stdout().write_all(&output),
        _ => io::stderr().write_all(&output),
    };
    printed.map_or(ExitCode::FAILURE, |()| status.into())
}
