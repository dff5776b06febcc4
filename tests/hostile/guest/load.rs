// SPDX-License-Identifier: GPL-2.0

//! Traffic of every kind, in both directions, that carries on whatever its results.

use std::thread::sleep;
use std::time::Duration;

use testkit::mport::ENDPOINT;
use testkit::mport::register::COMPONENT_TAG;
use testkit::transfer::Method;
use testkit::{Client, Mport, pattern, scan, simctl};

pub struct Load {
    port: Mport,
    pub clients: [Client; 2],
}

impl Load {
    pub fn start() -> Self {
        scan();
        let clients = [0, 1].map(Client::on_mailbox);
        clients[0].listen_for_doorbells(0, 0xffff).unwrap();
        let load = Self {
            port: Mport::open(),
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
            // No read: nothing protects its pages from an engine that lies about having stopped.
            let _ = self.port.write_memory((3, 0), &[1; 2048], Method::Default);
            sleep(Duration::from_micros(500));
            self.take_echoes();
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
