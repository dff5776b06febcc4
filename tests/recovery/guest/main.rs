// SPDX-License-Identifier: GPL-2.0

//! Checks of error recovery. Most need `--icount`, since they judge times.

mod errors;
mod files;
mod link;
mod outages;
mod peers;
mod procedures;
mod resync;
mod timing;

use errors::*;
use files::*;
use outages::*;
use peers::*;
use procedures::*;
use resync::*;
use timing::*;

testkit::checks!(
    offsets_in_service,
    offsets_at_probe,
    idle_link,
    link_returns_for_a_caller,
    unknown_partner,
    recovery_off,
    both_ends_stopped,
    narrow_link,
    width_override,
    time_to_live,
    endless_retries,
    thresholds,
    partner_reset,
    local_reset,
    halted_units,
    teardown_during_recovery,
    captures,
    interrupt_storm,
    settings,
    notifications,
    dead_peer,
    failing_reads,
    doorbells_to_dead_peers,
    silence_during_scan,
    recovery_times,
);
