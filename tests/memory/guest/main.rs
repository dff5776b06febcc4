// SPDX-License-Identifier: GPL-2.0

//! Remote memory: transfers, windows and atomics. After a scan, `nodeN` has id N.

mod atomics;
mod common;
mod failures;
mod node;
mod own_transfers;
mod own_windows;
mod staged;
mod transfers;
mod windows;

testkit::checks!(
    atomics::operations,
    atomics::refusals,
    atomics::never_retried,
    atomics::contention,
    atomics::just_after_a_reset,
    failures::refusals,
    failures::only_the_failed,
    failures::slow_peer,
    failures::slow_peer_and_contiguous_buffer,
    failures::engine_stands_still,
    failures::stall_past_close,
    failures::killed,
    failures::transfer_for_ever,
    failures::link_drop,
    failures::controller_reset,
    failures::local_memory_error,
    failures::unbind,
    own_transfers::methods,
    own_transfers::in_pieces,
    own_transfers::refusals,
    own_transfers::failures,
    own_transfers::sharing,
    own_transfers::read_for_ever,
    own_transfers::killed,
    own_transfers::unbind,
    own_transfers::engine_never_stops,
    own_transfers::unavailable,
    own_windows::stores,
    own_windows::short_store,
    own_windows::refusals,
    own_windows::failed_load,
    own_windows::unbind,
    own_windows::no_streaming,
    own_windows::unavailable,
    staged::exact_and_in_order,
    staged::turned_off,
    staged::second_channel_is_taken,
    staged::errors,
    staged::local_memory_errors,
    staged::slow_card_keeps_one_channel,
    transfers::short,
    transfers::long,
    transfers::longest,
    transfers::methods,
    transfers::modes,
    transfers::by_cpu,
    transfers::fair_shares,
    transfers::large_ids,
    transfers::high_memory,
    transfers::unavailable,
    windows::inbound,
    windows::inbound_refusals,
    windows::outbound,
    windows::outbound_refusals,
    windows::failed_load,
    windows::load_from_node1,
    windows::nothing_else_is_open,
    windows::survive_recovery,
    windows::unbind,
    windows::unavailable,
);
