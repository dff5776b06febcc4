// SPDX-License-Identifier: GPL-2.0

//! What is in the fabric now, found by asking it.
//!
//! A survey follows the routes that are there. Where none leads on, it borrows the route of the
//! unassigned id, and gives back all that it has borrowed when it ends.

mod explore;
mod explorer;
mod found;
mod loans;
mod meet;

pub use explorer::Brief;
pub use found::{Far, Found, Survey, SwitchPort, ports_from_host};
