// SPDX-License-Identifier: GPL-2.0

//! Sets the messages and doorbells that were sent against those that arrived.

use crate::rig::Card;
use crate::verdict::{Fate, Verdict};

/// What tells an item from every other of its round.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Key {
    /// Its first word.
    Message(u32),
    Doorbell(u16),
    /// No item, but where a program was told that some may be missing.
    Gap,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Receiver {
    Card(Card),
    /// The client on this port.
    Host(usize),
}

/// Items on one lane keep their order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lane {
    /// `None` where the receiver is not told.
    pub source: Option<u16>,
    pub receiver: Receiver,
    pub mailbox: Option<u32>,
}

/// A receiver's mailbox, or with `None` its doorbells.
pub type Queue = (Receiver, Option<u32>);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Content {
    None,
    /// As a card logs it.
    Digest {
        length: usize,
        crc: u32,
    },
    /// This much of the key's pattern, and whether the rest of the client's buffer is zero.
    Pattern {
        length: usize,
        clean: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Item {
    pub key: Key,
    pub lane: Lane,
    pub content: Content,
}

impl Item {
    fn queue(&self) -> Queue {
        (self.lane.receiver, self.lane.mailbox)
    }
}

/// Items for which the sender got one result.
#[derive(Debug)]
pub struct Batch {
    pub items: Vec<Item>,
    /// How many must have arrived, and how many more may have.
    pub done: usize,
    pub doubtful: usize,
}

impl Batch {
    pub fn single(item: Item, fate: Fate) -> Self {
        Self {
            items: vec![item],
            done: (fate == Fate::Done).into(),
            doubtful: (fate == Fate::Doubtful).into(),
        }
    }
}

#[derive(Default)]
pub struct Arrivals {
    /// Everything that arrived anywhere in a round, each receiver's in its order.
    pub items: Vec<Item>,
    /// The queues that mark their losses.
    pub marking: Vec<Queue>,
    /// Those of them that have lost their last items, and so must mark the next.
    pub owing: Vec<Queue>,
}

impl Arrivals {
    pub fn new(items: Vec<Item>) -> Self {
        Self {
            items,
            ..Self::default()
        }
    }

    /// Takes out the arrivals of `batches`, which one sender sent in turn, and judges them.
    /// `written_off` is how many losses the driver has reported, and is used up by them.
    pub fn settle(
        &mut self,
        batches: &[Batch],
        ordered: bool,
        written_off: &mut u64,
        verdict: &mut Verdict,
    ) {
        let mut earlier = Vec::<(Lane, usize)>::new();
        for (index, batch) in batches.iter().enumerate() {
            let mut arrived = 0;
            for sent in &batch.items {
                let mut copies = (0..)
                    .zip(&self.items)
                    .filter(|(_, item)| item.key == sent.key);
                let Some((position, item)) = copies.next() else {
                    continue;
                };
                arrived += 1;
                if let Some((_, copy)) = copies.next() {
                    verdict.object(format!("arrived twice: {item:x?} and {copy:x?}"));
                }
                if item.lane != sent.lane {
                    verdict.object(format!("misdelivered: {sent:x?} as {item:x?}"));
                } else if item.content != sent.content {
                    verdict.object(format!("wrong bytes: {sent:x?} as {:x?}", item.content));
                }
                let overtaken =
                    |&(lane, other): &(Lane, usize)| lane == sent.lane && other > position;
                if ordered && earlier.iter().any(overtaken) {
                    verdict.object(format!("out of order: {sent:x?}"));
                }
                earlier.push((sent.lane, position));
            }
            let missing = batch.done.saturating_sub(arrived) as u64;
            match written_off.checked_sub(missing) {
                Some(left) => *written_off = left,
                None => verdict.object(format!("lost: {missing} of {batch:x?}")),
            }
            if missing > 0 {
                self.find_mark(batches, index, ordered, verdict);
            }
            if arrived > batch.done + batch.doubtful {
                verdict.object(format!("arrived though refused: {arrived} of {batch:x?}"));
            }
        }
        let sent = || batches.iter().flat_map(|batch| &batch.items);
        self.items
            .retain(|item| !sent().any(|sent| sent.key == item.key));
    }

    /// A loss in batch `index` needs a mark between the arrivals of the batches around it.
    fn find_mark(&mut self, batches: &[Batch], index: usize, ordered: bool, verdict: &mut Verdict) {
        let queue = batches[index].items[0].queue();
        if !self.marking.contains(&queue) {
            return;
        }
        let is_among = |batches: &[Batch], item: &Item| {
            let mut sent = batches.iter().flat_map(|batch| &batch.items);
            ordered && sent.any(|sent| sent.key == item.key)
        };
        let mut marked = false;
        for item in self.items.iter().filter(|item| item.queue() == queue) {
            if is_among(&batches[index + 1..], item) {
                if !marked {
                    verdict.object(format!("not marked: the loss before {item:x?}"));
                }
                return;
            }
            marked = item.key == Key::Gap || marked && !is_among(&batches[..index], item);
        }
        if !marked {
            self.owing.push(queue);
        }
    }

    /// Objects to what no sender has claimed.
    pub fn close(self, verdict: &mut Verdict) {
        for item in self.items.iter().filter(|item| item.key != Key::Gap) {
            verdict.object(format!("never sent: {item:x?}"));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn item(word: u32) -> Item {
        Item {
            key: Key::Message(word),
            lane: Lane {
                source: None,
                receiver: Receiver::Host(0),
                mailbox: Some(0),
            },
            content: Content::Pattern {
                length: 8,
                clean: true,
            },
        }
    }

    /// The objections to `arrivals`, when 1 and 2 were done, 3 was doubtful and 4 refused.
    fn objections(arrivals: &[Item], mut written_off: u64) -> Vec<String> {
        let fates = [Fate::Done, Fate::Done, Fate::Doubtful, Fate::Refused];
        let batch = |(word, fate)| Batch::single(item(word), fate);
        let batches: Vec<_> = (1..).zip(fates).map(batch).collect();
        let (mut arrivals, mut verdict) = (Arrivals::new(arrivals.into()), Verdict::default());
        arrivals.settle(&batches, true, &mut written_off, &mut verdict);
        arrivals.close(&mut verdict);
        let kind = |text: &String| text.split(':').next().unwrap().into();
        verdict.objections.iter().map(kind).collect()
    }

    #[test]
    fn each_broken_promise_gets_its_objection() {
        let (mut astray, mut damaged) = (item(2), item(2));
        astray.lane.receiver = Receiver::Host(1);
        damaged.content = Content::Pattern {
            length: 8,
            clean: false,
        };
        for (arrivals, expected) in [
            (&[1, 2].map(item)[..], &[][..]),
            (&[1, 2, 3].map(item), &[]),
            (&[1].map(item), &["lost"]),
            (&[1, 2, 3, 3].map(item), &["arrived twice"]),
            (&[2, 1].map(item), &["out of order"]),
            (&[1, 2, 4].map(item), &["arrived though refused"]),
            (&[1, 2, 5].map(item), &["never sent"]),
            (&[item(1), astray], &["misdelivered"]),
            (&[item(1), damaged], &["wrong bytes"]),
        ] {
            assert_eq!(objections(arrivals, 0), expected as &[&str]);
        }
    }

    #[test]
    fn a_reported_loss_covers_one_message() {
        assert!(objections(&[item(1)], 1).is_empty());
        assert_eq!(objections(&[], 1), ["lost"]);
    }

    #[test]
    fn a_program_needs_a_mark_at_the_place_of_a_loss() {
        let gap = Item {
            key: Key::Gap,
            ..item(0)
        };
        let batches = [1, 2, 3].map(|word| Batch::single(item(word), Fate::Done));
        for (items, objections, owing) in [
            (&[item(1), gap, item(3)][..], 0, 0),
            (&[item(1), item(3)], 1, 0),
            (&[gap, item(1), item(3)], 1, 0),
            (&[item(1), item(3), gap], 1, 0),
            (&[item(1), item(2), gap], 0, 0),
            (&[item(1), item(2)], 0, 1),
        ] {
            let (mut arrivals, mut verdict) = (Arrivals::new(items.into()), Verdict::default());
            arrivals.marking.push(gap.queue());
            arrivals.settle(&batches, true, &mut 1, &mut verdict);
            assert_eq!(arrivals.owing.len(), owing, "{items:?}");
            arrivals.close(&mut verdict);
            assert_eq!(verdict.objections.len(), objections, "{items:?}");
        }
    }
}
