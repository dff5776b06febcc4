// SPDX-License-Identifier: GPL-2.0

//! Messages and doorbells from the cards to the host.

use testkit::Controller;
use testkit::client::LARGEST_MESSAGE;

use crate::ledger::{Content, Item, Key, Lane, Receiver};
use crate::plan::{Path, Plan};
use crate::rig::{Card, Port, Rig};
use crate::stream::{Bells, Errand, Evidence, Stream, fresh_seeds, is_held_up};
use crate::turn::User;
use crate::verdict::Verdict;
use testkit::random::Random;

const MESSAGES: [&str; 3] = [
    "inbound-message",
    "plain-inbound-message",
    "rings-inbound-message",
];
const DOORBELLS: [&str; 3] = [
    "inbound-doorbell",
    "plain-inbound-doorbell",
    "plain-inbound-doorbell",
];

fn lane(port: &Port, source: Option<u16>, mailbox: Option<u32>) -> Lane {
    Lane {
        source,
        receiver: Receiver::Host(port.index),
        mailbox,
    }
}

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
                    self.rig.queues_doorbells().then_some(card.id),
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
            let tells_source = self.rig.controller == Controller::C645x
                && plan.turn.receiver(Some(mailbox)) != User::Stock;
            let item = |seed| Item {
                key: Key::Message(seed),
                lane: lane(self.port, tells_source.then_some(card.id), Some(mailbox)),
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
        let (kinds, ordered) = match self.bells {
            Some(_) => (DOORBELLS, self.rig.queues_doorbells()),
            None => (MESSAGES, true),
        };
        let mut batches = Vec::new();
        for (errand, items) in self.sent.drain(..) {
            let user = plan.turn.receiver(items[0].lane.mailbox);
            errand.account(user.kind(kinds), plan, verdict);
            batches.push(errand.batch(items));
        }
        evidence
            .arrivals
            .settle(&batches, ordered, &mut evidence.written_off, verdict);
    }
}
