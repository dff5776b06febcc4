// SPDX-License-Identifier: GPL-2.0

//! Doorbells from the host: a stock client's, with interrupts on and off, and a program's.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use libc::EINPROGRESS;
use srio::SendError;
use testkit::client::Interrupts;
use testkit::{Client, wait_for};

use crate::ledger::{Batch, Content, Item, Key, Lane, Receiver};
use crate::plan::{Path, Plan};
use crate::rig::{Card, Port, Rig};
use crate::stream::{Bells, Evidence, Stream};
use crate::turn::User;
use crate::verdict::{Fate, Verdict};
use testkit::random::Random;

/// How many doorbells have been rung on all ports, since they share their counters.
#[derive(Clone)]
pub struct Rung(Arc<AtomicU32>);

impl Rung {
    pub fn new(rig: &Rig) -> Self {
        Self(Arc::new(finished(rig).into()))
    }
}

fn finished(rig: &Rig) -> u32 {
    (rig.statistic("doorbells_sent") + rig.statistic("doorbells_failed")) as u32
}

pub struct Doorbells<'a> {
    rig: &'a Rig,
    port: &'a Port,
    client: Client,
    program: srio::Doorbells,
    bells: Bells,
    rung: Rung,
    /// The information and the errno of each.
    sent: Vec<(Card, u16, i32)>,
    /// The same for the program's.
    told: Vec<(Card, u16, Result<(), SendError>)>,
}

impl<'a> Doorbells<'a> {
    pub fn open(rig: &'a Rig, port: &'a Port, rung: Rung) -> Self {
        Self {
            rig,
            port,
            client: Client::open_id(port.id).expect("client"),
            program: srio::Doorbells::open_with(&port.open(), 0).expect("doorbells"),
            bells: Bells::new(rig, port.index, Bells::FROM_HOST),
            rung,
            sent: Vec::new(),
            told: Vec::new(),
        }
    }

    fn batch(&self, card: Card, info: u16, fate: Fate) -> Batch {
        let item = Item {
            key: Key::Doorbell(info),
            lane: Lane {
                source: Some(self.rig.host_id),
                receiver: Receiver::Card(card),
                mailbox: None,
            },
            content: Content::None,
        };
        Batch::single(item, fate)
    }
}

impl Stream for Doorbells<'_> {
    fn send(&mut self, plan: &Plan, random: &mut Random) {
        for info in (self.bells.take()..).take(random.between(1, 4)) {
            let card = plan.card(self.port, random);
            self.rung.0.fetch_add(1, Ordering::Relaxed);
            // Any number can ring at once, so these need no turns.
            let users = plan.turn.users;
            let draw = random.below(2 * users.len());
            if users[draw % users.len()] != User::Stock {
                self.told
                    .push((card, info, self.program.ring(card.id, info)));
                continue;
            }
            let interrupts = [Interrupts::On, Interrupts::Off][draw / users.len()];
            let results = self.client.ring_with(interrupts, card.id, info, 1);
            self.sent.push((card, info, results.expect("ring")[0]));
        }
    }

    fn finish(&mut self) {
        if self.sent.iter().any(|(.., errno)| *errno == EINPROGRESS) {
            wait_for("each doorbell to be counted once", || {
                finished(self.rig) == self.rung.0.load(Ordering::Relaxed)
            });
        }
    }

    fn judge(&mut self, plan: &Plan, evidence: &mut Evidence, verdict: &mut Verdict) {
        let mut batches = Vec::new();
        for (card, info, errno) in std::mem::take(&mut self.sent) {
            let record = evidence.take_record(self.port.index, None, card.id, info.into());
            let what = format_args!("{info:#x} to {card}: errno {errno}, {record:?}");
            let fate = match (errno, record) {
                (EINPROGRESS, None) => Fate::Done,
                (EINPROGRESS | 0, Some(record)) => record.fate(),
                _ => verdict.fate(errno, what),
            };
            if errno == 0 && record.is_some() {
                verdict.object(format!("both done and undelivered: doorbell {what}"));
            }
            verdict.count(
                "doorbell",
                fate != Fate::Done,
                plan.may_fail(Path::Request(card)),
                what,
            );
            batches.push(self.batch(card, info, fate));
        }
        evidence.arrivals.settle(&batches, true, &mut 0, verdict);

        batches.clear();
        for (card, info, result) in std::mem::take(&mut self.told) {
            let what = format_args!("{info:#x} to {card}: {result:?}");
            let may_fail = plan.may_fail(Path::Request(card));
            verdict.count("plain-doorbell", result.is_err(), may_fail, what);
            batches.push(self.batch(card, info, verdict.fate_told(result, what)));
        }
        evidence.arrivals.settle(&batches, true, &mut 0, verdict);
    }
}
