// SPDX-License-Identifier: GPL-2.0

//! Messages from the host.

use testkit::client::LARGEST_MESSAGE;
use testkit::{Client, Controller, errno, pattern};

use crate::card::crc32;
use crate::ledger::{Batch, Content, Item, Key, Lane, Receiver};
use crate::plan::{Path, Plan};
use crate::random::Random;
use crate::rig::{Card, Port, Rig};
use crate::stream::{Evidence, Stream, fresh_seeds};
use crate::verdict::{Fate, Verdict};

/// Few, so that the ring often wraps and sometimes fills.
const ENTRIES: u32 = 16;

struct Sent {
    card: Card,
    seed: u32,
    length: usize,
    errno: i32,
}

pub struct Messages<'a> {
    rig: &'a Rig,
    port: &'a Port,
    mailbox: u32,
    client: Client,
    /// Sends in earlier rounds.
    earlier: u32,
    sent: Vec<Sent>,
}

impl<'a> Messages<'a> {
    pub fn open(rig: &'a Rig, port: &'a Port, mailbox: u32) -> Self {
        let client = Client::open_id(port.id).expect("client");
        client.open_tx(mailbox, ENTRIES).expect("outbound mailbox");
        Self {
            rig,
            port,
            mailbox,
            client,
            earlier: 0,
            sent: Vec::new(),
        }
    }

    fn expected(&self, sent: &Sent) -> Item {
        let length = match self.rig.controller {
            Controller::Mpc8548 => sent.length.next_power_of_two(),
            Controller::C645x => sent.length.next_multiple_of(8),
        };
        let mut padded = pattern(sent.seed, sent.length);
        padded.resize(length, 0);
        Item {
            key: Key::Message(sent.seed),
            lane: Lane {
                source: Some(self.rig.host_id),
                receiver: Receiver::Card(sent.card),
                mailbox: Some(self.mailbox),
            },
            content: Content::Digest {
                length,
                crc: crc32(&padded),
            },
        }
    }
}

impl Stream for Messages<'_> {
    fn send(&mut self, plan: &Plan, random: &mut Random) {
        for _ in 0..random.between(1, 5) {
            let (card, seed) = (plan.card(self.port, random), fresh_seeds(1));
            let any = random.spread(8, LARGEST_MESSAGE);
            let length = random.pick(&[any, any, any, LARGEST_MESSAGE]);
            let errno = errno(self.client.send(card.id, &pattern(seed, length)));
            self.sent.push(Sent {
                card,
                seed,
                length,
                errno,
            });
        }
    }

    fn finish(&mut self) {
        self.client.flush().expect("a slot never completed");
    }

    fn judge(&mut self, plan: &Plan, evidence: &mut Evidence, verdict: &mut Verdict) {
        let mut batches = Vec::new();
        for sent in std::mem::take(&mut self.sent) {
            let Sent {
                card,
                seed,
                length,
                errno,
            } = sent;
            let record =
                evidence.take_record(self.port.index, Some(self.mailbox), card.id, self.earlier);
            self.earlier += 1;
            let what =
                format_args!("{seed:#x} of {length} bytes to {card}: errno {errno}, {record:?}");
            let fate = match (errno, record) {
                (0, None) => Fate::Done,
                (0, Some(record)) => record.fate(),
                (_, Some(_)) => Fate::Refused,
                (_, None) => {
                    verdict.object(format!("not recorded: message {what}"));
                    Fate::Refused
                }
            };
            verdict.count(
                "message",
                fate != Fate::Done,
                plan.may_fail(Path::Data(card)),
                what,
            );
            batches.push(Batch::single(self.expected(&sent), fate));
        }
        evidence.arrivals.settle(&batches, true, &mut 0, verdict);
    }
}
