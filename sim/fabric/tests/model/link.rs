// SPDX-License-Identifier: GPL-2.0

//! The link protocol, between the host's port and port 0 of the switch.

use proptest::prelude::*;
use sim_fabric::port::{control, detect, status};

use crate::{BACKPLANE, Rig, seeded};

const ENABLED: u32 = control::INPUT_ENABLE | control::OUTPUT_ENABLE;
const PROBE: &str = "maint-read host 0xff 0 0 timeout=1000000";

impl Rig {
    /// The backplane, with link time-outs of about 50 µs on the host and the switch.
    fn quick() -> Self {
        let mut rig = Self::backplane();
        rig.run("poke host 0x120 0x8e00; poke switch 0x120 0x8e00");
        rig
    }

    fn status(&mut self, end: &str) -> u32 {
        self.number(&format!("port {end}"), "status") as u32
    }

    fn detected(&mut self, end: &str) -> u32 {
        self.number(&format!("port {end}"), "detect") as u32
    }

    fn carries_traffic(&mut self) -> bool {
        self.number(PROBE, "done") == 1
    }

    /// Sends input-status from the host and returns the partner's ackID and state.
    fn ask_partner(&mut self) -> (u32, u32) {
        let response = self.value("poke host 0x140 4; sleep 1000; peek host 0x144");
        assert_eq!(response >> 31, 1);
        assert_eq!(
            self.value("peek host 0x144") >> 31,
            0,
            "a read clears valid"
        );
        (response >> 5 & 31, response & 31)
    }

    fn set_host_control(&mut self, bits: u32) {
        self.run(&format!("poke host 0x15c {}", ENABLED | bits));
    }
}

#[test]
fn ports_start_with_their_reset_values() {
    let mut rig = Rig::backplane();
    for (offset, value) in [
        (0x120, 0xffff_ff00),
        (0x124, 0xffff_ff00),
        (0x148, 0),
        (0x158, status::OK),
        (0x15c, 0x5060_0001),
        (0x668, 0x8000_0000),
        (0x66c, 0xffff_0000),
    ] {
        assert_eq!(
            rig.value(&format!("peek host {offset}")),
            value,
            "{offset:#x}"
        );
    }
    assert_eq!(rig.status("switch:4"), status::UNINITIALISED);
}

#[test]
fn ackids_count_modulo_32() {
    let mut rig = Rig::backplane();
    assert_eq!(
        rig.value(&format!("{PROBE} count=35; sleep 1000; peek host 0x148")),
        0x0300_0303
    );
}

#[test]
fn at_most_31_packets_are_unacknowledged() {
    let mut rig = Rig::backplane();
    rig.run("lose-acks host 100");
    (0..40).for_each(|_| _ = rig.run("raw host 000a010000000001"));
    assert_eq!(rig.number("sleep 10000; port host", "outbound"), 31);
}

#[test]
fn a_retried_packet_is_resent_without_an_error() {
    let mut rig = Rig::quick();
    rig.run("retry switch:0 on; after 0 doorbell host node1 1; sleep 1000000");
    let retrying = status::OUTPUT_RETRY_SEEN | status::OUTPUT_RETRIED;
    assert_eq!(
        rig.status("host") & !status::OUTPUT_RETRY_STOPPED,
        status::OK | retrying
    );
    assert_eq!(
        rig.number(
            "retry switch:0 off; sleep 100000; stats node1",
            "doorbells_received"
        ),
        1
    );
    assert_eq!(rig.status("host"), status::OK | status::OUTPUT_RETRY_SEEN);
    assert_eq!(rig.detected("host") | rig.detected("switch:0"), 0);
}

#[test]
fn a_corrupt_packet_is_captured_and_resent() {
    let mut rig = Rig::quick();
    rig.run(&format!(
        "poke switch 0x1044 {}; corrupt switch:0 1",
        detect::PACKET_CRC
    ));
    assert!(rig.carries_traffic());
    assert_eq!(
        rig.status("switch:0"),
        status::OK | status::INPUT_ERROR_SEEN
    );
    assert_eq!(rig.status("host"), status::OK | status::OUTPUT_ERROR_SEEN);
    assert_eq!(rig.detected("switch:0"), detect::PACKET_CRC);
    assert_eq!(rig.detected("host"), detect::NOT_ACCEPTED);
    assert_eq!(rig.value("peek switch 0x1048"), 13 << 24 | 1);
    assert_eq!(rig.value("peek switch 0x104c"), 0x0008_ff00);
    assert_eq!(
        rig.value("poke switch 0x158 0x07120214; peek switch 0x158"),
        status::OK
    );
}

#[test]
fn an_oversized_packet_is_never_accepted() {
    let mut rig = Rig::quick();
    rig.run(&format!(
        "raw host 00060100{}; sleep 10000",
        "00".repeat(276)
    ));
    assert_eq!(rig.detected("switch:0"), detect::TOO_LONG);
    assert_eq!(rig.number("stats switch", "packets_received"), 0);
}

#[test]
fn a_lost_acknowledge_delivers_nothing_twice() {
    for (packets, error) in [(1, detect::LINK_TIMEOUT), (8, detect::ACK_ACKID)] {
        let mut rig = Rig::quick();
        rig.run(&format!(
            "lose-acks host 1; port-write host node1 1 2 count={packets}; sleep 100000"
        ));
        assert_eq!(rig.detected("host"), error);
        assert_eq!(rig.number("stats node1", "port_writes_received"), packets);
        assert_eq!(rig.number("port host", "backlog"), 0);
    }
}

#[test]
fn only_input_status_ends_input_error_stopped() {
    let mut rig = Rig::backplane();
    rig.run("stop switch:0 input; poke switch 0x158 0xffffffff");
    assert!(!rig.carries_traffic());
    assert_eq!(
        rig.status("switch:0"),
        status::OK | status::INPUT_ERROR_STOPPED
    );
    assert_eq!(rig.ask_partner(), (0, 5));
    assert_eq!(rig.ask_partner(), (1, 16));
    assert!(rig.carries_traffic());
}

#[test]
fn the_two_sides_stop_independently() {
    let mut rig = Rig::backplane();
    rig.run("stop host output; port-writes 3 0");
    assert_eq!(rig.number("stats host", "port_writes_received"), 3);
    assert!(!rig.carries_traffic());
    rig.ask_partner();
    assert!(rig.carries_traffic());
}

#[test]
fn an_unanswered_link_request_is_a_port_error() {
    let mut rig = Rig::quick();
    rig.run("bit-errors host 1");
    assert!(!rig.carries_traffic());
    assert_ne!(rig.status("host") & status::PORT_ERROR, 0);
    assert_ne!(rig.detected("host") & detect::LINK_TIMEOUT, 0);
}

#[test]
fn mismatched_ackids_leave_port_ok_on_a_dead_link_until_resynchronised() {
    for ackid in 2..32 {
        let mut rig = Rig::quick();
        rig.run(&format!("ackid host {ackid}"));
        assert!(!rig.carries_traffic());
        let stuck = status::OK | status::PORT_ERROR | status::OUTPUT_ERROR_STOPPED;
        assert_eq!(rig.status("host"), stuck | status::OUTPUT_ERROR_SEEN);
        assert_eq!(
            rig.detected("host"),
            detect::NOT_ACCEPTED | detect::ACKID_NOT_OUTSTANDING
        );

        let (expected, _) = rig.ask_partner();
        assert_eq!(expected, ackid);
        rig.run(&format!(
            "poke host 0x148 {}",
            1 << 31 | expected << 8 | expected
        ));
        let write = format!(
            "maint-write host 0xff 0 0x148 {}",
            ((expected + 1) % 32) << 24
        );
        assert_eq!(rig.number(&write, "done"), 1);
        assert!(rig.carries_traffic());
    }
}

#[test]
fn a_freescale_port_ignores_a_new_ackid_until_it_is_drained() {
    let mut rig = Rig::quick();
    rig.run("set host freescale_ackids on; ackid host 9");
    assert!(!rig.carries_traffic());
    assert_eq!(
        rig.value("poke host 0x148 0x89000909; peek host 0x148"),
        0x0900_0001
    );
    rig.run("poke host 0x10140 4; poke host 0x10140 0; poke host 0x148 0x09000009");
    assert!(rig.carries_traffic());
}

#[test]
fn a_pulled_link_loses_no_packet() {
    let mut rig = Rig::quick();
    rig.run("after 5000 link host down; after 5000000 link host up");
    assert_eq!(rig.number("message host node1 0 4096 count=20", "done"), 20);
    assert_eq!(rig.number("stats node1", "messages_received"), 20);
    assert_eq!(rig.number("port host", "trained_at"), 5_100_000);
}

#[test]
fn lockout_refuses_maintenance_and_a_disabled_input_does_not() {
    let mut rig = Rig::quick();
    rig.run(&format!("poke switch 0x15c {}", control::OUTPUT_ENABLE));
    assert!(rig.carries_traffic());
    assert_eq!(
        rig.number("doorbell host node1 1 timeout=100000", "timeout"),
        1
    );
    rig.run(&format!(
        "poke switch 0x15c {ENABLED}; sleep 100000; poke switch 0x15c {}",
        ENABLED | control::LOCKOUT
    ));
    assert!(!rig.carries_traffic());
    rig.run(&format!("poke switch 0x15c {ENABLED}"));
    assert!(rig.carries_traffic());
}

#[test]
fn reset_device_acts_on_the_fourth_request_in_a_row() {
    let mut rig = Rig::backplane();
    let three = "poke host 0x140 3; poke host 0x140 3; poke host 0x140 3";
    assert_eq!(
        rig.number(
            &format!("{three}; {PROBE}; {three}; sleep 1000; stats switch"),
            "resets"
        ),
        0
    );
    assert_eq!(
        rig.number("poke host 0x140 3; sleep 1000; stats switch", "resets"),
        1
    );
    assert_eq!(rig.number("stats switch", "reset_requests_received"), 7);
    assert_eq!(rig.value("peek switch 0x148"), 0);
}

#[test]
fn the_error_rate_crosses_thresholds_stops_at_its_cap_and_leaks() {
    let mut rig = Rig::backplane();
    let error = "poke host 0x640 1";
    assert_eq!(
        rig.value(&format!("{error}; peek host 0x668")) & 0xff,
        0,
        "not enabled"
    );
    rig.run("poke host 0x644 1; poke host 0x668 0x01000000; poke host 0x66c 0x04020000");
    let seen = [0; 8].map(|_| rig.value(&format!("{error}; peek host 0x158")) >> 24);
    assert_eq!(seen, [0, 1, 1, 3, 3, 3, 3, 3]);
    assert_eq!(rig.value("peek host 0x668"), 0x0100_0606);
    assert_eq!(rig.value("sleep 4000000; peek host 0x668"), 0x0100_0602);
}

#[test]
fn a_failed_port_sends_holds_or_drops_as_told() {
    use control::{DROP_PACKETS, STOP_ON_FAILED};
    for (policy, sent, held) in [
        (0, 2, 0),
        (DROP_PACKETS, 1, 0),
        (STOP_ON_FAILED, 0, 2),
        (STOP_ON_FAILED | DROP_PACKETS, 0, 0),
    ] {
        let mut rig = Rig::quick();
        rig.set_host_control(policy);
        rig.run("poke host 0x644 1; poke host 0x66c 0x01000000; poke host 0x640 1");
        rig.run("corrupt switch:0 1; port-write host node1 1 2 count=2 timeout=100000");
        assert_eq!(
            rig.number("stats node1", "port_writes_received"),
            sent,
            "{policy:#x}"
        );
        assert_eq!(rig.number("port host", "backlog"), held, "{policy:#x}");
    }
}

#[test]
fn a_narrow_link_stays_narrow_until_it_is_retrained() {
    let mut rig = Rig::new(&format!("boot = ['narrow host 1']\n{BACKPLANE}"));
    let retrain = |rig: &mut Rig| {
        rig.set_host_control(control::PORT_DISABLE);
        rig.set_host_control(0);
        rig.number("sleep 100000; port host", "lanes")
    };
    assert_eq!(rig.number("port host", "lanes"), 1);
    assert_eq!(retrain(&mut rig), 4);
    assert_eq!(
        rig.number("lane host lost; sleep 100000; port host", "lanes"),
        1
    );
    assert_eq!(retrain(&mut rig), 1);
    assert_eq!(
        rig.number("lane host ok; sleep 100000; port host", "lanes"),
        1
    );
    assert_eq!(retrain(&mut rig), 4);
}

#[test]
fn packets_are_spaced_by_width_and_rate() {
    for (link, nanoseconds) in [
        ("width = 1\ngbaud = 1.25", 256_000),
        ("width = 4\ngbaud = 3.125", 25_600),
    ] {
        let mut rig = Rig::new(&BACKPLANE.replace("width = 4\ngbaud = 3.125", link));
        rig.run("port-writes 1000 0");
        assert!(
            (nanoseconds..nanoseconds + 200).contains(&rig.0.now()),
            "{}",
            rig.0.now()
        );
    }
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn damaged_packets_and_lost_acknowledges_never_lose_or_repeat_a_message(
        faults in prop::collection::vec((0u64..400_000, 0usize..4, 1u32..5), 1..20),
    ) {
        let mut rig = Rig::quick();
        for (time, kind, count) in faults {
            let fault = ["corrupt host", "corrupt switch:0", "lose-acks host", "lose-acks switch:0"][kind];
            rig.run(&format!("after {time} {fault} {count}"));
        }
        prop_assert_eq!(rig.number("message host node1 0 4096 count=50", "done"), 50);
        rig.run("sleep 10000000");
        prop_assert_eq!(rig.run("received host").replace("source=1", "source=0"), rig.run("received node1"));
        prop_assert_eq!(rig.number("stats host", "messages_received"), 50);
    }

    #[test]
    fn a_seed_replays_its_bit_errors(seed: u32) {
        let run = || {
            let mut rig = Rig::quick();
            rig.run(&format!("bit-errors host 20000 seed={seed}; write host node1 0 65536"));
            (rig.0.now(), rig.number("stats switch", "link_errors"))
        };
        let first = run();
        prop_assert!(first.1 > 0);
        prop_assert_eq!(run(), first);
    }
}
