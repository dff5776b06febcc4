// SPDX-License-Identifier: GPL-2.0

//! What is measured. Documentation/performance.md gives the method of each row.

mod floods;
mod messages;
mod port_writes;
mod recovery;
mod system;
mod transfers;

use crate::rig::Run;

const AREAS: &[&[Run]] = &[
    messages::RUNS,
    port_writes::RUNS,
    floods::RUNS,
    recovery::RUNS,
    system::RUNS,
    transfers::RUNS,
];

pub fn runs() -> impl Iterator<Item = &'static Run> {
    AREAS.iter().copied().flatten()
}
