// SPDX-License-Identifier: GPL-2.0

//! Checks of `/dev/srioN` and of the path that port-writes take to it.

mod bursts;
mod file;
mod links;
mod log;

use bursts::*;
use file::*;
use links::*;

testkit::checks!(
    readers_are_independent,
    readers_are_woken,
    a_slow_reader_learns_its_loss,
    bad_calls_are_refused,
    removal_fails_open_files,
    a_steady_stream_is_kept_whole,
    every_loss_is_marked,
    a_loss_is_marked_whenever_it_falls,
    a_long_storm_leaves_the_host_working,
    strange_reports_are_kept_raw,
    doorbells_and_port_writes_share_a_file,
    a_card_outlives_a_bounce,
    a_bounce_is_harmless_whenever_it_falls,
    an_operators_lockout_stays,
    a_new_card_is_let_in,
);
