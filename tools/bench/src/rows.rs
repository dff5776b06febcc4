// SPDX-License-Identifier: GPL-2.0

//! What is measured. Documentation/performance.md gives the method of each row.

mod floods;
mod messages;
mod port_writes;
mod recovery;
mod system;
mod transfers;

use crate::entry::{Entry, Host};
use crate::rig::Run;

const AREAS: &[&[Run]] = &[
    messages::RUNS,
    port_writes::RUNS,
    floods::RUNS,
    recovery::RUNS,
    system::RUNS,
    transfers::RUNS,
];

/// The rows that the README shows, and its words for them. They are measured on a P4080 too.
pub const HEADLINES: &[(&str, &str)] = &[
    (
        "irqs-off-worst",
        "Longest time with interrupts off, a dead peer included",
    ),
    (
        "recovery-partner-reset",
        "From a partner's reset to the first good read",
    ),
    (
        "flood-share",
        "CPU that a process keeps under the worst flood",
    ),
    (
        "port-write-kept-at-1000",
        "Port-writes kept of 65,536, 1 µs apart",
    ),
    ("rionet-throughput", "UDP through stock `rionet`"),
    (
        "stream-send-64",
        "Instructions for each 64-byte message in a stream",
    ),
    (
        "user-stream-send-64",
        "The same from a program, by rings; `fsl_rio` from the kernel",
    ),
    (
        "doorbell-receive-burst",
        "Instructions for each doorbell received in a burst",
    ),
    ("maintenance-read", "Instructions for a maintenance read"),
    ("dma-goodput", "A 16 MiB DMA write, of the link's limit"),
];

/// Each run on each host, with the entries that it gives there, if any.
pub fn runs() -> impl Iterator<Item = (&'static Run, Vec<Entry>)> {
    [Host::Mpc8548, Host::P4080].into_iter().flat_map(|host| {
        AREAS.iter().copied().flatten().map(move |run| {
            let entries = run.rows.iter().map(|row| Entry { row, host });
            (run, entries.filter(is_measured).collect())
        })
    })
}

fn is_measured(entry: &Entry) -> bool {
    entry.host == Host::Mpc8548 || HEADLINES.iter().any(|(name, _)| *name == entry.row.name)
}

pub fn entries() -> impl Iterator<Item = Entry> {
    runs().flat_map(|(_, entries)| entries)
}

#[test]
fn each_target_points_the_way_that_its_row_gets_better() {
    use crate::row::{Better, Target::*};
    for Entry { row, .. } in entries() {
        let better = match row.target {
            Reported => continue,
            AtMost(_) | TimesMainline(_) => Better::Lower,
            AtLeast(_) | AtLeastTimesMainline(_) => Better::Higher,
        };
        assert!(row.better == better, "{}", row.name);
    }
}
