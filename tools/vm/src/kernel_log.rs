// SPDX-License-Identifier: GPL-2.0

//! Reads a guest's console: what its init says, and what its kernel complains of.

/// How the kernel's checkers and its crashes begin their reports.
const COMPLAINTS: &[&str] = &[
    "BUG:",
    "BUG ",
    "Oops",
    "Kernel panic",
    "rust_kernel: panicked",
    "INFO: task ",
    "INFO: trying to register non-static key",
    "rcu: INFO:",
    "nobody cared",
    "pagealloc: ",
    "do_IRQ: stack overflow",
];

/// Only at the start of a line: the stock clients use the word in their ordinary messages.
const WARNING: &str = "WARNING:";

/// Warnings that mainline's clients raise against any driver that can be removed.
const UPSTREAM_WARNINGS: &[&str] = &[
    "rionet_remove_mport called when connected to",
    "rionet_remove_mport called for mport without NDEV",
    "chan reference count ",
];

/// Messages from other CPUs can come between a warning's text and its `WARNING:` line.
const WARNING_TEXT_DISTANCE: usize = 4;

/// What `guest/init` or `guest/bin/barrier` says.
#[derive(Debug, PartialEq)]
pub enum Announcement<'a> {
    Barrier,
    ScriptEnded(u8),
    Exit(u8),
    Failure(&'a str),
}

fn without_time_stamp(line: &str) -> &str {
    line.split_once("] ")
        .map_or(line, |(_, text)| text)
        .trim_end()
}

pub fn announcement(line: &str) -> Option<Announcement<'_>> {
    let text = without_time_stamp(line).strip_prefix("vm: ")?;
    let status = |prefix| text.strip_prefix(prefix)?.parse().ok();
    let barrier = (text == "barrier").then_some(Announcement::Barrier);
    barrier
        .or(status("script ended with ").map(Announcement::ScriptEnded))
        .or(status("exit status ").map(Announcement::Exit))
        .or(Some(Announcement::Failure(text)))
}

/// The log from the first line of the first unexpected complaint.
pub fn first_complaint(log: &str) -> Option<Vec<&str>> {
    let lines: Vec<_> = log.lines().collect();
    let mut excused_until = None;
    for (index, line) in lines.iter().enumerate() {
        let is_warning = without_time_stamp(line).starts_with(WARNING);
        if UPSTREAM_WARNINGS.iter().any(|text| line.contains(text)) {
            excused_until = Some(index + WARNING_TEXT_DISTANCE);
        } else if is_warning || COMPLAINTS.iter().any(|text| line.contains(text)) {
            let excused = excused_until.take().is_some_and(|until| index <= until);
            if !(excused && is_warning) {
                return Some(lines[index.saturating_sub(1)..].to_vec());
            }
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    const UPSTREAM: &str = "[ 1.0] rionet_remove_mport called for mport without NDEV\n\
                            [ 1.1] WARNING: drivers/net/rionet.c:675 at rionet_remove_mport\n";

    #[test]
    fn an_upstream_warning_excuses_only_itself() {
        assert_eq!(first_complaint(UPSTREAM), None);
        let log = format!("{UPSTREAM}[ 1.2] WARNING: possible recursive locking detected\n");
        assert!(first_complaint(&log).unwrap()[1].contains("recursive"));
    }

    #[test]
    fn slab_reports_count_and_the_messages_of_clients_do_not() {
        assert!(
            first_complaint("[ 2.0] BUG kmalloc-64 (Not tainted): Poison overwritten").is_some()
        );
        assert!(first_complaint("[ 2.0] eth0: BUG! Tx Ring full when queue awake!").is_none());
        assert!(first_complaint("[ 2.0] rio_mport: remove WARNING: pending mappings").is_none());
    }

    #[test]
    fn announcements_are_told_from_other_lines() {
        assert_eq!(
            announcement("[ 3.0] vm: exit status 7\r\n"),
            Some(Announcement::Exit(7))
        );
        assert_eq!(announcement("[ 3.0] kvm: exit status 7"), None);
    }
}
