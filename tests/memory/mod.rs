// SPDX-License-Identifier: GPL-2.0

//! Transfers, windows and atomics. The checks are in `guest`.

use srio_tests::{Kernel, Test, amount, guest};

fn memory(checks: &str) -> Test {
    guest(&format!("rio scan; memory {checks}; rio check 1 0"))
}

/// For checks that move much data and need none of the kernel's checkers.
fn bulk(checks: &str) -> Test {
    memory(checks).kernel(Kernel::Bench).icount()
}

#[test]
fn data_is_exact_at_every_alignment() {
    bulk(&format!(
        "transfers::short transfers::long {}",
        amount("", "transfers::longest")
    ))
    .options("endpoint", "memory = 0x1100000")
    .pass();
}

#[test]
fn transfers_keep_their_methods_modes_and_sizes() {
    memory("transfers::methods transfers::modes transfers::by_cpu failures::refusals")
        .param("cpu_read_max=16")
        .param("cpu_write_max=32")
        .pass();
}

#[test]
fn users_share_the_channels() {
    bulk("transfers::fair_shares").pass();
}

#[test]
fn transfers_reach_sixteen_bit_ids() {
    guest("rio scan; memory transfers::large_ids")
        .edit_fabric(|text| format!("id_bits = 16\n{text}"))
        .kernel(Kernel::Bench)
        .pass();
}

#[test]
fn transfers_reach_ram_above_four_gibibytes() {
    bulk("transfers::high_memory own_transfers::methods")
        .options("mpc8548e", "high_ram = true")
        .pass();
}

#[test]
fn a_failure_costs_only_its_own_transfer() {
    memory("failures::only_the_failed failures::killed").pass();
}

#[test]
fn an_error_of_local_memory_fails_the_transfer() {
    memory("failures::local_memory_error").icount().pass();
}

#[test]
fn a_slow_card_fills_and_empties_a_contiguous_buffer() {
    for fabric in ["backplane", "c6455"] {
        bulk("failures::slow_peer_and_contiguous_buffer")
            .fabric(fabric)
            .pass();
    }
}

#[test]
fn an_engine_that_stands_still_is_stopped() {
    bulk("failures::engine_stands_still").pass();
}

#[test]
fn stalls_end_before_their_pages_are_freed() {
    memory("failures::slow_peer failures::stall_past_close")
        .icount()
        .pass();
}

#[test]
fn a_link_drop_or_reset_fails_what_is_in_flight_and_nothing_later() {
    bulk("failures::link_drop failures::controller_reset atomics::just_after_a_reset").pass();
}

#[test]
fn the_kernels_checkers_find_nothing_when_a_link_drop_or_reset_ends_transfers() {
    memory("failures::link_drop failures::controller_reset")
        .icount()
        .pass();
}

#[test]
fn an_unbind_ends_transfers_and_shuts_windows() {
    memory("failures::unbind windows::unbind").icount().pass();
}

#[test]
fn windows_map_exactly_what_was_asked_or_nothing() {
    memory(
        "windows::nothing_else_is_open windows::inbound windows::inbound_refusals \
         windows::outbound windows::outbound_refusals windows::failed_load \
         windows::survive_recovery",
    )
    .pass();
}

#[test]
fn atomics_happen_once() {
    memory("atomics::operations atomics::contention").pass();
}

/// In virtual time: a caller that is held up gets the late answer, and takes an ERROR for a time-out.
#[test]
fn a_failed_atomic_says_why_and_is_not_repeated() {
    memory("atomics::refusals atomics::never_retried")
        .icount()
        .pass();
}

#[test]
fn all_else_works_without_dma_channels() {
    bulk(
        "transfers::unavailable windows::inbound windows::outbound atomics::operations \
         own_transfers::unavailable own_windows::no_streaming",
    )
    .options("mpc8548e", "dma_channels = 0")
    .pass();
}

/// The unmapping of a read copies the bounce buffer over what the CPU has written.
#[test]
fn a_c645x_transfers_memory_that_is_bounced() {
    bulk("transfers::short own_transfers::methods")
        .fabric("c6455")
        .append("swiotlb=force")
        .pass();
}

#[test]
fn a_c645x_has_transfers_and_atomics_but_no_windows() {
    bulk(
        "transfers::short transfers::long transfers::methods transfers::modes failures::refusals \
         failures::only_the_failed atomics::operations atomics::refusals atomics::never_retried \
         windows::unavailable",
    )
    .fabric("c6455")
    .pass();
}

/// Runs `script` for `srioctl`, then the checks of transfers by `/dev/srioN`, and then `more`.
fn own(script: &str, more: &str) -> Test {
    let (common, dma) = (include_str!("../srioctl/common.sh"), include_str!("dma.sh"));
    guest(&format!(
        "{common}\nrio scan\n{dma}\n{script}
        memory own_transfers::methods own_transfers::in_pieces own_transfers::refusals \
            own_transfers::failures own_transfers::sharing own_transfers::killed \
            own_transfers::unbind {more}"
    ))
    .icount()
}

#[test]
fn programs_stream_by_transfers_and_windows() {
    own(
        include_str!("window.sh"),
        &format!(
            "own_windows::stores own_windows::short_store own_windows::refusals \
             own_windows::failed_load own_windows::unbind {}",
            amount("", "own_transfers::engine_never_stops")
        ),
    )
    .pass();
}

#[test]
fn programs_stream_by_transfers_alone_on_a_c645x() {
    own(
        "shows 'has no windows; use .srioctl dma' window
        refused 3 'has no windows' window read 1 0",
        "own_windows::unavailable",
    )
    .fabric("c6455")
    .pass();
}
