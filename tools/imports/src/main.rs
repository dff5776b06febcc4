// SPDX-License-Identifier: GPL-2.0

//! Prints the import circles of crates. Exits with 1 if there is one, and with 2 on bad input.

use imports::Crate;
use std::{env, process::ExitCode};

fn main() -> ExitCode {
    let roots: Vec<_> = env::args_os().skip(1).collect();
    let is_option = |root: &std::ffi::OsString| root.as_encoded_bytes().starts_with(b"-");
    if roots.is_empty() || roots.iter().any(is_option) {
        eprintln!("usage: imports CRATE_ROOT.rs...");
        return 2.into();
    }
    let mut status = 0;
    for root in roots {
        match Crate::load(root.as_ref()) {
            Ok(found) => {
                for circle in found.circles() {
                    println!("{circle}");
                    status = status.max(1);
                }
            }
            Err(error) => {
                eprintln!("imports: {error:#}");
                status = 2;
            }
        }
    }
    status.into()
}
