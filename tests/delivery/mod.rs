// SPDX-License-Identifier: GPL-2.0

//! Success means that the data arrived: once, whole, and where it was sent. The checks are in `guest`.

use srio_tests::{Host, Kernel, Test, guest, on_hosts};

fn delivery(checks: &str) -> Test {
    let test = guest(&format!("delivery {checks}"));
    test.kernel(Kernel::Bench).icount()
}

/// Gives `node1` a fixed id, and adds the cards of `slots`, which have not booted.
fn with_late_cards(test: Test) -> Test {
    let slots = 4..=10;
    let cards = slots.clone().map(|slot| {
        format!(
            "[[device]]\nname = 'late{slot}'\nmodel = 'endpoint'\noptions.id = {slot}\n\
             [[link]]\nends = ['late{slot}', 'switch:{slot}']\n"
        )
    });
    let absent = Vec::from_iter(slots.map(|slot| format!("link late{slot} down")));
    test.edit_fabric(|text| {
        let text = text.replace("name = \"node1\"", "name = 'node1'\noptions.id = 1");
        format!("boot = {absent:?}\n{text}{}", String::from_iter(cards))
    })
}

macro_rules! suite {
    ($controller:ident, $fabric:literal, $model:literal) => {
        mod $controller {
            use super::*;

            fn pass(checks: &str) {
                delivery(checks).fabric($fabric).pass();
            }

            #[test]
            fn a_slow_card_works() {
                pass("slow::behind_a_switch");
            }

            #[test]
            fn a_slow_link_partner_works() {
                let fabric = include_str!("../fabrics/direct.toml").replace("mpc8548e", $model);
                let test = delivery("slow::link_partner").fabric_text(&fabric);
                test.at_power_on(&["delay node1 5000"]).pass();
            }

            #[test]
            fn a_write_that_succeeds_is_whole() {
                pass(
                    "writes::holes writes::stalls writes::posted_by_name \
                     writes::odd_four_mebibytes writes::queued_behind_a_failure",
                );
            }

            #[test]
            fn a_late_answer_completes_no_other_request() {
                pass(&format!("{LATE} late::overtaken_write"));
            }

            #[test]
            fn an_answer_that_a_switch_has_held_up_completes_no_other_request() {
                pass("late::held_by_the_switch late::held_for_a_stalled_card");
            }

            #[test]
            fn a_request_that_waited_in_an_empty_slot_completes_no_other() {
                for check in ["slots::boot_under_a_request", "slots::boot_under_a_stream"] {
                    with_late_cards(delivery(check).fabric($fabric)).pass();
                }
            }

            #[test]
            fn an_answer_that_a_card_has_kept_through_an_outage_completes_no_other_request() {
                pass("outages::end_between_requests outages::end_under_a_request");
                let full = |text: String| text.replace("\"cps1848\"", "'cps1848'\nports = 4");
                let test = delivery("outages::end_under_a_request").fabric($fabric);
                test.edit_fabric(full).pass();
            }

            #[test]
            fn a_busy_card_that_was_silent_costs_no_look_at_the_switch_for_each_try() {
                pass("slots::busy_after_silence");
            }

            #[test]
            fn a_late_card_works_at_once_and_loses_nothing() {
                with_late_cards(delivery("slots::boot_between_requests").fabric($fabric)).pass();
            }

            #[test]
            fn a_busy_peer_keeps_its_messages_and_delays_no_other() {
                pass("busy::patience busy::others_go_on busy::turns");
            }

            #[test]
            fn a_failed_message_harms_no_other() {
                pass("busy::one_failure busy::dead_peer late::overlapping_messages busy::cut_message");
            }

            #[test]
            fn a_second_failure_does_not_hide_half_a_message() {
                pass("busy::cut_message_then_another");
            }

            #[test]
            fn a_message_is_not_joined_to_half_of_a_longer_one() {
                pass("busy::cut_messages_of_two_sizes");
            }

            #[test]
            fn recovery_repeats_no_packet() {
                pass("resets::renumbered_partner resets::renumbered_to_a_taken_packet");
            }

            #[test]
            fn our_own_packet_is_no_answer() {
                pass("loopback::reset_switch");
            }

            #[test]
            fn an_agent_can_be_enumerated() {
                let test = delivery("loopback::agent").fabric($fabric);
                test.host_id(None).pass();
            }

            #[test]
            fn only_a_dead_port_loses_packets() {
                pass("bystanders::stalled_receiver bystanders::dead_port");
            }

            #[test]
            fn tampering_is_undone() {
                pass("tampering::registers");
            }

            #[test]
            fn a_dead_peer_leaves_interrupts_on() {
                pass("interrupts::queued_doorbells interrupts::stay_on");
            }

            #[test]
            fn a_reset_is_safe_until_it_is_noticed() {
                pass("resets::before_a_setting resets::before_a_client");
            }
        }
    };
}

const LATE: &str = "late::answers late::atomic_beside_refused_reads late::across_a_reset";

suite!(mpc8548, "backplane", "mpc8548e");
suite!(c645x, "c6455", "c6455");

#[test]
fn only_a_sender_that_waits_has_an_interrupt_for_each_message() {
    delivery("pace::streaming pace::waiting").pass();
}

/// Each of these options has the CPU make maintenance requests and atomics.
fn by_window(option: &str, checks: &str) {
    delivery(checks).options("mpc8548e", option).pass();
}

#[test]
fn late_answers_are_harmless_without_dma() {
    by_window(
        "dma_channels = 0",
        "slow::behind_a_switch late::answers late::across_a_reset",
    );
}

#[test]
fn late_answers_are_harmless_with_one_channel() {
    by_window("dma_channels = 1", LATE);
}

#[test]
fn late_answers_are_harmless_if_dma_lacks_maintenance() {
    by_window(
        "dma_lacks_maintenance = true",
        "slow::behind_a_switch late::answers late::across_a_reset",
    );
}

#[test]
fn late_answers_are_harmless_if_dma_hides_failures() {
    by_window(
        "dma_hides_failures = true",
        "late::answers late::across_a_reset resets::between_loads",
    );
}

#[test]
fn a_stalled_card_is_harmless_if_dma_lacks_maintenance() {
    by_window(
        "dma_lacks_maintenance = true",
        "late::held_by_the_switch late::held_for_a_stalled_card",
    );
}

#[test]
fn an_empty_slot_is_harmless_if_dma_lacks_maintenance() {
    for check in [
        "slots::boot_under_a_request",
        "slots::boot_between_requests",
    ] {
        let test = with_late_cards(delivery(check));
        test.options("mpc8548e", "dma_lacks_maintenance = true")
            .pass();
    }
}

#[test]
fn a_dma_pointer_that_runs_ahead_completes_nothing() {
    let test = delivery("writes::holes writes::queued_behind_a_failure");
    test.options("mpc8548e", "dma_pointer_at_prefetch = true")
        .pass();
}

#[test]
fn no_unit_is_lost_to_a_time_out_that_a_card_has_lengthened() {
    delivery("tampering::long_time_out").pass();
}

#[test]
fn windows_are_restored_and_shut_while_the_link_is_down() {
    delivery("tampering::windows tampering::mapping_without_a_link").pass();
}

#[test]
fn a_reset_during_recovery_or_an_endless_engine_is_safe() {
    delivery("resets::during_recovery resets::endless_engine").pass();
}

#[test]
fn an_endless_request_keeps_no_link_from_healing() {
    delivery("resets::endless_request").pass();
}

#[test]
fn the_refusal_of_another_load_is_not_taken_for_an_atomic_s() {
    by_window("dma_channels = 0", "late::atomic_beside_a_refused_load");
}

#[test]
fn an_endless_queue_keeps_its_frames() {
    delivery("resets::endless_queue").fabric("c6455").pass();
}

fn two_ports_share_a_reset_and_no_result(host: Host) {
    let checks = "two_ports::own_results two_ports::one_tag two_ports::one_restoration \
                  two_ports::no_early_window";
    let fabric = &host.with_two_ports(include_str!("../fabrics/two-ports.toml"));
    delivery(checks).fabric_text(fabric).pass();
    delivery("two_ports::own_results")
        .fabric_text(fabric)
        .options(host.model, "dma_channels = 0")
        .pass();
}

on_hosts!([mpc8548], [p2020, p4080]: two_ports_share_a_reset_and_no_result);
