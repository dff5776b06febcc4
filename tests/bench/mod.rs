// SPDX-License-Identifier: GPL-2.0

//! The benchmark works, and the driver keeps to its recorded figures.

use std::fs;
use std::path::Path;
use std::process::{Command, Output};

use serde_json::Value;
use srio_tests::checkout;

/// The rows that take a few seconds each.
const QUICK: &[&str] = &[
    "send-*",
    "receive",
    "maintenance-read*",
    "doorbell-*",
    "stream-*",
    "message-*",
    "user-stream-*",
    "user-round-trip*",
    "recovery-link-pulled-1ms",
    "recovery-bit-errors",
    "enumeration",
    "rionet-*",
    "dma-cost",
    "dma-goodput",
    "dma-posted-*",
    "dma-ioctl-*",
    "dma-read-*",
];

fn bench(arguments: &[&str]) -> Output {
    let mut command = Command::new(checkout().join("scripts/bench"));
    command.args(arguments).output().unwrap()
}

#[test]
fn a_row_is_measured_for_both_drivers() {
    let file = Path::new(env!("CARGO_TARGET_TMPDIR")).join("bench.json");
    let run = bench(&["Send-*", "--profile", "--json", file.to_str().unwrap()]);
    let table = String::from_utf8_lossy(&run.stdout);
    let errors = String::from_utf8_lossy(&run.stderr);
    assert!(run.status.success(), "{table}{errors}");
    assert!(table.contains("| send-64 "), "{table}");
    assert!(table.contains("fsl_add_outb_message"), "{table}");

    let rows: Vec<Value> = serde_json::from_slice(&fs::read(file).unwrap()).unwrap();
    let names: Vec<_> = rows.iter().map(|row| &row["name"]).collect();
    assert_eq!(names, ["send-64", "send-4096"]);
    assert_eq!(rows[0]["unit"], "instructions");
    for driver in ["srio", "mainline"] {
        // Any copy of 4 KiB takes a load and a store for each word.
        let instructions = |row: usize| rows[row][driver].as_f64().unwrap();
        assert!((50.0..2048.0).contains(&instructions(0)), "{table}");
        assert!((2048.0..8192.0).contains(&instructions(1)), "{table}");
    }
    let mainline = &rows[0]["mainline_cost"];
    assert_eq!([&mainline["reads"], &mainline["writes"]], [1.0, 1.0]);
}

#[track_caller]
fn check(arguments: &[&str]) {
    let run = bench(&[&["--check"], arguments].concat());
    let errors = String::from_utf8_lossy(&run.stderr);
    assert!(run.status.success(), "{errors}");
}

#[test]
fn no_quick_row_is_over_two_percent_worse_than_recorded() {
    check(QUICK);
}

#[test]
#[ignore = "make test-all"]
fn no_row_is_over_two_percent_worse_than_recorded() {
    check(&[]);
}

#[track_caller]
fn meets_its_target(row: &str) {
    let file = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{row}.json"));
    check(&[row, "--json", file.to_str().unwrap()]);
    let rows: Vec<Value> = serde_json::from_slice(&fs::read(file).unwrap()).unwrap();
    assert_eq!(rows[0]["met"], true, "{}", rows[0]);
}

#[test]
fn neither_a_dead_peer_nor_a_stream_holds_timers_back() {
    meets_its_target("irqs-off-worst");
}

#[test]
fn a_program_cannot_hold_timers_back() {
    meets_its_target("user-irqs-off-worst");
}

#[test]
fn an_idle_watch_leaves_the_cpu_to_others() {
    meets_its_target("watch-idle-30");
}

#[test]
fn an_unknown_row_is_refused_by_name() {
    let run = bench(&["send-65"]);
    assert!(!run.status.success());
    assert!(String::from_utf8_lossy(&run.stderr).contains("no row is named send-65"));
}
