// SPDX-License-Identifier: GPL-2.0

//! The guest's side of the benchmark. Each argument names a group of figures to print for
//! `tools/bench`, and the same code measures both drivers.

mod calls;
mod counter;
mod floods;
mod latency;
mod meter;
mod port_writes;
mod programs;
mod streams;
mod system;
mod transfers;
mod watch;

use calls::{calls, send_calls};
use latency::{interrupts_off, round_trip};
use port_writes::port_write_cost;
use programs::{user_interrupts_off, user_round_trips, user_streams};
use streams::{doorbell_burst, goodput, more_load, receive_stream, send_streams};
use system::{enumeration, footprint, rionet_open, rionet_throughput};
use transfers::{long_transfers, short_transfers};
use watch::watch_idle;

testkit::checks!(
    calls,
    doorbell_burst,
    enumeration,
    floods::doorbells,
    floods::long_messages,
    floods::real_port_writes,
    floods::rionet_frames,
    floods::short_messages,
    floods::unknown_port_writes,
    footprint,
    goodput,
    interrupts_off,
    long_transfers,
    more_load,
    port_write_cost,
    port_writes::real_tag_kept,
    port_writes::real_tag_spacing,
    port_writes::unknown_tag_kept,
    port_writes::unknown_tag_spacing,
    receive_stream,
    rionet_open,
    rionet_throughput,
    round_trip,
    send_calls,
    send_streams,
    short_transfers,
    user_interrupts_off,
    user_round_trips,
    user_streams,
    watch_idle,
);
