// SPDX-License-Identifier: GPL-2.0

//! Messages and doorbells for programs, the same on every controller. The checks are in `guest`.

use srio_tests::{Kernel, Test, amount, guest};

fn programs(fabric: &str, checks: &str) -> Test {
    guest(&format!("rio scan; programs {checks}")).fabric(fabric)
}

macro_rules! suite {
    ($controller:ident, $fabric:literal) => {
        mod $controller {
            use super::*;

            #[test]
            fn plain_calls_give_each_message_and_its_result() {
                let checks = "plain::every_length plain::bad_calls plain::neighbours \
                    plain::edges plain::stopping plain::signals plain::threads plain::results";
                programs($fabric, checks).pass();
            }

            #[test]
            fn rings_lose_nothing_and_reach_nothing_else() {
                let checks = "rings::bad_entries rings::mappings rings::a_full_ring_pushes_back \
                    rings::needs_no_call rings::polling rings::held_buffers_outlast_a_restart \
                    rings::each_send_has_its_result";
                programs($fabric, checks).pass();
            }

            #[test]
            fn doorbells_reach_their_range_or_are_marked_lost() {
                let checks = "doorbells::a_burst_is_kept_whole doorbells::ranges \
                    doorbells::a_stalled_reader_is_told_and_blocks_nobody \
                    doorbells::a_slow_reader_loses_nothing \
                    doorbells::a_reset_is_marked doorbells::results";
                programs($fabric, checks).pass();
            }

            #[test]
            fn closing_killing_and_unbinding_complete_every_send() {
                let checks = "lifecycle::closing lifecycle::a_killed_writer lifecycle::limits lifecycle::kills lifecycle::unbinding";
                programs($fabric, checks).timeout(amount(600, 1800)).pass();
            }

            #[test]
            fn a_program_that_does_anything_harms_only_itself() {
                programs($fabric, "fuzz::rings fuzz::calls").timeout(amount(600, 3000)).pass();
            }

            #[test]
            fn long_streams_arrive_intact_and_in_order() {
                let test = programs($fabric, "streams::messages streams::doorbells");
                test.kernel(Kernel::Bench).icount().timeout(amount(600, 3000)).pass();
            }
        }
    };
}

suite!(mpc8548, "backplane");
suite!(c645x, "c6455");

#[test]
fn two_ports_share_their_doorbells_and_mailboxes() {
    let test = guest("programs doorbells::claims_hold_for_both_ports");
    test.fabric_text(include_str!("../fabrics/two-ports.toml"))
        .pass();
}

/// It has 900 µs to set its trap, and needs a card against which nothing is held.
#[test]
fn a_hung_unit_retires_its_buffer() {
    let test = programs("backplane", "rings::a_hung_unit_retires_its_buffer");
    test.kernel(Kernel::Bench).icount().pass();
}
