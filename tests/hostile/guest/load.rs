// SPDX-License-Identifier: GPL-2.0

//! Traffic of every kind, in both directions, that carries on whatever its results.

use std::cell::RefCell;
use std::thread::sleep;
use std::time::Duration;

use srio::{Port, Rings};
use testkit::mport::ENDPOINT;
use testkit::mport::register::COMPONENT_TAG;
use testkit::system::first_port_id;
use testkit::transfer::Method;
use testkit::{Client, Mport, PATIENCE, pattern, scan, simctl};

/// Where node3 holds the pattern that is read.
const SOURCE: u64 = 0x1_0000;
const LENGTH: usize = 2048;
const POISON: u8 = 0xee;

pub struct Load {
    port: Mport,
    /// It outlives each read, since nothing protects it from an engine that lies about having stopped.
    buffer: RefCell<Vec<u8>>,
    /// Any register may lie, so a read's result means nothing.
    pub is_misled: bool,
    pub client: Client,
    /// A program has the other mailbox.
    rings: RefCell<Rings>,
}

impl Load {
    pub fn start() -> Self {
        scan();
        let client = Client::on_mailbox(0);
        let port = Port::open(first_port_id()).unwrap();
        client.listen_for_doorbells(0, 0xffff).unwrap();
        simctl(&format!("fill node3 {SOURCE} {LENGTH} seed=1"));
        let load = Self {
            port: Mport::open(),
            buffer: RefCell::new(vec![POISON; LENGTH]),
            is_misled: false,
            client,
            rings: RefCell::new(Rings::open(&port, 1).unwrap()),
        };
        load.run(10);
        load
    }

    /// The nodes echo what they are sent, which loads the other direction.
    pub fn run(&self, rounds: u32) {
        for round in 0..rounds {
            simctl("after 100000 port-writes 2 50000 tag=0xdead");
            let length = 8 << (round % 10);
            let _ = self.client.flood(1, &pattern(round, length), 4);
            self.submit(length, 4);
            for id in 1..=2 {
                let _ = self.client.ring(id, 0, 2);
            }
            let _ = self.port.read(3, ENDPOINT, COMPONENT_TAG);
            let _ = self.port.write(3, ENDPOINT, COMPONENT_TAG, round);
            let _ = self.port.write_memory((3, 0), &[1; 2048], Method::Default);
            self.read_and_pause();
            self.take_echoes();
        }
    }

    /// A read that succeeds has all its data, and none comes after one has ended.
    fn read_and_pause(&self) {
        let buffer = &mut *self.buffer.borrow_mut();
        simctl("delay node3 300 count=1");
        let result = self.port.read_memory((3, SOURCE), buffer);
        let is_true = result.is_err() || *buffer == pattern(1, LENGTH);
        buffer.fill(POISON);
        sleep(Duration::from_micros(500));
        if !self.is_misled {
            assert!(is_true, "a read has succeeded without its data");
            let is_untouched = std::hint::black_box(buffer).iter().all(|&it| it == POISON);
            assert!(is_untouched, "data came after {result:?}");
        }
    }

    fn submit(&self, length: usize, count: usize) {
        let sender = &mut self.rings.borrow_mut().sender;
        sender.completions().for_each(drop);
        for _ in 0..count {
            sender
                .buffer()
                .into_iter()
                .for_each(|it| it.submit(2, length));
        }
        sender.kick().unwrap();
    }

    fn take_echoes(&self) {
        let echoes = std::iter::from_fn(|| self.client.receive(Duration::ZERO).ok());
        echoes.take(64).for_each(drop);
        // It keeps the last, as a program may.
        let receiver = &mut self.rings.borrow_mut().receiver;
        assert!(receiver.held() <= receiver.buffers());
        receiver.release(receiver.held().saturating_sub(1));
    }

    /// Checks that every send completed once, and closes the mailboxes.
    pub fn finish(mut self) {
        self.client.flush().expect("a slot never completed");
        let status = self.client.status();
        assert_eq!(status.completed, status.sent);
        let sender = &mut self.rings.get_mut().sender;
        while sender.in_flight() != 0 {
            assert!(
                sender.wait(Some(PATIENCE)).unwrap(),
                "a send never completed"
            );
            sender.completions().for_each(drop);
        }
        // Longer than the driver's timers, so that no node is left with an echo to send.
        for _ in 0..30 {
            sleep(Duration::from_millis(40));
            self.take_echoes();
        }
    }
}
