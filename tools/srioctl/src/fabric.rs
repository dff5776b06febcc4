// SPDX-License-Identifier: GPL-2.0

//! The devices beyond the local port.

pub mod changes;
pub mod cps;
pub mod error_rate;
pub mod models;
pub mod multicast;
pub mod node;
pub mod port_state;
pub mod resync;
pub mod routes;
pub mod survey;
pub mod topology;
