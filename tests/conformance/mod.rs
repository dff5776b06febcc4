// SPDX-License-Identifier: GPL-2.0

//! Maintenance, doorbells, mailboxes and port-writes, the same on every controller. The checks
//! are in `guest`.

use srio_tests::{Kernel, Test, guest};

fn conformance((fabric, options): (&str, &str), area: &str, checks: &[&str]) -> Test {
    let checks: String = checks
        .iter()
        .map(|check| format!(" {area}::{check}"))
        .collect();
    let test = guest(&format!("rio scan; conformance{checks}; rio check 1 0")).fabric(fabric);
    match options {
        "" => test,
        _ => test.options("mpc8548e", options),
    }
}

macro_rules! suite {
    ($controller:ident, $fabric:expr) => {
        mod $controller {
            use super::*;

            #[test]
            fn maintenance_is_exact_and_fails_cleanly() {
                let checks = [
                    "exact_values",
                    "narrow_accesses",
                    "failures",
                    "bad_arguments",
                    "concurrent_accesses",
                ];
                conformance($fabric, "maintenance", &checks).pass();
            }

            #[test]
            fn a_failed_read_takes_one_time_out() {
                let test = conformance($fabric, "maintenance", &["failures_are_quick"]);
                test.kernel(Kernel::Bench).icount().pass();
            }

            #[test]
            fn doorbells_arrive_once_or_report_an_error() {
                let checks = [
                    "round_trip",
                    "real_results",
                    "exactly_once",
                    "inbound_burst",
                ];
                conformance($fabric, "doorbells", &checks).pass();
            }

            #[test]
            fn messages_of_any_length_are_exact_or_refused() {
                let checks = ["edge_lengths", "every_length", "tails_are_scrubbed"];
                conformance($fabric, "mailboxes", &checks).pass();
            }

            #[test]
            fn mailboxes_survive_full_rings_and_failing_peers() {
                let checks = [
                    "numbers",
                    "two_at_once",
                    "whole_ring_in_one_interrupt",
                    "full_receive_ring",
                    "failed_sends",
                ];
                conformance($fabric, "mailboxes", &checks).pass();
            }

            #[test]
            fn port_writes_reach_the_core() {
                conformance($fabric, "port_writes", &["payloads"]).pass();
            }

            #[test]
            fn no_wake_up_is_lost() {
                let checks = ["doorbell_arrivals", "message_arrivals", "completions"];
                conformance($fabric, "races", &checks)
                    .kernel(Kernel::Bench)
                    .icount()
                    .pass();
            }
        }
    };
}

suite!(mpc8548, ("backplane", ""));
suite!(mainline_tree, ("backplane", "mainline_tree = true"));
suite!(c645x, ("c6455", ""));
