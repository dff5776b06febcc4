// SPDX-License-Identifier: GPL-2.0

//! Patience does not freeze the board.

use std::io::{Read, Write};
use std::time::{Duration, Instant};

use libc::EINPROGRESS;
use testkit::client::Interrupts;
use testkit::record::UNDELIVERED;
use testkit::sim::count;
use testkit::{device, sh};

use crate::card::{NODE1, NODE2, NODE3};
use crate::device::{DOORBELL, REJECTED, TIMED_OUT};
use crate::rig::{KINDS, Rig};
use crate::time::{ms, us};

/// The longest time between two ticks of a fast timer while `work` runs.
fn longest_gap(work: impl FnOnce()) -> Duration {
    let watch = |period: Duration| {
        let open = || device::open("/sys/kernel/debug/rio_bench/command").unwrap();
        let command = format!("watch-interrupts {}", period.as_nanos());
        open().write_all(command.as_bytes()).unwrap();
        let mut reply = String::new();
        open().read_to_string(&mut reply).unwrap();
        Duration::from_nanos(count(&reply, "result"))
    };
    watch(us(200));
    work();
    // A gap counts only once a tick has ended it.
    std::thread::sleep(ms(1));
    watch(Duration::ZERO)
}

pub fn stay_on() {
    sh("modprobe rio_bench");
    let mut rig = Rig::new();
    NODE1.run("mute", "on");
    let allowed = us(100)..us(500);
    for kind in KINDS {
        let gap = longest_gap(|| assert_ne!(rig.attempt(kind, NODE1), 0));
        assert!(allowed.contains(&gap), "{kind:?}: {gap:?}");
    }
    let before = rig.results("doorbells");
    let gap = longest_gap(|| {
        rig.queue_doorbells(NODE1, 1);
        rig.failures("doorbells", before, 1);
    });
    assert!(allowed.contains(&gap), "a queued doorbell: {gap:?}");
    NODE1.behave();
}

pub fn queued_doorbells() {
    let mut rig = Rig::new();
    NODE2.run("mute", "on");
    NODE3.run("answer", "error 100");
    for (card, reason) in [
        (NODE1, None),
        (NODE2, Some(TIMED_OUT)),
        (NODE3, Some(REJECTED)),
    ] {
        let (before, began) = (rig.results("doorbells"), Instant::now());
        let (item, info, result) = rig.ring(card, Interrupts::Off);
        assert!(began.elapsed() < us(200), "{:?}", began.elapsed());
        assert_eq!(result, EINPROGRESS);
        let failures = rig.failures("doorbells", before, 1);
        assert_eq!(failures, reason.is_some().into());
        let record = reason.map(|reason| [DOORBELL, reason, card.id.into(), 0, info.into()]);
        assert_eq!(rig.device.take(UNDELIVERED), record.as_slice());
        assert_eq!(rig.arrivals(&[item]).len(), reason.is_none().into());
        card.behave();
    }
}
