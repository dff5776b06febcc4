// SPDX-License-Identifier: GPL-2.0

//! Broken controllers and peers. The checks are in `guest`.

use srio_tests::{Test, guest};

/// Under the kernel's checkers, and in virtual time, so that a seed always tells the same lies.
fn hostile(fabric: &str, checks: &str) -> Test {
    guest(&format!("hostile {checks}; rio check 1 0"))
        .fabric(fabric)
        .icount()
        .param("event_records=1024")
}

const EVERY_CHIP: &str =
    "interrupts::stuck interrupts::spurious packets::malformed registers::dead registers::wild";

#[test]
fn an_mpc8548_may_break_in_any_way() {
    hostile("backplane", EVERY_CHIP).pass();
}

#[test]
fn a_c645x_may_break_in_any_way() {
    hostile("c6455", EVERY_CHIP).pass();
}

#[test]
fn impossible_pointers_and_ids_are_counted_and_survived() {
    hostile("backplane", "registers::wild_pointers packets::wide_source").pass();
}

#[test]
fn stuck_lines_that_seem_to_have_work_do_not_starve_the_cpu() {
    hostile("backplane", "registers::haywire").pass();
    hostile("c6455", "registers::haywire").pass();
}

#[test]
fn a_message_that_fails_after_its_unit_was_given_up_holds_no_line() {
    hostile("backplane", "interrupts::late_failure").pass();
}
