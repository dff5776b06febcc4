// SPDX-License-Identifier: GPL-2.0

//! Traffic of every kind, in both directions, that carries on whatever its results.

use std::cell::RefCell;
use std::thread::sleep;
use std::time::Duration;

use testkit::mport::ENDPOINT;
use testkit::mport::register::COMPONENT_TAG;
use testkit::transfer::Method;
use testkit::{Client, Mport, pattern, scan, simctl};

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
    pub clients: [Client; 2],
}

impl Load {
    pub fn start() -> Self {
        scan();
        let clients = [0, 1].map(Client::on_mailbox);
        clients[0].listen_for_doorbells(0, 0xffff).unwrap();
        simctl(&format!("fill node3 {SOURCE} {LENGTH} seed=1"));
        let load = Self {
            port: Mport::open(),
            buffer: RefCell::new(vec![POISON; LENGTH]),
            is_misled: false,
            clients,
        };
        load.run(10);
        load
    }

    /// The nodes echo what they are sent, which loads the other direction.
    pub fn run(&self, rounds: u32) {
        for round in 0..rounds {
            simctl("after 100000 port-writes 2 50000 tag=0xdead");
            for (client, id) in self.clients.iter().zip(1..) {
                let _ = client.flood(id, &pattern(round, 8 << (round % 10)), 4);
                let _ = client.ring(id, 0, 2);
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

    fn take_echoes(&self) {
        for client in &self.clients {
            let echoes = std::iter::from_fn(|| client.receive(Duration::ZERO).ok());
            echoes.take(64).for_each(drop);
        }
    }

    /// Checks that every slot completed once, and closes the mailboxes.
    pub fn finish(self) {
        for client in &self.clients {
            client.flush().expect("a slot never completed");
            let status = client.status();
            assert_eq!(status.completed, status.sent);
        }
        // Longer than the driver's timers, so that no node is left with an echo to send.
        for _ in 0..30 {
            sleep(Duration::from_millis(40));
            self.take_echoes();
        }
    }
}
