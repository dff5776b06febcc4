// SPDX-License-Identifier: GPL-2.0

//! The benchmark works. It also holds the driver to its instruction counts, and to its time with
//! interrupts off.

use std::fs;
use std::path::Path;
use std::process::{Command, Output};

use serde_json::Value;
use srio_tests::checkout;

/// What each row cost when it was last recorded. Lower a figure when the driver gets faster.
const INSTRUCTIONS: [(&str, f64); 17] = [
    ("send-64", 522.0),
    ("send-4096", 2808.8),
    ("receive", 3038.8),
    ("maintenance-read", 3984.1),
    ("maintenance-read-alternating", 4189.8),
    ("doorbell-send", 3568.8),
    ("stream-send-64", 538.5),
    ("stream-send-4096", 3209.1),
    ("stream-receive-4096", 3941.9),
    ("doorbell-receive-burst", 318.1),
    ("user-stream-send-64", 280.2),
    ("user-stream-send-4096", 703.2),
    ("user-stream-receive-4096", 718.1),
    ("user-round-trip", 4262.6),
    ("dma-cost", 68.1),
    ("dma-ioctl-acknowledged-cost", 109.0),
    ("dma-read-cost", 66.5),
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

#[test]
fn no_path_costs_over_two_percent_more_than_is_recorded() {
    let file = Path::new(env!("CARGO_TARGET_TMPDIR")).join("instructions.json");
    let mut arguments = vec!["--driver", "srio", "--json", file.to_str().unwrap()];
    arguments.extend(INSTRUCTIONS.map(|(name, _)| name));
    let run = bench(&arguments);
    assert!(run.status.success(), "{run:?}");
    let rows: Vec<Value> = serde_json::from_slice(&fs::read(file).unwrap()).unwrap();
    let strays = Vec::from_iter(INSTRUCTIONS.iter().filter_map(|(name, recorded)| {
        let row = rows.iter().find(|row| row["name"] == *name).expect(name);
        let found = row["srio"].as_f64().expect(name);
        // Far less means a broken meter, or a record that no longer guards anything.
        let is_near = (0.75 * recorded..=1.02 * recorded).contains(&found);
        (!is_near).then(|| format!("{name}: {found}, not {recorded}"))
    }));
    assert!(strays.is_empty(), "{}", strays.join("\n"));
}

#[track_caller]
fn meets_its_target(row: &str) {
    let file = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{row}.json"));
    let json = file.to_str().unwrap();
    let run = bench(&[row, "--driver", "srio", "--json", json]);
    assert!(run.status.success(), "{run:?}");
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
