// SPDX-License-Identifier: GPL-2.0

//! Messages and doorbells from the cards to the host.

use std::time::Duration;

use testkit::client::{ENTRIES, LARGEST_MESSAGE};
use testkit::{Client, Controller};

use crate::ledger::{Arrivals, Content, Item, Key, Lane, Receiver};
use crate::plan::{Path, Plan};
use crate::random::Random;
use crate::rig::{Card, Port, Rig};
use crate::stream::{Bells, Errand, Evidence, Stream, fresh_seeds, is_held_up};
use crate::verdict::Verdict;

/// A C645x keeps neither the sender of a doorbell nor their order.
fn queues_doorbells(rig: &Rig) -> bool {
    rig.controller == Controller::Mpc8548
}

fn lane(port: &Port, source: Option<u16>, mailbox: Option<u32>) -> Lane {
    Lane {
        source,
        receiver: Receiver::Host(port.index),
        mailbox,
    }
}

/// The cards' side.
pub struct Senders<'a> {
    rig: &'a Rig,
    port: &'a Port,
    cards: &'a [Card],
    /// `None` for messages.
    bells: Option<Bells>,
    sent: Vec<(Errand, Vec<Item>)>,
}

impl<'a> Senders<'a> {
    /// No other stream may send messages to the host from `cards`: see [`is_held_up`].
    pub fn messages(rig: &'a Rig, port: &'a Port, cards: &'a [Card]) -> Self {
        Self {
            rig,
            port,
            cards,
            bells: None,
            sent: Vec::new(),
        }
    }

    pub fn doorbells(rig: &'a Rig, port: &'a Port) -> Self {
        let bells = Some(Bells::new(rig, port.index, Bells::TO_HOST));
        Self {
            rig,
            port,
            cards: &port.cards,
            bells,
            sent: Vec::new(),
        }
    }
}

impl Stream for Senders<'_> {
    fn send(&mut self, plan: &Plan, random: &mut Random) {
        if is_held_up(&self.sent) {
            return;
        }
        let mut draws = std::iter::repeat_with(|| plan.card(self.port, random));
        let card = draws.find(|card| self.cards.contains(card)).unwrap();
        let host = self.rig.host_id;
        let count = random.between(1, 3);
        let (command, path, items) = if let Some(bells) = &mut self.bells {
            let first = bells.take();
            let item = |info| Item {
                key: Key::Doorbell(info),
                lane: lane(
                    self.port,
                    queues_doorbells(self.rig).then_some(card.id),
                    None,
                ),
                content: Content::None,
            };
            let command = format!("doorbell {card} {host} {first} step=1");
            (
                command,
                Path::ToHost(card),
                (first..).take(count).map(item).collect(),
            )
        } else {
            let (mailbox, first) = (random.pick(&self.port.mailboxes), fresh_seeds(count));
            let any = 8 * random.spread(1, LARGEST_MESSAGE / 8);
            let length = random.pick(&[any, any, LARGEST_MESSAGE]);
            let item = |seed| Item {
                key: Key::Message(seed),
                lane: lane(self.port, None, Some(mailbox)),
                content: Content::Pattern {
                    length,
                    clean: true,
                },
            };
            let command = format!("message {card} {host} {mailbox} {length} seed={first}");
            (
                command,
                Path::ToMailbox(card),
                (first..).take(count).map(item).collect(),
            )
        };
        self.sent
            .push((Errand::run(command, count, path, plan), items));
    }

    fn judge(&mut self, plan: &Plan, evidence: &mut Evidence, verdict: &mut Verdict) {
        let (kind, ordered) = match self.bells {
            Some(_) => ("inbound-doorbell", queues_doorbells(self.rig)),
            None => ("inbound-message", true),
        };
        let mut batches = Vec::new();
        for (errand, items) in self.sent.drain(..) {
            errand.account(kind, plan, verdict);
            batches.push(errand.batch(items));
        }
        evidence
            .arrivals
            .settle(&batches, ordered, &mut evidence.written_off, verdict);
    }
}

/// The host's side. It fetches only now and then, so that faults find messages in the driver.
pub struct Clients<'a> {
    rig: &'a Rig,
    port: &'a Port,
    /// One for each mailbox. The first also takes the doorbells.
    clients: Vec<Client>,
    fetched: Vec<Item>,
}

impl<'a> Clients<'a> {
    pub fn open(rig: &'a Rig, port: &'a Port) -> Self {
        let open = |&mailbox: &u32| {
            let client = Client::open_id(port.id).expect("client");
            client.open_rx(mailbox, ENTRIES).expect("inbound mailbox");
            client
        };
        let clients: Vec<_> = port.mailboxes.iter().map(open).collect();
        // The ports share all values between them, so that no stray doorbell goes unseen.
        let last = u16::MAX / rig.ports.len() as u16;
        let first = (port.index as u16) << 15;
        clients[0]
            .listen_for_doorbells(first, first + last)
            .expect("doorbells");
        Self {
            rig,
            port,
            clients,
            fetched: Vec::new(),
        }
    }

    fn fetch(&mut self) {
        for (client, &mailbox) in self.clients.iter().zip(&self.port.mailboxes) {
            while let Ok(buffer) = client.receive(Duration::ZERO) {
                let (key, content) = examine(&buffer);
                self.fetched.push(Item {
                    key,
                    lane: lane(self.port, None, Some(mailbox)),
                    content,
                });
            }
        }
        while let Ok(doorbell) = self.clients[0].next_doorbell(Duration::ZERO) {
            let source = queues_doorbells(self.rig).then_some(doorbell.source);
            self.fetched.push(Item {
                key: Key::Doorbell(doorbell.info),
                lane: lane(self.port, source, None),
                content: Content::None,
            });
        }
    }
}

/// The core passes no length, so a message ends where its pattern does.
fn examine(buffer: &[u8; LARGEST_MESSAGE]) -> (Key, Content) {
    static ZEROS: [u8; LARGEST_MESSAGE] = [0; LARGEST_MESSAGE];
    let words = buffer
        .as_chunks()
        .0
        .iter()
        .map(|word| u32::from_be_bytes(*word));
    let seed = words.clone().next().unwrap();
    let pattern = std::iter::successors(Some(seed), |word| Some(word.wrapping_add(0x9e37_79b1)));
    // Rounding down drops a last word of the pattern that happens to be zero like the rest.
    let length = words
        .zip(pattern)
        .take_while(|(found, word)| found == word)
        .count()
        / 2
        * 8;
    let clean = buffer[length..] == ZEROS[length..];
    (Key::Message(seed), Content::Pattern { length, clean })
}

impl Stream for Clients<'_> {
    fn send(&mut self, _: &Plan, _: &mut Random) {
        self.fetch();
    }

    fn gather(&mut self, arrivals: &mut Arrivals) {
        self.fetch();
        arrivals.0.append(&mut self.fetched);
    }

    /// The senders claim what it has fetched.
    fn judge(&mut self, _: &Plan, _: &mut Evidence, _: &mut Verdict) {}
}
