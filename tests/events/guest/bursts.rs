// SPDX-License-Identifier: GPL-2.0

//! Port-writes in quantity. Those of `simctl port-writes` carry a running number in word 3.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;
use std::time::{Duration, Instant};

use libc::O_NONBLOCK;
use srio_uapi::EVENT_POLLED;
use testkit::mport::Event;
use testkit::record::{GAP, PORT_WRITE, Record};
use testkit::system::{number, statistic};
use testkit::{Mport, PATIENCE, amount, sh, sim, simctl, wait_for};

use crate::log::{Log, taken};

fn long_burst() -> u32 {
    amount(8192, 65_536)
}

/// Checks that the numbers rise and that each jump has a gap record. Returns how many were kept.
fn check_losses(records: &[Record], sent: u32) -> u32 {
    let (mut expected, mut marked, mut kept) = (0, false, 0);
    for record in records {
        match record.kind {
            GAP => marked = true,
            PORT_WRITE => {
                let number = record.words[3];
                assert!(number >= expected, "{number} came after {expected}");
                assert!(
                    number == expected || marked,
                    "{expected} to {number} vanished unmarked"
                );
                (expected, marked, kept) = (number + 1, false, kept + 1);
            }
            _ => {}
        }
    }
    assert!(
        expected == sent || marked,
        "the end, from {expected}, vanished unmarked"
    );
    assert!(records.is_sorted_by(|a, b| a.seq < b.seq && a.time_ns <= b.time_ns));
    kept
}

/// Sends a burst while `meanwhile` runs again and again, and checks the log against its counters.
fn burst(count: u32, spacing_ns: u32, mut meanwhile: impl FnMut()) -> (u32, Vec<Record>) {
    let log = Log::at_end(O_NONBLOCK);
    let before = log.info().unwrap();
    thread::scope(|scope| {
        let sender = scope.spawn(|| simctl(&format!("port-writes {count} {spacing_ns} port=1")));
        while !sender.is_finished() {
            meanwhile();
        }
    });
    let mut records = Vec::new();
    wait_for("the last report, or its gap", || {
        records.extend(log.drain());
        records
            .last()
            .is_some_and(|last| last.kind == GAP || last.words[3] == count - 1)
    });
    // Reception may be resting, and the core is still working through its queue.
    thread::sleep(Duration::from_millis(50));
    records.extend(log.drain());

    let kept = check_losses(&records, count);
    let after = log.info().unwrap();
    let count_of = |wanted: fn(&&Record) -> bool| records.iter().filter(wanted).count() as u64;
    assert_eq!(taken(after) - taken(before), kept.into());
    assert_eq!(
        after.by_polling - before.by_polling,
        count_of(|record| record.flags == EVENT_POLLED)
    );
    assert_eq!(
        after.discards - before.discards,
        count_of(|record| record.kind == GAP)
    );
    println!(
        "{spacing_ns} ns apart: kept {kept} of {count}, {} gaps",
        after.discards - before.discards
    );
    (kept, records)
}

fn pause() {
    thread::sleep(Duration::from_millis(20));
}

fn free_kib() -> u64 {
    number(sh("awk '/MemFree/ { print $2 }' /proc/meminfo").trim())
}

pub fn a_steady_stream_is_kept_whole() {
    let long = long_burst();
    let (kept, records) = burst(long, 20_000, pause);
    assert_eq!((kept, records.len()), (long, long as usize));
    let tag = sim::peek("switch", 0x6c);
    assert!(tag != 0 && records.iter().all(|record| record.words[0] == tag));
}

/// Asserts times, so it needs instruction counting.
pub fn every_loss_is_marked() {
    let (mport, free) = (Mport::open(), free_kib());
    let long = long_burst();
    let mut least_kept = long;
    for (count, spacing_ns) in [
        (long / 8, 5000),
        (long, 1000),
        (long, 300),
        (long, 100),
        (long, 0),
    ] {
        let (kept, _) = burst(count, spacing_ns, || {
            let started = Instant::now();
            thread::sleep(Duration::from_millis(1));
            mport.read(2, 0xff, 0).unwrap();
            assert!(
                started.elapsed() < Duration::from_millis(100),
                "{:?}",
                started.elapsed()
            );
        });
        if count == long {
            least_kept = least_kept.min(kept);
        }
    }
    assert!(
        least_kept < long,
        "nothing was lost, so no marking was checked"
    );
    assert!(free < free_kib() + 2048, "{free} KiB were free");
}

/// The time that a port-write takes to reach memory decides which of the driver's register accesses
/// it and the next loss fall between.
pub fn a_loss_is_marked_whenever_it_falls() {
    for memory_ns in [100, 400, 1500, 6000] {
        simctl(&format!("set host memory_ns {memory_ns}"));
        for spacing_ns in [0, 150, 450, 700, 1300, 3100] {
            burst(200, spacing_ns, pause);
        }
    }
}

pub fn a_long_storm_leaves_the_host_working() {
    let free = free_kib();
    // As after a real error, which only the core's handler acknowledges.
    let pending = || sim::peek("switch", 0x178) & 0x10 != 0;
    burst(amount(6000, 60_000), 500_000, || {
        sh("rio check 1 0; sleep 1");
    });
    sh("srioctl write 0xff 0x1080 0x40000 --hops 0");
    wait_for("the pending bit to clear", || {
        !pending() && sim::peek("switch", 0x1080) == 0
    });
    assert!(free < free_kib() + 8192, "{free} KiB were free");
}

pub fn strange_reports_are_kept_raw() {
    let log = Log::at_end(O_NONBLOCK);
    let rejected = || log.info().unwrap().core_rejected;
    let (before, switch) = (rejected(), sim::peek("switch", 0x6c));
    let dead = sim::peek("node3", 0x6c);
    simctl("mute node3 on");
    for (tag, port) in [
        (0xdead, 255),
        (dead, 0),
        (switch, 17),
        (switch, 18),
        (switch, 255),
    ] {
        simctl(&format!(
            "port-write node1 0 {tag} 0xffffffff {port} 0xffffffff"
        ));
        let mut found = None;
        wait_for("the report", || {
            found = log
                .drain()
                .into_iter()
                .find(|record| record.kind == PORT_WRITE);
            found.is_some()
        });
        assert_eq!(found.unwrap().words[..4], [tag, u32::MAX, port, u32::MAX]);
    }
    // The core takes them in order, so it has also returned from the others.
    wait_for("both bad ports to be refused", || rejected() == before + 2);
    simctl("mute node3 off");
}

pub fn doorbells_and_port_writes_share_a_file() {
    const INFO: u16 = 0x2400;
    const BATCH: u64 = 1000;
    let fates = ["received", "unclaimed", "dropped"];
    let total = || fates.map(|fate| statistic(&format!("doorbells_{fate}")));
    let (mport, before, done) = (Mport::open(), total(), AtomicBool::new(false));
    mport.enable_port_writes().unwrap();
    let (mut doorbells, mut port_writes) = (0, 0);
    let (seen_all, started) = (AtomicBool::new(false), Instant::now());
    let sent = thread::scope(|scope| {
        scope.spawn(|| {
            while !done.load(SeqCst) {
                simctl("port-writes 100 2000000 tag=0x7777");
            }
        });
        // The flood lasts until the reader has met it in each state, however slow that one is.
        let ringer = scope.spawn(|| {
            let line = format!("doorbell node1 0 {INFO} count={BATCH} gap=40000 retries=10000000 timeout=60000000000");
            let (mut sent, mut accepted) = (0, 0);
            while sent < amount(10_000, 100_000) || (!seen_all.load(SeqCst) && started.elapsed() < PATIENCE) {
                accepted += sim::count(&simctl(&line), "done");
                sent += BATCH;
            }
            done.store(true, SeqCst);
            assert_eq!(accepted, sent);
            sent
        });
        while !done.load(SeqCst) {
            mport.enable_doorbells(INFO, INFO).unwrap();
            let first = mport.next_event(Duration::from_millis(10));
            mport.disable_doorbells(INFO, INFO).unwrap();
            let queued = || std::iter::from_fn(|| mport.next_event(Duration::ZERO)).take(32);
            for event in first.into_iter().chain(queued()) {
                match event {
                    Event::Doorbell { .. } => doorbells += 1,
                    _ => port_writes += 1,
                }
            }
            pause();
            // Only now are port-writes sure to find room in the file's short queue.
            for event in queued() {
                let is_late = matches!(event, Event::Doorbell { .. });
                assert!(!is_late, "a doorbell came after its range was disabled");
                port_writes += 1;
            }
            let unclaimed = total()[1] > before[1];
            seen_all.store(doorbells > 0 && port_writes > 0 && unclaimed, SeqCst);
        }
        ringer.join().unwrap()
    });
    mport.disable_port_writes().unwrap();
    assert!(
        doorbells > 0 && port_writes > 0,
        "{doorbells} doorbells, {port_writes} port-writes"
    );
    let counted = || [0, 1, 2].map(|index| total()[index] - before[index]);
    wait_for("every doorbell", || counted()[0] == sent);
    // The rest were delivered, though the file's short queue drops some of those.
    let [_, unclaimed, dropped] = counted();
    assert!(unclaimed > 0 && unclaimed + doorbells <= sent);
    assert_eq!(dropped, 0);
}
