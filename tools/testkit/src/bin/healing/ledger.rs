// SPDX-License-Identifier: GPL-2.0

//! A load of numbered messages and doorbells, and the proof that each is accounted for.

use std::collections::HashSet;
use std::time::Duration;

use testkit::sim::{count, field};
use testkit::{Client, pattern, simctl};

use crate::link::statistic;

/// Sends to node 1 on mailbox 0 and to node 2 on mailbox 1. Their echoes load the other direction.
pub struct Ledger {
    clients: [Client; 2],
    next_message: u32,
    next_doorbell: u16,
    /// Since the last audit.
    sent: u64,
    doorbells: Vec<(u16, i32)>,
    /// The driver's counts of messages sent, failed and timed out, at the last audit.
    reported: [u64; 3],
    /// Messages sent, delivered and failed, over all audits.
    pub totals: [u64; 3],
}

fn reported() -> [u64; 3] {
    ["messages_sent", "messages_failed", "messages_timed_out"].map(statistic)
}

impl Ledger {
    pub fn open() -> Self {
        simctl("received node1");
        simctl("received node2");
        Self {
            clients: [0, 1].map(Client::on_mailbox),
            next_message: 0,
            next_doorbell: 0,
            sent: 0,
            doorbells: Vec::new(),
            reported: reported(),
            totals: [0; 3],
        }
    }

    /// Queues `messages` of `length` bytes on each mailbox, and rings a doorbell.
    pub fn load(&mut self, messages: u32, length: usize) {
        for (client, id) in self.clients.iter().zip(1..) {
            let before = client.status().sent;
            // While the link recovers a send is refused, and counted as failed.
            let _ = client.flood(id, &pattern(self.next_message, length), messages);
            self.sent += u64::from(client.status().sent - before);
            self.next_message += messages;
        }
        self.next_doorbell = self.next_doorbell.wrapping_add(1);
        let result = self.clients[0].ring(1, self.next_doorbell, 1).unwrap()[0];
        self.doorbells.push((self.next_doorbell, result));
    }

    /// Takes the echoes that have arrived, so that the nodes are not left retrying.
    pub fn take_echoes(&self) {
        for client in &self.clients {
            while client.receive(Duration::ZERO).is_ok() {}
        }
    }

    /// Waits for every slot, and compares what the driver reported with what the nodes received.
    pub fn audit(&mut self) -> Result<(), String> {
        for client in &self.clients {
            client.flush().map_err(|_| "a slot never completed")?;
            let status = client.status();
            if status.completed != status.sent {
                return Err(format!("slots and sends differ: {status:?}"));
            }
        }
        self.take_echoes();

        let log = simctl("received node1") + &simctl("received node2");
        let lines = |kind| log.lines().filter(move |line| line.starts_with(kind));
        let delivered = lines("message").count() as u64;
        let distinct: HashSet<_> = lines("message").map(|line| field(line, "head")).collect();
        if distinct.len() as u64 != delivered {
            return Err("a message arrived twice".into());
        }

        let before = std::mem::replace(&mut self.reported, reported());
        let [succeeded, failed, timed_out] = [0, 1, 2].map(|n| self.reported[n] - before[n]);
        let sent = std::mem::take(&mut self.sent);
        // A message that timed out may have arrived, and only its response been lost.
        if succeeded + failed != sent || !(succeeded..=succeeded + timed_out).contains(&delivered) {
            return Err(format!(
                "of {sent} messages {delivered} arrived, but the driver reports {succeeded} sent \
                 and {failed} failed, {timed_out} of them by time-out"
            ));
        }
        for (total, amount) in self.totals.iter_mut().zip([sent, delivered, failed]) {
            *total += amount;
        }

        for (info, errno) in self.doorbells.drain(..) {
            let arrived = lines("doorbell")
                .filter(|line| count(line, "info") == info.into())
                .count();
            if !matches!((errno, arrived), (0, 1) | (libc::ETIMEDOUT, 1) | (1.., 0)) {
                return Err(format!(
                    "doorbell {info} gave errno {errno} and arrived {arrived} times"
                ));
            }
        }
        Ok(())
    }
}
