// SPDX-License-Identifier: GPL-2.0

//! Maintenance from the host. No two of the registers that it reads hold the same value.

use testkit::errno;
use testkit::mport::ENDPOINT;
use testkit::mport::register::{BASE_ID, COMPONENT_TAG, IDENTITY};
use testkit::sim::peek;

use crate::plan::{Path, Plan};
use crate::rig::{Card, Port, SWITCH_IDENTITY};
use crate::stream::{Evidence, Stream, fresh_seeds};
use crate::verdict::{Fate, Verdict};
use testkit::random::Random;

#[derive(Debug)]
enum Access {
    Read {
        hops: u8,
        expected: u32,
        found: Option<u32>,
    },
    WriteTag(u32),
}

pub struct Maintenance<'a> {
    port: &'a Port,
    /// Each card's, when the round began.
    tags: [u32; 3],
    sent: Vec<(Card, Access, i32)>,
}

impl<'a> Maintenance<'a> {
    pub fn open(port: &'a Port) -> Self {
        Self {
            port,
            tags: port.cards.map(tag),
            sent: Vec::new(),
        }
    }
}

fn tag(card: Card) -> u32 {
    peek(&card.to_string(), COMPONENT_TAG)
}

impl Stream for Maintenance<'_> {
    fn send(&mut self, plan: &Plan, random: &mut Random) {
        let mport = &self.port.mport;
        for _ in 0..random.between(1, 3) {
            let card = plan.card(self.port, random);
            if random.one_in(4) {
                let tag = fresh_seeds(1);
                let result = mport.write(card.id, ENDPOINT, COMPONENT_TAG, tag);
                self.sent.push((card, Access::WriteTag(tag), errno(result)));
                continue;
            }
            let (hops, offset, expected) = random.pick(&[
                (ENDPOINT, IDENTITY, card.identity()),
                (
                    ENDPOINT,
                    BASE_ID,
                    u32::from(card.id & 0xff) << 16 | u32::from(card.id),
                ),
                (0, IDENTITY, SWITCH_IDENTITY),
            ]);
            let result = mport.read(card.id, hops, offset);
            let found = result.as_ref().ok().copied();
            self.sent.push((
                card,
                Access::Read {
                    hops,
                    expected,
                    found,
                },
                errno(result),
            ));
        }
    }

    fn judge(&mut self, plan: &Plan, _: &mut Evidence, verdict: &mut Verdict) {
        for (card, known) in self.port.cards.into_iter().zip(&mut self.tags) {
            let mut possible = vec![*known];
            for (_, access, errno) in self.sent.iter().filter(|sent| sent.0 == card) {
                let what = format_args!("{access:x?} for {card}: errno {errno}");
                let fate = verdict.fate(*errno, what);
                let path = match access {
                    Access::Read { hops: 0, .. } => Path::Switch(card.port()),
                    _ => Path::Request(card),
                };
                verdict.count("maintenance", fate != Fate::Done, plan.may_fail(path), what);
                match (access, fate) {
                    (
                        Access::Read {
                            expected, found, ..
                        },
                        Fate::Done,
                    ) if *found != Some(*expected) => {
                        verdict.object(format!("wrong value: {what}"));
                    }
                    (Access::WriteTag(tag), Fate::Done) => possible = vec![*tag],
                    (Access::WriteTag(tag), Fate::Doubtful) => possible.push(*tag),
                    _ => {}
                }
            }
            *known = tag(card);
            if !possible.contains(known) {
                let sent = &self.sent;
                verdict.object(format!(
                    "wrong value: {card} has the tag {known:x} after {sent:x?}"
                ));
            }
        }
        self.sent.clear();
    }
}
