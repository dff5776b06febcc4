// SPDX-License-Identifier: GPL-2.0

//! Finds the source files of a crate that import each other.
//!
//! A file imports another if it names an item that the other defines, whichever re-exports lie
//! between. A `mod` line and a `pub use` import nothing, and `#[cfg(test)]` modules are left out.
//! No types are inferred, so a method call is not traced to the file that has its `impl`.

#![forbid(unsafe_code)]

mod graph;
mod mentions;
mod modules;
mod resolve;

pub use graph::{Circle, Crate, Import};
