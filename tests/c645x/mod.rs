// SPDX-License-Identifier: GPL-2.0

//! What only the TI C645x has. The checks are in `guest`.

use srio_tests::{Kernel, Test, guest};

const SIGNALS: &str = "signals::every_doorbell signals::any_id_after_port_writes";
const QUEUES: &str = "queues::four_mailboxes queues::memory_runs_out queues::starvation \
    queues::missing_segment queues::close_under_traffic";
const ORDER: &str = "queues::end_of_queue_race queues::refusals_keep_order";
const CONGESTION: &str = "congestion::others_pass_a_stopped_flow congestion::lost_xon \
    congestion::endless_xoff congestion::close_while_stopped congestion::shared_entry \
    congestion::weights congestion::bad_settings";
const PACING: &str = "pacing::under_load pacing::lone_message";

/// The model's switches for what is not known of the chip, each away from its default.
const OTHER_ANSWERS: &str = "other_reset_values = true, lsu_bits_follow_codes = true, \
    empty_queue_retries = true, no_pulse_on_rearm = true, xoff_per_destination = true, \
    doorbell_ignores_bit_4 = true, letter = 3, timeout_factor = 16, swap_stores_old_value = true, \
    port_write_overwrites = true, source_id_from_base_id = true, stale_cp_drops_interrupt = true";

fn c6455(script: &str) -> Test {
    guest(&format!("rio scan; {script}; rio check 1 0")).fabric("c6455")
}

fn checks(groups: &[&str]) -> Test {
    c6455(&format!("c645x {}", groups.join(" ")))
}

fn timed(test: Test) -> Test {
    test.kernel(Kernel::Bench).icount()
}

#[test]
fn queues_and_doorbells_keep_their_rules() {
    checks(&[SIGNALS, QUEUES]).pass();
}

#[test]
fn races_and_refusals_neither_lose_nor_repeat_a_message() {
    checks(&[ORDER]).icount().pass();
}

#[test]
fn a_stopped_flow_holds_up_only_its_own_messages() {
    timed(checks(&[CONGESTION])).pass();
}

#[test]
fn pacing_thins_interrupts_and_bounds_the_delay() {
    timed(checks(&[PACING])).pass();
}

#[test]
fn all_holds_with_each_unknown_of_the_chip_the_other_way() {
    let test = checks(&[SIGNALS, QUEUES, ORDER, CONGESTION, PACING]);
    timed(test.options("c6455", OTHER_ANSWERS)).pass();
}

#[test]
fn polling_stands_in_for_the_interrupt() {
    let script = format!("c645x {SIGNALS} {QUEUES}; fails grep srio /proc/interrupts");
    c6455(&script).options("c6455", "interrupt = false").pass();
}

#[test]
fn the_port_takes_its_rate_width_and_id_size_from_the_tree() {
    let script = "
        cd /sys/class/rapidio_port/rapidio0
        same \"$(cat link/rate link/width link/max_width sys_size | xargs)\" '1250 1x 1x 1'";
    c6455(script)
        .edit_fabric(|text| {
            text.replace("version = 1", "version = 1\nid_bits = 16")
                .replace("width = 4", "width = 1")
                .replace("gbaud = 3.125", "gbaud = 1.25")
        })
        .pass();
}

#[test]
fn the_shared_recovery_heals_its_link_and_its_reset() {
    timed(c6455("healing offsets_in_service idle_link local_reset")).pass();
}

#[test]
fn load_store_units_make_all_five_atomics_and_unaligned_transfers() {
    let script = "
        old() { same $(($(srioctl atomic 1 0x100 $1))) $(($2)); }
        old clear 0; old 'test-and-swap 0x01020304' 0; old 'test-and-swap 7' 0x01020304
        old increment 0x01020304; old 'decrement --size 2' 0x0102; old set 0x01010305
        old clear 0xffffffff; old increment 0
        head -c 20001 /bin/busybox >/tmp/data
        srioctl dma write 1 0x1003 /tmp/data --verify";
    c6455(script).pass();
}

#[test]
fn a_received_message_has_its_source_and_length() {
    guest(
        "rio scan
         cd /sys/kernel/tracing
         mount -t tracefs none . && cd $PWD
         echo 1 >events/srio/srio_message/enable
         rio message 1 0 72; rio message 2 0 4096
         same \"$(grep -o 'source=.*' trace | xargs)\" 'source=1 length=72 source=2 length=4096'",
    )
    .fabric("c6455")
    .pass();
}
