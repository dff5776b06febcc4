// SPDX-License-Identifier: GPL-2.0

//! What the guest's programs share. `Cargo.toml` lists those programs.
//!
//! Calls whose failure a test may expect return [`std::io::Result`]. The others panic.

pub mod binding;
pub mod client;
pub mod cm;
pub mod device;
pub mod host;
pub mod mapping;
pub mod mport;
pub mod phase;
pub mod random;
pub mod record;
pub mod sim;
pub mod switch;
pub mod system;
pub mod traffic;
pub mod transfer;
mod wiring;

pub use client::Client;
pub use device::errno;
pub use host::Controller;
pub use mport::Mport;
pub use sim::{simctl, stat};
pub use system::{PATIENCE, scan, sh, wait_for};
pub use traffic::{check_traffic, pattern};

/// `full`, or `brief` if `BRIEF` is set, as it is by `make test`.
pub fn amount<T>(brief: T, full: T) -> T {
    match std::env::var_os("BRIEF") {
        Some(_) => brief,
        None => full,
    }
}

/// Defines a `main` that runs the listed functions which its arguments name, in their order.
#[macro_export]
macro_rules! checks {
    ($($check:path),+ $(,)?) => {
        fn main() {
            $crate::run_checks(&[$((stringify!($check), $check as fn())),+]);
        }
    };
}

/// If the kernel crashes while a failed check exits, the script's output is lost. Its log is not.
fn copy_panics_to_the_kernel_log() {
    let print = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        _ = std::fs::write("/dev/kmsg", format!("{panic}\n"));
        print(panic);
    }));
}

#[doc(hidden)]
pub fn run_checks(checks: &[(&str, fn())]) {
    copy_panics_to_the_kernel_log();
    let names: Vec<_> = checks.iter().map(|(name, _)| name).collect();
    assert!(std::env::args().len() > 1, "name some of {names:?}");
    for wanted in std::env::args().skip(1) {
        match checks.iter().find(|(name, _)| *name == wanted) {
            Some((_, check)) => check(),
            None => panic!("{wanted} is not among {names:?}"),
        }
    }
}
