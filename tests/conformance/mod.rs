// SPDX-License-Identifier: GPL-2.0

//! Maintenance, doorbells, mailboxes and port-writes, the same on every controller. The checks
//! are in `guest`.

use srio_tests::{Kernel, Test, guest};

const DOORBELLS: &str = "doorbells::round_trip doorbells::real_results doorbells::exactly_once \
    doorbells::inbound_burst";
const MAINTENANCE: &str = "maintenance::exact_values maintenance::narrow_accesses \
    maintenance::failures maintenance::bad_arguments maintenance::concurrent_accesses";
const MESSAGES: &str = "mailboxes::edge_lengths mailboxes::every_length \
    mailboxes::tails_are_scrubbed mailboxes::numbers mailboxes::two_at_once \
    mailboxes::whole_ring_in_one_interrupt mailboxes::full_receive_ring mailboxes::failed_sends";
const RACES: &str = "races::doorbell_arrivals races::message_arrivals races::completions";

fn conformance((fabric, options): (&str, &str), checks: &[&str]) -> Test {
    let checks = checks.join(" ");
    let test = guest(&format!("rio scan; conformance {checks}; rio check 1 0")).fabric(fabric);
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
            fn doorbells_port_writes_and_maintenance_are_exact_or_fail_cleanly() {
                conformance($fabric, &[DOORBELLS, "port_writes::payloads", MAINTENANCE]).pass();
            }

            #[test]
            fn messages_are_exact_or_refused_and_survive_failing_peers() {
                conformance($fabric, &[MESSAGES]).pass();
            }

            #[test]
            fn a_failed_read_takes_one_time_out() {
                let test = conformance($fabric, &["maintenance::failures_are_quick"]);
                test.kernel(Kernel::Bench).icount().pass();
            }

            #[test]
            fn no_wake_up_is_lost() {
                let test = conformance($fabric, &[RACES]);
                test.kernel(Kernel::Bench).icount().pass();
            }
        }
    };
}

suite!(mpc8548, ("backplane", ""));
suite!(mainline_tree, ("backplane", "mainline_tree = true"));
suite!(c645x, ("c6455", ""));
