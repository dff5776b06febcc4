// SPDX-License-Identifier: GPL-2.0

//! The benchmark works. Of what it finds, only the time with interrupts off is judged here.

use std::fs;
use std::path::Path;
use std::process::{Command, Output};

use serde_json::Value;
use srio_tests::checkout;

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

#[test]
fn neither_a_dead_peer_nor_a_stream_holds_timers_back() {
    let file = Path::new(env!("CARGO_TARGET_TMPDIR")).join("irqs-off.json");
    let json = file.to_str().unwrap();
    let run = bench(&["irqs-off-worst", "--driver", "srio", "--json", json]);
    assert!(run.status.success(), "{run:?}");
    let rows: Vec<Value> = serde_json::from_slice(&fs::read(file).unwrap()).unwrap();
    assert_eq!(rows[0]["met"], true, "{}", rows[0]);
}

#[test]
fn an_unknown_row_is_refused_by_name() {
    let run = bench(&["send-65"]);
    assert!(!run.status.success());
    assert!(String::from_utf8_lossy(&run.stderr).contains("no row is named send-65"));
}
