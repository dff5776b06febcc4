// SPDX-License-Identifier: GPL-2.0

//! Atomics from the host. Each has a word of its own, which tells how often it was performed.

use testkit::{errno, pattern};

use crate::card::ATOMIC_AREA;
use crate::device::Srio;
use crate::plan::{Path, Plan};
use crate::rig::{Card, Port};
use crate::stream::{Evidence, Stream};
use crate::verdict::{Fate, Verdict};
use testkit::random::Random;

/// Enough for a round.
const WORDS: usize = 12;

#[derive(Debug)]
struct Atomic {
    card: Card,
    offset: usize,
    size: usize,
    amount: i32,
    old: Option<u32>,
    errno: i32,
}

pub struct Atomics<'a> {
    port: &'a Port,
    device: Srio,
    /// Changes the words from round to round, so that an old answer is a wrong one.
    round: u32,
    sent: Vec<Atomic>,
}

impl<'a> Atomics<'a> {
    pub fn open(port: &'a Port) -> Self {
        let atomics = Self {
            port,
            device: Srio::open(port),
            round: 0,
            sent: Vec::new(),
        };
        atomics.fill();
        atomics
    }

    fn seed(&self, card: Card) -> u32 {
        !card.seed() ^ self.round.wrapping_mul(0x2545_f491)
    }

    fn fill(&self) {
        for card in self.port.cards {
            card.fill(ATOMIC_AREA, 4 * WORDS, self.seed(card));
        }
    }
}

impl Stream for Atomics<'_> {
    fn send(&mut self, plan: &Plan, random: &mut Random) {
        for _ in 0..random.between(1, 2) {
            let (card, size) = (plan.card(self.port, random), random.pick(&[1, 2, 4, 4]));
            let offset = 4 * self.sent.len() + size * random.below(4 / size);
            let amount = random.pick(&[1, -1]);
            let result = self
                .device
                .add(card.id, ATOMIC_AREA + offset as u64, size as u8, amount);
            let (old, errno) = (result.as_ref().ok().copied(), errno(result));
            self.sent.push(Atomic {
                card,
                offset,
                size,
                amount,
                old,
                errno,
            });
        }
    }

    fn judge(&mut self, plan: &Plan, _: &mut Evidence, verdict: &mut Verdict) {
        if self.sent.is_empty() {
            return;
        }
        for card in self.port.cards {
            // The memory if only what must have happened did, and if all that may have.
            let mut least = pattern(self.seed(card), 4 * WORDS);
            let mut most = least.clone();
            for atomic in self.sent.iter().filter(|atomic| atomic.card == card) {
                let what = format_args!("{atomic:x?}");
                let fate = verdict.fate(atomic.errno, what);
                verdict.count(
                    "atomic",
                    fate != Fate::Done,
                    plan.may_fail(Path::Request(card)),
                    what,
                );

                let bytes = atomic.offset..atomic.offset + atomic.size;
                let old = least[bytes.clone()]
                    .iter()
                    .fold(0, |old, &byte| old << 8 | u32::from(byte));
                if atomic.old.is_some_and(|returned| returned != old) {
                    verdict.object(format!("wrong value: {what} should give {old:x}"));
                }
                let new = &old.wrapping_add_signed(atomic.amount).to_be_bytes()[4 - atomic.size..];
                if fate != Fate::Refused {
                    most[bytes.clone()].copy_from_slice(new);
                }
                if fate == Fate::Done {
                    least[bytes].copy_from_slice(new);
                }
            }
            if let Some(at) = card.first_foreign_byte(ATOMIC_AREA, &[&least, &most]) {
                let (offset, sent) = (at - ATOMIC_AREA, &self.sent);
                verdict.object(format!(
                    "wrong bytes: in {card} at offset {offset:x} after {sent:x?}"
                ));
            }
        }
        self.sent.clear();
        self.round += 1;
        self.fill();
    }
}
