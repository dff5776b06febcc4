// SPDX-License-Identifier: GPL-2.0

//! What only a C645x has. The fabric is `c6455`, scanned.

mod common;
mod congestion;
mod pacing;
mod queues;
mod signals;

testkit::checks!(
    congestion::others_pass_a_stopped_flow,
    congestion::lost_xon,
    congestion::endless_xoff,
    congestion::close_while_stopped,
    congestion::shared_entry,
    congestion::weights,
    congestion::bad_settings,
    pacing::under_load,
    pacing::lone_message,
    queues::four_mailboxes,
    queues::memory_runs_out,
    queues::end_of_queue_race,
    queues::starvation,
    queues::refusals_keep_order,
    queues::missing_segment,
    queues::close_under_traffic,
    signals::every_doorbell,
    signals::any_id_after_port_writes,
);
