// SPDX-License-Identifier: GPL-2.0

//! Transfers, windows and atomics. The checks are in `guest`.

use srio_tests::{Host, Kernel, Test, on_hosts};

fn memory(host: Host, checks: &str) -> Test {
    host.guest(&format!("rio scan; memory {checks}; rio check 1 0"))
}

/// For checks that move much data and need none of the kernel's checkers.
fn bulk(host: Host, checks: &str) -> Test {
    memory(host, checks).kernel(Kernel::Bench).icount()
}

fn data_is_exact_at_every_alignment(host: Host) {
    bulk(
        host,
        &format!(
            "transfers::short transfers::long {}",
            host.amount("", "transfers::longest")
        ),
    )
    .options("endpoint", "memory = 0x1100000")
    .pass();
}

fn transfers_keep_their_methods_modes_and_sizes(host: Host) {
    memory(
        host,
        "transfers::methods transfers::modes transfers::by_cpu failures::refusals",
    )
    .param("cpu_read_max=16")
    .param("cpu_write_max=32")
    .pass();
}

fn users_share_the_channels(host: Host) {
    bulk(host, "transfers::fair_shares").pass();
}

fn a_second_channel_copies_scattered_pages(host: Host) {
    bulk(
        host,
        "staged::exact_and_in_order staged::second_channel_is_taken staged::errors \
         staged::local_memory_errors staged::slow_card_keeps_one_channel; \
         rmmod rio_mport_cdev srio; modprobe srio dma_staging=0; modprobe rio_mport_cdev; \
         rio scan; memory staged::turned_off",
    )
    .pass();
}

fn transfers_reach_sixteen_bit_ids(host: Host) {
    host.guest("rio scan; memory transfers::large_ids")
        .edit_fabric(|text| format!("id_bits = 16\n{text}"))
        .kernel(Kernel::Bench)
        .pass();
}

fn transfers_reach_ram_above_four_gibibytes(host: Host) {
    bulk(host, "transfers::high_memory own_transfers::methods")
        .options(host.model, "high_ram = true")
        .pass();
}

fn a_failure_costs_only_its_own_transfer(host: Host) {
    memory(host, "failures::only_the_failed failures::killed").pass();
}

fn an_error_of_local_memory_fails_the_transfer(host: Host) {
    memory(host, "failures::local_memory_error").icount().pass();
}

fn a_slow_card_fills_and_empties_a_contiguous_buffer(host: Host) {
    bulk(host, "failures::slow_peer_and_contiguous_buffer").pass();
}

fn an_engine_that_stands_still_is_stopped(host: Host) {
    bulk(host, "failures::engine_stands_still").pass();
}

fn stalls_end_before_their_pages_are_freed(host: Host) {
    memory(host, "failures::slow_peer failures::stall_past_close")
        .icount()
        .pass();
}

fn a_link_drop_or_reset_fails_what_is_in_flight_and_nothing_later(host: Host) {
    bulk(
        host,
        "failures::link_drop failures::controller_reset atomics::just_after_a_reset",
    )
    .pass();
}

fn the_kernels_checkers_find_nothing_when_a_link_drop_or_reset_ends_transfers(host: Host) {
    memory(host, "failures::link_drop failures::controller_reset")
        .icount()
        .pass();
}

fn an_unbind_ends_transfers_and_shuts_windows(host: Host) {
    memory(host, "failures::unbind windows::unbind")
        .icount()
        .pass();
}

fn windows_map_exactly_what_was_asked_or_nothing(host: Host) {
    memory(
        host,
        "windows::nothing_else_is_open windows::inbound windows::inbound_refusals \
         windows::outbound windows::outbound_refusals windows::failed_load \
         windows::survive_recovery",
    )
    .pass();
}

fn atomics_happen_once(host: Host) {
    memory(host, "atomics::operations atomics::contention").pass();
}

/// In virtual time: a caller that is held up gets the late answer, and takes an ERROR for a time-out.
fn a_failed_atomic_says_why_and_is_not_repeated(host: Host) {
    memory(host, "atomics::refusals atomics::never_retried")
        .icount()
        .pass();
}

fn all_else_works_without_dma_channels(host: Host) {
    let streaming = if host.is_e500mc() {
        "stores"
    } else {
        "no_streaming"
    };
    // `rio check` needs messages or DMA.
    let check = if host.has_messages {
        "rio check 1 0"
    } else {
        ""
    };
    host.guest(&format!(
        "rio scan
        memory transfers::unavailable windows::inbound windows::outbound atomics::operations \
            own_transfers::unavailable own_windows::{streaming}
        {check}"
    ))
    .kernel(Kernel::Bench)
    .icount()
    .options(host.model, "dma_channels = 0")
    .pass();
}

/// The unmapping of a read copies the bounce buffer over what the CPU has written.
fn a_c645x_transfers_memory_that_is_bounced(host: Host) {
    bulk(host, "transfers::short own_transfers::methods")
        .append("swiotlb=force")
        .pass();
}

fn a_c645x_has_transfers_and_atomics_but_no_windows(host: Host) {
    bulk(
        host,
        "transfers::short transfers::long transfers::methods transfers::modes failures::refusals \
         failures::only_the_failed atomics::operations atomics::refusals atomics::never_retried \
         windows::unavailable",
    )
    .pass();
}

/// Runs `script` for `srioctl`, then the checks of transfers by `/dev/srioN`, and then `more`.
fn own(host: Host, script: &str, more: &str) -> Test {
    let (common, dma) = (include_str!("../srioctl/common.sh"), include_str!("dma.sh"));
    host.guest(&format!(
        "{common}\nport=$(rio port); srioctl() {{ command srioctl --port $port \"$@\"; }}
        rio scan\n{dma}\n{script}
        memory own_transfers::methods own_transfers::in_pieces own_transfers::refusals \
            own_transfers::failures own_transfers::sharing own_transfers::killed \
            own_transfers::unbind {more}"
    ))
    .icount()
}

fn programs_stream_by_transfers_and_windows(host: Host) {
    let test = own(
        host,
        include_str!("window.sh"),
        &format!(
            "own_windows::stores own_windows::short_store own_windows::refusals \
             own_windows::failed_load own_windows::unbind {}",
            host.amount("", "own_transfers::engine_never_stops")
        ),
    );
    // The bench kernel lacks `CONFIG_SPE`, and so an e500v2's 64-bit store.
    match host.is_e500mc() {
        true => test.pass(),
        false => test.kernel(Kernel::Test).pass(),
    };
}

fn programs_stream_by_transfers_alone_on_a_c645x(host: Host) {
    own(
        host,
        "shows 'has no windows; use .srioctl dma' window
        refused 3 'has no windows' window read 1 0",
        "own_windows::unavailable",
    )
    .pass();
}

on_hosts!([mpc8548], [qoriq]:
    data_is_exact_at_every_alignment,
    transfers_keep_their_methods_modes_and_sizes,
    users_share_the_channels,
    transfers_reach_sixteen_bit_ids,
    transfers_reach_ram_above_four_gibibytes,
    a_failure_costs_only_its_own_transfer,
    an_error_of_local_memory_fails_the_transfer,
    an_engine_that_stands_still_is_stopped,
    stalls_end_before_their_pages_are_freed,
    a_link_drop_or_reset_fails_what_is_in_flight_and_nothing_later,
    an_unbind_ends_transfers_and_shuts_windows,
    windows_map_exactly_what_was_asked_or_nothing,
    atomics_happen_once,
    a_failed_atomic_says_why_and_is_not_repeated,
    all_else_works_without_dma_channels,
    programs_stream_by_transfers_and_windows,
);

on_hosts!([mpc8548], [p4080]: a_second_channel_copies_scattered_pages);

on_hosts!([mpc8548, c645x], [qoriq]:
    a_slow_card_fills_and_empties_a_contiguous_buffer,
);

on_hosts!([mpc8548], [p4080, p2041]:
    the_kernels_checkers_find_nothing_when_a_link_drop_or_reset_ends_transfers,
);

on_hosts!([c645x], []:
    a_c645x_transfers_memory_that_is_bounced,
    a_c645x_has_transfers_and_atomics_but_no_windows,
    programs_stream_by_transfers_alone_on_a_c645x,
);
