// SPDX-License-Identifier: GPL-2.0

//! Doorbells from the host, with interrupts on and off.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use libc::EINPROGRESS;
use testkit::client::Interrupts;
use testkit::{Client, wait_for};

use crate::ledger::{Batch, Content, Item, Key, Lane, Receiver};
use crate::plan::{Path, Plan};
use crate::random::Random;
use crate::rig::{Card, Port, Rig};
use crate::stream::{Bells, Evidence, Stream};
use crate::verdict::{Fate, Verdict};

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
    bells: Bells,
    rung: Rung,
    /// The information and the errno of each.
    sent: Vec<(Card, u16, i32)>,
}

impl<'a> Doorbells<'a> {
    pub fn open(rig: &'a Rig, port: &'a Port, rung: Rung) -> Self {
        Self {
            rig,
            port,
            client: Client::open_id(port.id).expect("client"),
            bells: Bells::new(rig, port.index, Bells::FROM_HOST),
            rung,
            sent: Vec::new(),
        }
    }
}

impl Stream for Doorbells<'_> {
    fn send(&mut self, plan: &Plan, random: &mut Random) {
        for info in (self.bells.take()..).take(random.between(1, 4)) {
            let card = plan.card(self.port, random);
            let interrupts = random.pick(&[Interrupts::On, Interrupts::Off]);
            self.rung.0.fetch_add(1, Ordering::Relaxed);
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
        for (card, info, errno) in self.sent.drain(..) {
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
            let item = Item {
                key: Key::Doorbell(info),
                lane: Lane {
                    source: Some(self.rig.host_id),
                    receiver: Receiver::Card(card),
                    mailbox: None,
                },
                content: Content::None,
            };
            batches.push(Batch::single(item, fate));
        }
        evidence.arrivals.settle(&batches, true, &mut 0, verdict);
    }
}
