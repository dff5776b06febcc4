// SPDX-License-Identifier: GPL-2.0

//! A switch's routes.

mod access;
mod plan;
mod route;
mod table;

pub use access::{DEFAULT_PORT, is_direct};
pub use plan::Edits;
pub use route::{Route, by_route, in_words, ranges};
pub use table::{Cell, Family, Table};
