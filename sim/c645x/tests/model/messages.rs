// SPDX-License-Identifier: GPL-2.0

use sim_c645x::map::DESCRIPTORS;

use crate::{BUFFER, Rig, pattern};

const TX_HEAD: u32 = 0x500;
const TX_COMPLETED: u32 = 0x580;
const RX_HEAD: u32 = 0x600;
const RX_COMPLETED: u32 = 0x680;
const TX_STATUS: u32 = 0x250;
const RX_STATUS: u32 = 0x240;

const OWNED: u32 = 1 << 29;
const END_OF_QUEUE: u32 = 1 << 28;
const TORN_DOWN: u32 = 1 << 27;

fn descriptor(index: u32) -> u32 {
    DESCRIPTORS.start + 16 * index
}

impl Rig {
    /// With no echoes, and mailbox 1 mapped to receive queue 0.
    fn for_messages() -> Self {
        let mut rig = Self::new();
        rig.run("set node1 echo off; set node2 echo off");
        for (offset, value) in (0x800..)
            .step_by(4)
            .zip([0x3f01_0000, 0x2, 0x3f01_0000, 0x3])
        {
            rig.write(offset, value);
        }
        rig
    }

    /// Fills descriptor `index`, with a buffer of its own and a retry budget of 3.
    fn describe(&mut self, index: u32, next: Option<u32>, dest: u32, len: u32) -> u32 {
        let flags = 0xc000_0000 | OWNED | 3 << 12 | (len / 8 % 512);
        let words = [
            next.map_or(0, descriptor),
            BUFFER + 4096 * index,
            dest << 16 | 14 << 6 | 1,
            flags,
        ];
        (0..)
            .zip(words)
            .for_each(|(word, value)| self.write(descriptor(index) + 4 * word, value));
        descriptor(index)
    }

    /// Ownership, end-of-queue and teardown, and the completion code.
    fn outcome(&mut self, index: u32) -> (u32, u32) {
        let flags = self.read(descriptor(index) + 12);
        (flags & (OWNED | END_OF_QUEUE | TORN_DOWN), flags >> 9 & 7)
    }

    fn submit(&mut self, head: u32, first: u32, microseconds: u64) {
        self.write(head, descriptor(first));
        self.wait(microseconds);
    }
}

#[test]
fn a_list_is_sent_in_order_and_acknowledged_by_its_last_descriptor() {
    let mut rig = Rig::for_messages();
    rig.put(BUFFER, &[pattern(1, 4096), pattern(2, 8)].concat());
    rig.describe(0, Some(1), 1, 4096);
    rig.describe(1, None, 1, 8);
    rig.submit(TX_HEAD, 0, 20);
    let expected = rig
        .run("message node3 node2 1 4096 seed=1; message node3 node2 1 8 seed=2; received node2");
    assert_eq!(
        rig.run("received node1"),
        expected.replace("source=3", "source=0")
    );
    assert_eq!(
        [rig.outcome(0), rig.outcome(1)],
        [(0, 0), (END_OF_QUEUE, 0)]
    );
    assert_eq!(
        [rig.read(TX_HEAD), rig.read(TX_COMPLETED)],
        [0, descriptor(1)]
    );
    for (acknowledged, status) in [(0, 1), (1, 0)] {
        rig.write(TX_COMPLETED, descriptor(acknowledged));
        assert_eq!(rig.read(TX_STATUS), status);
    }
    rig.expect_violations(&[]);
}

#[test]
fn each_failed_send_has_its_completion_code() {
    for (fault, code) in [
        ("answer node1 error 100", 1),
        ("answer node1 retry 100", 2),
        ("mute node1 on", 3),
    ] {
        let mut rig = Rig::for_messages();
        rig.run(fault);
        rig.describe(0, Some(1), 1, 512);
        rig.describe(1, Some(2), 2, 512);
        rig.describe(2, None, 2, 512);
        rig.write(descriptor(1) + 8, 2 << 16 | 9 << 6);
        rig.submit(TX_HEAD, 0, 300);
        assert_eq!([0, 1, 2].map(|index| rig.outcome(index).1), [code, 5, 0]);
    }
}

#[test]
fn a_forced_race_misses_the_append_and_the_restart_sends_it_once() {
    let mut rig = Rig::for_messages();
    rig.run("set host force_eoq_race on");
    rig.describe(0, None, 1, 8);
    rig.submit(TX_HEAD, 0, 100);
    assert_eq!(rig.outcome(0).0, OWNED);
    let appended = rig.describe(1, None, 1, 8);
    rig.write(descriptor(0), appended);
    assert_eq!((rig.outcome(0).0, rig.read(TX_HEAD)), (END_OF_QUEUE, 0));
    rig.submit(TX_HEAD, 1, 2100);
    assert_eq!(rig.outcome(1).0, END_OF_QUEUE);
    rig.expect("stats host", "eoq_races=1");
    rig.expect("stats node1", "messages_received=2");
}

#[test]
fn misuse_of_a_running_queue_is_a_violation() {
    let mut rig = Rig::for_messages();
    rig.describe(0, Some(1), 1, 8);
    rig.write(TX_HEAD, descriptor(0));
    rig.write(TX_HEAD, descriptor(2));
    rig.write(descriptor(0) + 4, 0);
    rig.wait(10);
    rig.expect_violations(&["was not 0", "was in use", "is not the hardware's"]);
}

#[test]
fn a_congested_peer_stops_its_own_queue_and_no_other() {
    let mut rig = Rig::for_messages();
    rig.write(0x900, 1);
    rig.write(0x704, 0x8000_0001);
    rig.run("retry node1 on");
    rig.describe(0, Some(1), 1, 4096);
    rig.describe(1, None, 1, 8);
    rig.describe(2, None, 2, 8);
    rig.submit(TX_HEAD, 0, 300);
    rig.submit(TX_HEAD + 4, 2, 10);
    assert_eq!(
        [0, 1, 2].map(|index| rig.outcome(index)),
        [(0, 3), (OWNED, 0), (END_OF_QUEUE, 0)]
    );
    rig.expect(
        "retry node1 off; sleep 100000; stats host",
        "xons_received=1",
    );
    assert_eq!(rig.outcome(1), (END_OF_QUEUE, 0));
}

#[test]
fn teardown_lets_a_started_message_finish_and_leaves_an_idle_queue_alone() {
    let mut rig = Rig::for_messages();
    rig.write(0x700, 1);
    assert_eq!(
        [0x700, TX_COMPLETED, TX_STATUS].map(|offset| rig.read(offset)),
        [0; 3]
    );
    (0..3).for_each(|index| _ = rig.describe(index, Some(index + 1), 1, 4096));
    rig.submit(TX_HEAD, 0, 1);
    rig.write(0x700, 1);
    assert_eq!(rig.read(0x700), 1);
    rig.wait(10);
    assert_eq!(
        [0, 1, 2].map(|index| rig.outcome(index)),
        [(0, 0), (TORN_DOWN, 6), (OWNED, 0)]
    );
    assert_eq!(
        [0x700, TX_HEAD, TX_COMPLETED].map(|offset| rig.read(offset)),
        [0, 0, 0xffff_fffc]
    );
}

#[test]
fn messages_from_two_senders_at_once_each_fill_one_buffer() {
    let mut rig = Rig::for_messages();
    rig.describe(0, Some(1), 0, 4096);
    rig.describe(1, None, 0, 4096);
    rig.write(RX_HEAD, descriptor(0));
    rig.run("after 500 message node2 host 1 1000 seed=2; message node1 host 1 4096 seed=1; sleep 100000");
    assert_eq!(
        rig.bytes(BUFFER, 5096),
        [pattern(1, 4096), pattern(2, 1000)].concat()
    );
    assert_eq!(
        [
            rig.read(descriptor(1) + 8),
            rig.read(descriptor(1) + 12) & 0x1ff
        ],
        [2 << 16 | 1, 125]
    );
    assert_eq!(
        [rig.read(RX_COMPLETED), rig.read(RX_STATUS)],
        [descriptor(1), 1]
    );
}

#[test]
fn an_unmapped_or_starved_mailbox_refuses() {
    let mut rig = Rig::for_messages();
    rig.expect("message node1 host 2 8", "error=1");
    assert_eq!(rig.read(0x2008), 1 << 7);
    rig.expect("message node1 host 1 8", "error=1");
    rig.expect(
        "set host empty_queue_retries on; message node1 host 1 8 retries=2",
        "retry=1",
    );
}

#[test]
fn a_message_that_is_too_long_half_sent_or_torn_down_costs_one_descriptor() {
    let mut rig = Rig::for_messages();
    rig.describe(0, Some(1), 0, 512);
    (1..4).for_each(|index| _ = rig.describe(index, Some(index + 1), 0, 4096));
    rig.write(RX_HEAD, descriptor(0));
    rig.expect("message node1 host 1 4096", "error=1");
    rig.run(
        "message node1 host 1 4096 segments=3; sleep 300000; message node1 host 1 4096 segments=3",
    );
    rig.write(0x740, 1);
    assert_eq!(
        [0, 1, 2, 3].map(|index| rig.outcome(index)),
        [(0, 1), (0, 2), (TORN_DOWN, 4), (OWNED, 0)]
    );
}

#[test]
fn in_order_mode_waits_for_the_sender_that_it_retried() {
    let mut rig = Rig::for_messages();
    rig.write(0x744, 1);
    rig.run("set host empty_queue_retries on; message node1 host 1 8 retries=0");
    rig.describe(0, None, 0, 4096);
    rig.write(RX_HEAD, descriptor(0));
    rig.expect("message node2 host 1 8 retries=2", "retry=1");
    // A node goes through the four letters in turn.
    rig.expect("message node1 host 1 8 count=4 retries=0", "done=1");
}

#[test]
fn backlogged_queues_are_served_by_their_weights() {
    let mut rig = Rig::for_messages();
    rig.write(0x7e0, 0x0302_0130);
    for index in 0..40 {
        rig.describe(
            index,
            Some(index + 1).filter(|next| next % 20 != 0),
            1 + index / 20,
            4096,
        );
    }
    rig.write(TX_HEAD, descriptor(0));
    rig.write(TX_HEAD + 4, descriptor(20));
    while rig.read(TX_HEAD) != 0 {
        rig.wait(1);
    }
    rig.expect("stats node2", "messages_received=4");
}

#[test]
fn endless_retries_thin_out_and_still_deliver() {
    let mut rig = Rig::for_messages();
    rig.run("answer node1 retry 100");
    let flags = rig.describe(0, None, 1, 4096) + 12;
    let without_budget = rig.read(flags) & !(0x3f << 12);
    rig.write(flags, without_budget);
    rig.submit(TX_HEAD, 0, 2_000_000);
    let stats = rig.run("stats node1");
    let refused = stats
        .lines()
        .find_map(|line| line.strip_prefix("requests_refused="));
    assert!(refused.unwrap().parse::<u32>().unwrap() < 45_000, "{stats}");
    rig.run("answer node1 retry 0");
    rig.wait(1100);
    assert_eq!(rig.outcome(0), (END_OF_QUEUE, 0));
    rig.expect("stats node1", "messages_received=1");
}
