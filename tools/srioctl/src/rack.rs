// SPDX-License-Identifier: GPL-2.0

//! A rack as a whole: bringing it up, describing it, and finding what is wrong with it.

pub mod bring_up;
pub mod change;
pub mod describe;
pub mod graph;
pub mod host;
mod ids;
pub mod plan;
pub mod problems;
pub mod register;
pub mod routing;
pub mod scene;
mod settings;
