// SPDX-License-Identifier: GPL-2.0

//! What a result promises: that the data arrived, once, and where it was sent. Every check needs
//! `--icount`.

mod busy;
mod bystanders;
mod card;
mod device;
mod interrupts;
mod late;
mod loopback;
mod outages;
mod pace;
mod resets;
mod rig;
mod slots;
mod slow;
mod tampering;
mod time;
mod two_ports;
mod writes;

testkit::checks!(
    slow::behind_a_switch,
    slow::link_partner,
    writes::holes,
    writes::stalls,
    writes::posted_by_name,
    writes::odd_four_mebibytes,
    writes::queued_behind_a_failure,
    late::answers,
    late::overtaken_write,
    late::overlapping_messages,
    late::across_a_reset,
    late::held_by_the_switch,
    late::held_for_a_stalled_card,
    late::atomic_beside_refused_reads,
    late::atomic_beside_a_refused_load,
    outages::end_under_a_request,
    outages::end_between_requests,
    slots::boot_under_a_request,
    slots::boot_under_a_stream,
    slots::boot_between_requests,
    slots::busy_after_silence,
    busy::patience,
    busy::others_go_on,
    busy::turns,
    busy::one_failure,
    busy::dead_peer,
    busy::cut_message,
    busy::cut_message_then_another,
    busy::cut_messages_of_two_sizes,
    pace::streaming,
    pace::waiting,
    loopback::reset_switch,
    loopback::agent,
    bystanders::stalled_receiver,
    bystanders::dead_port,
    tampering::registers,
    tampering::long_time_out,
    tampering::windows,
    tampering::mapping_without_a_link,
    interrupts::stay_on,
    interrupts::queued_doorbells,
    resets::before_a_setting,
    resets::before_a_client,
    resets::during_recovery,
    resets::between_loads,
    resets::endless_engine,
    resets::endless_queue,
    resets::endless_request,
    resets::renumbered_partner,
    resets::renumbered_to_a_taken_packet,
    two_ports::one_restoration,
    two_ports::no_early_window,
    two_ports::one_tag,
    two_ports::own_results,
);
