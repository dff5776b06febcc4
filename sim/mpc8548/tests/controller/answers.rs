// SPDX-License-Identifier: GPL-2.0
//! Which request a response completes.

use sim_mpc8548::map::region::APERTURE;

use crate::bench::Bench;
use crate::windows::with_window;

const REUSED: &str = "transaction_ids_reused = true";

/// Sends a request to an id, waits for its end, and returns whether it succeeded.
type Request = fn(&mut Bench, u32) -> bool;

fn load(bench: &mut Bench, dest: u32, attributes: u32) -> bool {
    bench.write(&[(0x1_0c20, dest << 22), (0x1_0c30, attributes)]);
    bench.load(APERTURE, 0, 4).is_ok()
}

fn read(bench: &mut Bench, dest: u32) -> bool {
    load(bench, dest, 0x8004_4015)
}

fn maintenance(bench: &mut Bench, dest: u32) -> bool {
    load(bench, dest, 0x8007_7015)
}

/// Starts the unit whose mode register is at `unit`, with `mode`.
fn send(bench: &mut Bench, unit: u64, dest: u32, mode: u32) -> bool {
    bench.write(&[
        (unit, 0),
        (unit + 4, !0),
        (unit + 0x18, dest << 16),
        (unit, mode),
    ]);
    while bench.read(unit + 4) & 0x4 != 0 {
        assert!(bench.fabric.step());
    }
    bench.read(unit + 4) & 0x1c80 == 0
}

fn doorbell(bench: &mut Bench, dest: u32) -> bool {
    send(bench, 0x1_3400, dest, 0x1)
}

fn message(bench: &mut Bench, dest: u32) -> bool {
    bench.write(&[(0x1_3020, 8)]);
    send(bench, 0x1_3000, dest, 0x5)
}

/// Whether the late answer of id 1 completes a request to `dest`, which nothing else answers.
fn late_answer_is_taken(options: &str, request: Request, dest: u32) -> bool {
    let mut bench = with_window(options, 0);
    bench.run("delay node 150");
    assert!(!request(&mut bench, 1));
    bench.run("delay node 1000");
    let taken = request(&mut bench, dest);
    bench.violated(&[]);
    taken
}

#[test]
fn only_the_destination_can_answer_unless_the_source_is_ignored() {
    let ignored = format!("{REUSED}, answers_ignore_source = true");
    for request in [read, maintenance, doorbell, message] {
        assert!(!late_answer_is_taken(REUSED, request, 2));
        assert!(late_answer_is_taken(&ignored, request, 2));
    }
}

#[test]
fn a_late_answer_passes_for_the_next_if_ids_are_reused() {
    for request in [read, maintenance, doorbell] {
        assert!(!late_answer_is_taken("", request, 1));
        assert!(late_answer_is_taken(REUSED, request, 1));
    }
}

#[test]
fn a_device_answers_as_the_id_that_it_was_asked_by() {
    assert!(maintenance(&mut with_window("", 0), 0xff));
}
