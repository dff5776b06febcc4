// SPDX-License-Identifier: GPL-2.0

//! Traffic between cards, which the host has no part in and must not disturb.

use testkit::pattern;
use testkit::sim::field;

use crate::card::{READ_AREA, crc32, hex};
use crate::device::Event;
use crate::ledger::{Content, Item, Key, Lane, Receiver};
use crate::plan::{Path, Plan};
use crate::rig::{Card, Port};
use crate::stream::{Errand, Evidence, Stream, fresh_seeds, is_held_up};
use crate::verdict::Verdict;
use testkit::random::Random;

/// The other streams leave it alone. A Freescale host takes it as mailbox 1 if it gets the chance.
const MAILBOX: u32 = 3;

enum Expected {
    Messages(Vec<Item>),
    Crc(u32),
}

pub struct Bystanders<'a> {
    port: &'a Port,
    sent: Vec<(Errand, Expected)>,
}

impl<'a> Bystanders<'a> {
    pub fn open(port: &'a Port) -> Self {
        Self {
            port,
            sent: Vec::new(),
        }
    }
}

impl Stream for Bystanders<'_> {
    fn send(&mut self, plan: &Plan, random: &mut Random) {
        if is_held_up(&self.sent) {
            return;
        }
        let to = plan.card(self.port, random);
        let from = self.port.cards[(to.switch_port() + random.below(2)) % 3];
        let path = Path::Between(from, to);
        if random.one_in(3) {
            let length = random.spread(256, 4096);
            let command = format!("read {from} {} {READ_AREA} {length}", to.id);
            let expected = Expected::Crc(to.checksum(READ_AREA, length));
            return self
                .sent
                .push((Errand::run(command, 1, path, plan), expected));
        }
        // One segment each: a card that keeps half of another's message is not the driver's fault.
        let (count, length) = (random.between(1, 3), 8 * random.between(1, 32));
        let first = fresh_seeds(count);
        let item = |seed| Item {
            key: Key::Message(seed),
            lane: Lane {
                source: Some(from.id),
                receiver: Receiver::Card(to),
                mailbox: Some(MAILBOX),
            },
            content: Content::Digest {
                length,
                crc: crc32(&pattern(seed, length)),
            },
        };
        let command = format!("message {from} {} {MAILBOX} {length} seed={first}", to.id);
        let expected = Expected::Messages((first..).take(count).map(item).collect());
        self.sent
            .push((Errand::run(command, count, path, plan), expected));
    }

    fn judge(&mut self, plan: &Plan, evidence: &mut Evidence, verdict: &mut Verdict) {
        let mut batches = Vec::new();
        for (errand, expected) in self.sent.drain(..) {
            errand.account("bystander", plan, verdict);
            let explained = |card: Card| {
                let flush = (card.port(), Event::StuckPort(card.switch_port()));
                plan.cuts_off(card) || evidence.events.contains(&flush)
            };
            if let Path::Between(from, to) = errand.path
                && errand.failed()
                && plan.may_fail(errand.path)
                && !explained(from)
                && !explained(to)
            {
                verdict.object(format!("not recorded: the drop of `{}`", errand.command));
            }
            match expected {
                Expected::Messages(items) => batches.push(errand.batch(items)),
                Expected::Crc(crc)
                    if errand.failed() || hex(field(&errand.reply, "crc32")) == crc => {}
                Expected::Crc(_) => {
                    verdict.object(format!("wrong bytes: from `{}`", errand.command))
                }
            }
        }
        evidence.arrivals.settle(&batches, true, &mut 0, verdict);
    }
}
