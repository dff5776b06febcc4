// SPDX-License-Identifier: GPL-2.0

//! Long runs each way, by an endpoint that echoes. A million of each in a full run.

use std::thread;

use srio::{Batch, Doorbells, Range, Record, Rings};
use testkit::sim::count;
use testkit::traffic::assert_holds;
use testkit::{amount, pattern, simctl, stat};

use crate::common::{SOON, port};

pub fn messages() {
    let total: u32 = amount(20_000, 1_000_000);
    let mut rings = Rings::open(&port(true), 0).unwrap();
    let noise = pattern(7, 8192);
    // Mostly short ones, which have the most of the driver for their time.
    let body = |n: u32| {
        &noise[n as usize % 4096..][..if n.is_multiple_of(64) {
            4092
        } else {
            n as usize * 7 % 250
        }]
    };
    let before = stat("node1", "messages_received");
    let (mut sent, mut echoed) = (0u32, 0u32);
    while echoed < total || rings.sender.in_flight() != 0 {
        // A C645x refuses an echo for which it has no room.
        while sent < total.min(echoed + 128)
            && let Some(mut buffer) = rings.sender.buffer()
        {
            let length = 4 + body(sent).len();
            buffer[..4].copy_from_slice(&sent.to_be_bytes());
            buffer[4..length].copy_from_slice(body(sent));
            buffer.submit(1, length);
            sent += 1;
        }
        assert!(rings.wait(SOON).unwrap(), "{sent} sent, {echoed} echoed");
        rings
            .sender
            .completions()
            .for_each(|it| it.result().unwrap());
        let first = echoed;
        for message in rings.receiver.arrivals() {
            let (number, rest) = message.data().split_at(4);
            assert_eq!(number, echoed.to_be_bytes());
            assert_holds(
                &rest[..rest.len().min(body(echoed).len() + 256)],
                body(echoed),
            );
            echoed += 1;
        }
        rings.receiver.release((echoed - first) as usize);
    }
    assert_eq!(stat("node1", "messages_received") - before, total.into());
}

/// Reads `total` doorbells, which must have the payloads that `info` gives in turn.
fn expect(file: &Doorbells, total: u32, info: impl Fn(u32) -> u16) {
    let (mut next, mut batch) = (0, Batch::default());
    while next < total {
        assert!(file.wait(SOON).unwrap(), "only {next} came");
        for record in file.receive(&mut batch).unwrap() {
            assert!(
                matches!(record, Record::Doorbell(it) if it.info == info(next)),
                "{next} is {record:?}"
            );
            next += 1;
        }
    }
}

pub fn doorbells() {
    let total: u32 = amount(5_000, 1_000_000);
    let port = port(true);
    let has = port.capabilities();
    let file = Doorbells::open(&port).unwrap();
    file.add(Range::new(0..=0xffff)).unwrap();

    // A chip that keeps no order has to be given one at a time.
    let burst = if has.has_doorbell_order() { 1000 } else { 1 };
    let info = |n: u32| n as u16 & has.doorbell_bits();
    let before = stat("node1", "doorbells_received");
    for first in (0..total).step_by(burst as usize) {
        (first..first + burst).for_each(|n| file.ring(1, info(n)).unwrap());
        expect(&file, burst, |n| info(first + n));
    }
    assert_eq!(stat("node1", "doorbells_received") - before, total.into());

    // As fast as the wire can carry them, into a queue that is far too short.
    drop(file);
    let (file, step) = (
        Doorbells::open_with(&port, 64).unwrap(),
        u32::from(has.has_doorbell_order()),
    );
    file.add(Range::new(0..=0xffff)).unwrap();
    thread::scope(|scope| {
        let flood =
            scope.spawn(|| simctl(&format!("doorbell node1 host 0 count={total} step={step}")));
        expect(&file, total, |n| (n * step) as u16);
        assert_eq!(count(&flood.join().unwrap(), "done"), total.into());
    });
}
