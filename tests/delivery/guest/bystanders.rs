// SPDX-License-Identifier: GPL-2.0

//! The host gets past a dead port, and drops nothing that is for a slow one.

use std::thread::{scope, sleep};
use std::time::Instant;

use testkit::record::{STUCK_PORT, UNDELIVERED};
use testkit::sim::peek;
use testkit::transfer::Method;
use testkit::{Mport, pattern, simctl, stat};

use crate::card::{NODE1, NODE2, NODE3};
use crate::rig::{KINDS, Kind, Rig, sleep_until, until};
use crate::time::{after, ms};

const SWITCH_TIME_TO_LIVE: u32 = 0x102c;
/// More than the switch can hold.
const LENGTH: usize = 1 << 16;

/// The host's own time-outs make it look for a port to blame.
pub fn stalled_receiver() {
    let mut rig = Rig::new();
    let dropped = stat("switch", "packets_dropped");
    NODE3.run("mute", "on");
    // The stalls add up to more than one may last.
    for (seed, stall) in (1..).zip([5, 90, 90, 90].map(ms)) {
        let (end, data) = (Instant::now() + stall, pattern(seed, LENGTH));
        NODE2.run("retry", "on");
        after(stall, "retry node2 off");
        let write = format!("write node1 node2 0 {LENGTH} seed={seed} kind=nwrite");
        after(ms(0), &write);
        scope(|scope| {
            let port = &rig.port;
            scope.spawn(|| port.doorbell(NODE3.id, 0).unwrap_err());
            scope.spawn(|| port.read(NODE2.id, 0xff, 0));
            sleep_until(end + ms(1));
            assert!(NODE2.holds(0, &data), "after a stall of {stall:?}");
        });
    }
    NODE3.behave();
    assert_eq!(stat("switch", "packets_dropped"), dropped);
    assert!(rig.device.take(STUCK_PORT).is_empty());
    assert_eq!(peek("switch", SWITCH_TIME_TO_LIVE), 0);
    rig.assert_works(NODE2);
}

pub fn dead_port() {
    let mut rig = Rig::new();
    let port = Mport::open();
    for (verb, fault, repair) in [("link", "down", "up"), ("retry", "on", "off")] {
        NODE2.run(verb, fault);
        // This fills the switch, so that what is for other cards waits behind it.
        let flood = port.start_write((2, 0x10_0000), vec![1; LENGTH], Method::Nwrite);
        sleep(ms(1));
        let began = Instant::now();
        assert_ne!(rig.attempt(Kind::RegisterRead, NODE2), 0);
        for kind in KINDS {
            until("a way past the port", || rig.attempt(kind, NODE1) == 0);
        }
        let mut records = Vec::new();
        until("a record", || {
            records = rig.device.take(STUCK_PORT);
            !records.is_empty()
        });
        let took = began.elapsed();
        assert!(took < ms(1000), "{verb} {fault}: {took:?}");
        assert!(records.iter().all(|record| record[0] == 2), "{records:x?}");

        NODE2.run(verb, repair);
        let _ = flood.wait();
        until("the card", || rig.attempt(Kind::RegisterRead, NODE2) == 0);
        rig.assert_works(NODE2);
        rig.assert_receives(NODE2);
        sleep(ms(25));
        rig.device.take(STUCK_PORT);
        rig.device.take(UNDELIVERED);
    }
    assert_eq!(peek("switch", SWITCH_TIME_TO_LIVE), 0);
    simctl("write node1 node2 0 4096 seed=9");
    assert!(NODE2.holds(0, &pattern(9, 4096)));
}
