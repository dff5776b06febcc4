// SPDX-License-Identifier: GPL-2.0

//! A controller that is reset at an awkward moment, or will not stop. The model fails the run for
//! a load that never ends, and for an access to a block that is off.

use std::thread::{sleep, spawn};
use std::time::Instant;

use testkit::client::Interrupts;
use testkit::record::TAMPERING;
use testkit::system::{logged, pinned_pages, port_file, statistic};
use testkit::traffic::assert_holds;
use testkit::{Client, Mport, pattern, scan, simctl, stat};

use crate::card::{NODE1, NODE2};
use crate::rig::{KINDS, Kind, Rig, until};
use crate::time::{after, ms, us};

/// Writing a setting must not wipe out the sign of the reset.
pub fn before_a_setting() {
    let mut rig = Rig::new();
    for name in [
        "response_timeout_us",
        "link_timeout_us",
        "degraded_threshold",
    ] {
        let file = format!("link_settings/{name}");
        let (value, resets) = (rig.show(&file), rig.resets());
        simctl("reset host");
        rig.store(&file, &value);
        rig.await_reset(resets + 1);
        rig.assert_works(NODE1);
        rig.assert_receives(NODE1);
    }
}

/// Clients, and the timers of a waiting message and doorbell, run before the driver has noticed.
pub fn before_a_client() {
    let mut rig = Rig::new();
    for kind in KINDS {
        let (resets, before) = (rig.resets(), rig.results("messages"));
        NODE2.run("answer", "retry 100");
        rig.send(NODE2, 64);
        let _ = rig.ring(NODE2, Interrupts::Off);
        sleep(ms(1));
        simctl("reset host");
        NODE2.behave();
        match kind {
            // The statistics could not tell its result from that of the waiting one.
            Kind::Message => drop(rig.send(NODE1, 64)),
            _ => drop(rig.attempt(kind, NODE1)),
        }
        drop(Client::on_mailbox(1));
        rig.await_reset(resets + 1);
        let sent = 1 + usize::from(kind == Kind::Message);
        rig.failures("messages", before, sent);
        rig.assert_works(NODE1);
        rig.assert_receives(NODE1);
    }
}

/// Freescale only. Recovery reads the partner's registers, and a reset leaves no time-out.
pub fn during_recovery() {
    let mut rig = Rig::new();
    for delay in (0..24).map(|step| us(20 + 7 * step)) {
        let (resets, began) = (rig.resets(), Instant::now());
        after(delay, "reset host");
        let _ = std::fs::write(port_file("link/request"), "recover");
        rig.await_reset(resets + 1);
        assert!(
            began.elapsed() < ms(500),
            "{delay:?}: {:?}",
            began.elapsed()
        );
    }
    rig.assert_works(NODE1);
}

/// As [`during_recovery`], for loads by the CPU. No driver survives a reset between its last check
/// and the load, so each comes with an answer, and not at some time that might be that one.
pub fn between_loads() {
    let mut rig = Rig::new();
    for answers in 1..=12 {
        let (resets, began) = (rig.resets(), Instant::now());
        let power_ons = stat("host", "resets");
        simctl(&format!("reset host after={answers}"));
        while stat("host", "resets") == power_ons {
            let _ = std::fs::write(port_file("link/request"), "recover");
            sleep(ms(1));
            assert!(began.elapsed() < ms(500), "no answer number {answers}");
        }
        rig.await_reset(resets + 1);
        assert!(began.elapsed() < ms(500), "after {answers} answers");
    }
    rig.assert_works(NODE1);
}

/// Freescale only, and the guest's last check. An engine that may still write keeps its pages.
pub fn endless_engine() {
    scan();
    NODE1.run("mute", "on");
    let port = Mport::open();
    let sent = stat("host", "packets_sent");
    drop(port.start_read((1, 0), 1 << 16));
    sleep(ms(1));
    assert!(
        stat("host", "packets_sent") > sent,
        "the read has not begun"
    );
    simctl("hardware dead");
    spawn(|| drop(port));
    sleep(ms(12_000));
    assert!(logged(&["DMA engine", "does not stop"]));
    assert!(pinned_pages() >= 16, "{} pages are held", pinned_pages());
}

/// C645x only. A queue that was not torn down still writes to its frames.
pub fn endless_queue() {
    scan();
    let (old, faults) = (Client::open(), statistic("hardware_faults"));
    old.open_rx(0, 8).unwrap();
    sleep(ms(25));
    simctl("hardware dead");
    drop(old);
    simctl("hardware sound");
    assert!(statistic("hardware_faults") > faults);
    until("the link", || Mport::open().read(1, 0xff, 0).is_ok());

    let new = Client::open();
    new.open_rx(1, 8).unwrap();
    sleep(ms(25));
    NODE1.send("message", "0 1 256 seed=1 count=4");
    NODE1.run("message", "0 0 256 seed=100 count=4 retries=3");
    for seed in 1..=4 {
        assert_holds(&new.receive(ms(100)).unwrap(), &pattern(seed, 256));
    }
    assert!(new.receive(ms(25)).is_err());
}

/// A partner that has been renumbered cannot tell which of our packets it has taken.
pub fn renumbered_partner() {
    renumber(&mut Rig::new(), 16, &[]);
}

/// Its new ackID may happen to be that of a packet which it has taken, and then asks for a copy.
pub fn renumbered_to_a_taken_packet() {
    renumber(&mut Rig::new(), 31, &["stop host:0 output"]);
}

/// Moves the partner's ackIDs on by `step`, after `faults`, while a doorbell lacks its acknowledge.
fn renumber(rig: &mut Rig, step: u32, faults: &[&str]) {
    const ACKIDS: u32 = 0x148;
    let timeout = rig.show("link_settings/link_timeout_us");
    rig.store("link_settings/link_timeout_us", "5000");
    let (recoveries, before) = ("link_counters/recoveries", rig.results("doorbells"));
    let earlier = rig.number(recoveries);

    simctl("lose-acks host:0 1");
    let doorbell = rig.queue_doorbells(NODE1, 1);
    rig.failures("doorbells", before, 1);
    for fault in faults {
        simctl(fault);
    }
    let expected = testkit::sim::peek("switch", ACKIDS) >> 24;
    simctl(&format!("ackid host {}", (expected + step) % 32));
    until("a recovery", || rig.number(recoveries) > earlier);

    assert_eq!(rig.arrivals(&doorbell), doorbell);
    rig.store("link_settings/link_timeout_us", &timeout);
    rig.assert_works(NODE1);
}

/// Freescale only. A reset just as a request begins can send it off with no time-out, and no DMA
/// channel can be taken off a request. Here the time-out goes while the request waits in the port.
pub fn endless_request() {
    const RESPONSE_TIMEOUT: u32 = 0x124;
    let mut rig = Rig::new();
    NODE1.run("mute", "on");
    simctl("retry switch:0 on");
    after(us(100), &format!("poke host {RESPONSE_TIMEOUT} 0"));
    after(us(101), "retry switch:0 off");
    assert!(rig.port.read(NODE1.id, 0xff, 0).is_err());
    NODE1.behave();
    sleep(rig.timeout * 40);
    assert_ne!(rig.device.take(TAMPERING).len(), 0);
    assert_ne!(statistic("hardware_faults"), 0, "the request has ended");

    let began = Instant::now();
    rig.store("link/request", "recover");
    rig.assert_works(NODE1);
    assert!(began.elapsed() < ms(500), "{:?}", began.elapsed());
}
