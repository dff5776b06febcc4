// SPDX-License-Identifier: GPL-2.0
//! The message, doorbell and port-write units.

use sim_fabric::pattern;

use crate::bench::{Bench, LTLEDCSR, RAM_SIZE};

const OMR: u64 = 0x1_3000;
const OSR: u64 = 0x1_3004;
const OUT_DEQUEUE: u64 = 0x1_300c;
const OUT_ENQUEUE: u64 = 0x1_3028;
const IMR: u64 = 0x1_3060;
const ISR: u64 = 0x1_3064;
const IN_DEQUEUE: u64 = 0x1_306c;
const IN_ENQUEUE: u64 = 0x1_3074;
const RING: u32 = 0x1_0000;
/// Four entries, with the error interrupt.
const OUT_MODE: u32 = 0x1021;
/// Four frames of 4 KiB, with the arrival and error interrupts.
const IN_MODE: u32 = 0x000b_1061;

/// A running outbound ring, each of whose descriptors sends 4 KiB from `source` to the node.
fn sender(options: &str, source: u32) -> Bench {
    let mut bench = Bench::new(options);
    bench.put_words(
        RING,
        &[0, source, 1 << 16, 0x2000_0000, 0, 0, 4096, 0].repeat(4),
    );
    bench.write(&[
        (OUT_DEQUEUE, RING),
        (OUT_ENQUEUE, RING),
        (0x1_302c, 3),
        (OMR, OUT_MODE),
    ]);
    bench
}

fn receiver() -> Bench {
    let mut bench = Bench::new("");
    bench.write(&[(IN_DEQUEUE, RING), (IN_ENQUEUE, RING), (IMR, IN_MODE)]);
    bench
}

#[test]
fn a_batch_is_sent_and_the_ring_wraps() {
    let mut bench = sender("", 0);
    for enqueue in [RING + 96, RING + 32] {
        bench.write(&[(OUT_ENQUEUE, enqueue)]);
        assert_eq!(bench.read(OSR) & 0x4, 0x4);
        bench.wait();
        assert_eq!((bench.read(OUT_DEQUEUE), bench.read(OSR)), (enqueue, 0x2));
    }
    assert!(bench.ram.irq(53));
    assert_eq!(bench.count("stats node", "messages_received"), 5);
    bench.violated(&[]);
}

#[test]
fn each_error_halts_the_sender_until_it_is_restarted() {
    let cases = [
        ("answer node error 100", "answer node error 0", 0x1002, 32),
        ("answer node retry 100", "answer node retry 0", 0x802, 32),
        ("mute node on", "mute node off", 0x402, 32),
        ("memory-error host outbox0", "time", 0x82, 32),
        ("memory-error host descriptor0", "time", 0x80, 0),
    ];
    for (fault, cure, status, moved) in cases {
        let mut bench = sender("", 0);
        bench.run(fault);
        bench.write(&[(OUT_ENQUEUE, RING + 64)]);
        bench.wait();
        assert_eq!(
            (bench.read(OSR), bench.read(OUT_DEQUEUE)),
            (status, RING + moved),
            "{fault}"
        );
        assert!(bench.ram.irq(48) && bench.read(0x1_0010) == 0x2);

        bench.run(cure);
        bench.write(&[(OSR, status)]);
        bench.wait();
        assert_eq!(
            bench.read(OUT_DEQUEUE),
            RING + moved,
            "clearing the bit is not enough"
        );
        bench.write(&[(OMR, 0), (OMR, OUT_MODE)]);
        bench.wait();
        assert_eq!(
            (bench.read(OSR), bench.read(OUT_DEQUEUE)),
            (0x2, RING + 64),
            "{fault}"
        );
        bench.violated(&[]);
    }
}

#[test]
fn switches_change_what_an_error_leaves_behind() {
    let mut bench = sender("dequeue_stays_on_error = true, no_eomi_on_error = true", 0);
    bench.run("mute node on");
    bench.write(&[(OUT_ENQUEUE, RING + 32)]);
    bench.wait();
    assert_eq!((bench.read(OSR), bench.read(OUT_DEQUEUE)), (0x400, RING));

    let mut bench = sender("dequeue_at_prefetch = true", 0);
    bench.write(&[(OUT_ENQUEUE, RING + 32)]);
    bench.run("sleep 500");
    assert_eq!((bench.read(OSR), bench.read(OUT_DEQUEUE)), (0x4, RING + 32));
}

#[test]
fn misuse_of_the_sender_is_a_violation() {
    let mut bench = sender("", RAM_SIZE - 4096 + 256);
    bench.write(&[
        (OUT_DEQUEUE, RING),
        (OUT_ENQUEUE, RING + 128),
        (OUT_ENQUEUE, RING + 32),
    ]);
    bench.wait();
    bench.write(&[(OMR, OUT_MODE | 0x40), (OMR, 0), (OSR, !0)]);
    bench.write(&[
        (OUT_DEQUEUE, 0x2020),
        (OUT_ENQUEUE, 0x2020),
        (OMR, OUT_MODE),
    ]);
    bench.violated(&[
        "while it runs",
        "leaves",
        "outside RAM",
        "mode changed",
        "misaligned",
    ]);
}

#[test]
fn a_full_ring_has_equal_pointers_answers_retry_and_holds_its_interrupt() {
    let mut bench = receiver();
    assert_eq!(
        bench.count("message node host 0 4096 count=4 seed=7", "done"),
        4
    );
    assert_eq!(bench.count("message node host 0 8 retries=2", "done"), 0);
    assert_eq!(
        bench.bytes(RING + 3 * 4096, 4096),
        pattern(10, 0).take(4096).collect::<Vec<_>>()
    );
    bench.write(&[(ISR, 1)]);
    assert_eq!(
        (bench.read(ISR), bench.read(IN_ENQUEUE)),
        (0x0011_0001, RING)
    );

    bench.write(&[(IMR, IN_MODE | 2), (IN_DEQUEUE, RING), (ISR, 1)]);
    assert_eq!((bench.read(ISR), bench.ram.irq(54)), (0x2, false));
    bench.violated(&[]);
    bench.write(&[(IMR, IN_MODE | 2)]);
    bench.violated(&["empty ring"]);
}

#[test]
fn an_unfinished_message_or_a_memory_error_stops_the_mailbox() {
    let faults = [
        (&["message node host 0 4096 segments=3"][..], 0x402),
        (&["memory-error host inbox0", "message node host 0 8"], 0x82),
    ];
    for (commands, status) in faults {
        let mut bench = receiver();
        commands.iter().for_each(|command| _ = bench.run(command));
        bench.wait();
        assert_eq!((bench.read(ISR), bench.ram.irq(48)), (status, true));
        bench.write(&[(ISR, status)]);
        assert_eq!(bench.count("message node host 0 8", "error"), 1);
        bench.write(&[(IMR, 0), (IMR, IN_MODE)]);
        assert_eq!(bench.count("message node host 0 8", "done"), 1);
        bench.violated(&[]);
    }
}

#[test]
fn entries_below_the_threshold_interrupt_after_the_longest_wait() {
    let mut bench = Bench::new("");
    let pointers = [(0x1_346c, RING), (0x1_3474, RING)];
    bench.write(&pointers);
    bench.write(&[(0x1_3478, 1000 << 8), (0x1_3460, 0x1000_1041)]);
    bench.run("doorbell node host 0x1234");
    assert_eq!(bench.bytes(RING, 8), [0, 0, 0, 0, 0, 1, 0x12, 0x34]);
    assert!(!bench.ram.irq(50));
    bench.wait();
    assert!(bench.ram.irq(50));
    bench.violated(&[]);
}

#[test]
fn a_doorbell_reports_its_result() {
    let cases = [
        ("time", 0, 0),
        ("answer node error 100", 0x1000, 0x4000_0000),
        ("answer node retry 100", 0x800, 0x10),
        ("mute node on", 0x400, 0x0100_0000),
    ];
    for (fault, status, logical) in cases {
        let mut bench = Bench::new("");
        bench.run(fault);
        bench.write(&[
            (0x1_342c, 4),
            (0x1_3418, 1 << 16),
            (0x1_341c, 7),
            (0x1_3400, 1),
        ]);
        assert_eq!(bench.read(0x1_3404), 0x4);
        bench.wait();
        assert_eq!(
            (bench.read(0x1_3404), bench.read(LTLEDCSR)),
            (status, logical),
            "{fault}"
        );
    }
}

#[test]
fn a_second_port_write_is_discarded_until_the_buffer_is_freed() {
    let mut bench = Bench::new("");
    bench.write(&[(0x1_34ec, RING), (0x1_34e0, 0x121)]);
    for (tag, kept, status) in [(1, 1, 0x0010_0010), (2, 1, 0x0010_0018)] {
        bench.run(&format!("port-write node host {tag} 0 0 0"));
        bench.wait();
        assert_eq!(
            (bench.bytes(RING, 4)[3], bench.read(0x1_34e4)),
            (kept, status)
        );
    }
    bench.write(&[(0x1_34e4, 0x18), (0x1_34e0, 0x123)]);
    assert!(!bench.ram.irq(48));
    bench.run("port-write node host 3 0 0 0");
    bench.wait();
    assert_eq!((bench.bytes(RING, 4)[3], bench.ram.irq(48)), (3, true));
}

#[test]
fn a_node_keeps_nothing_of_a_message_that_it_rejected() {
    let mut bench = sender("", 0x2_0000);
    bench.put_words(0x2_0000, &[1; 1024]);
    bench.run("answer node error 100 count=1");
    bench.write(&[(OUT_ENQUEUE, RING + 32)]);
    bench.wait();
    assert_eq!(bench.read(OSR), 0x1002);

    // Segment 0 of this message would complete the other fifteen, had they been kept.
    bench.put_words(0x2_0000, &[2; 1024]);
    bench.write(&[
        (OSR, !0),
        (OMR, 0),
        (OMR, OUT_MODE),
        (OUT_ENQUEUE, RING + 64),
    ]);
    bench.wait();
    assert_eq!(bench.read(OSR), 0x2);
    bench.run(&format!("store node 0 {}", "00000002".repeat(1024)));
    let (crc, log) = (
        bench.run("checksum node 0 4096"),
        bench.run("received node"),
    );
    assert!(
        log.lines().count() == 1 && log.contains(crc.trim()),
        "{log}"
    );
}

#[test]
fn endless_retries_thin_out_and_still_deliver() {
    let mut bench = sender("", 0);
    bench.run("answer node retry 100");
    bench.write(&[(0x1_302c, 0), (OUT_ENQUEUE, RING + 32)]);
    bench.run("sleep 2000000000");
    let refused = bench.count("stats node", "requests_refused");
    assert!((30_000..45_000).contains(&refused), "{refused}");
    bench.run("answer node retry 0");
    bench.run("sleep 1100000");
    assert_eq!(bench.read(OSR), 0x2);
    assert_eq!(bench.count("stats node", "messages_received"), 1);
}
