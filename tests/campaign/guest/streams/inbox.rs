// SPDX-License-Identifier: GPL-2.0

//! The receiving side of a mailbox, or a port's doorbells, as each kind of user has it.

use std::time::Duration;

use srio::{Batch, Doorbells, Mailbox, Message, MessageBuffer, Options, Range, Record, Rings};
use testkit::Client;
use testkit::client::{ENTRIES, LARGEST_MESSAGE};

use crate::ledger::{Content, Item, Key, Lane, Queue, Receiver};
use crate::rig::{Port, Rig};
use crate::turn::User;

const AT_ONCE: Option<Duration> = Some(Duration::ZERO);
/// More than a round sends.
const OPTIONS: Options = Options {
    receive_buffers: 64,
    ..Options::RECEIVE
};

enum Way {
    StockMessages(Client),
    StockDoorbells(Client),
    Plain(Mailbox),
    /// With what it saw in the buffers that it holds.
    Rings(srio::Receiver, Vec<Item>),
    Doorbells(Doorbells),
}

pub struct Inbox {
    pub user: User,
    pub queue: Queue,
    way: Way,
    /// Whether a stock client can believe the source of a doorbell.
    has_sources: bool,
    pub fetched: Vec<Item>,
}

impl Inbox {
    /// With no `mailbox`, for doorbells.
    pub fn open(rig: &Rig, port: &Port, mailbox: Option<u32>, user: User) -> Self {
        // The ports share all values between them, so that no stray doorbell goes unseen.
        let first = (port.index as u16) << 15;
        let last = first + u16::MAX / rig.ports.len() as u16;
        let client = || Client::open_id(port.id).expect("client");
        let way = match (mailbox, user) {
            (Some(number), User::Stock) => {
                let client = client();
                client.open_rx(number, ENTRIES).expect("inbound mailbox");
                Way::StockMessages(client)
            }
            (Some(number), User::Plain) => {
                Way::Plain(Mailbox::open_with(&port.open(), number, OPTIONS).expect("mailbox"))
            }
            (Some(number), User::Rings) => {
                let rings = Rings::open_with(&port.open(), number, OPTIONS).expect("rings");
                Way::Rings(rings.receiver, Vec::new())
            }
            (None, User::Stock) => {
                let client = client();
                client.listen_for_doorbells(first, last).expect("doorbells");
                Way::StockDoorbells(client)
            }
            (None, _) => {
                let doorbells = Doorbells::open(&port.open()).expect("doorbells");
                doorbells.add(Range::new(first..=last)).expect("range");
                Way::Doorbells(doorbells)
            }
        };
        Self {
            user,
            queue: (Receiver::Host(port.index), mailbox),
            way,
            has_sources: rig.queues_doorbells(),
            fetched: Vec::new(),
        }
    }

    /// Adds what has come to `fetched`. Rings keep their buffers until [`Self::release`].
    pub fn fetch(&mut self) {
        let (queue, fetched) = (self.queue, &mut self.fetched);
        let doorbell = |source, info| item(queue, source, (Key::Doorbell(info), Content::None));
        match &mut self.way {
            Way::StockMessages(client) => {
                while let Ok(buffer) = client.receive(Duration::ZERO) {
                    fetched.push(item(queue, None, examine(&buffer, None)));
                }
            }
            Way::StockDoorbells(client) => {
                while let Ok(bell) = client.next_doorbell(Duration::ZERO) {
                    fetched.push(doorbell(self.has_sources.then_some(bell.source), bell.info));
                }
            }
            Way::Plain(mailbox) => {
                let mut buffer = MessageBuffer::new();
                while mailbox.wait(AT_ONCE).expect("poll") {
                    fetched.extend(items(queue, mailbox.receive(&mut buffer).expect("read")));
                }
            }
            Way::Rings(receiver, seen) => {
                let held: Vec<_> = receiver
                    .arrivals()
                    .flat_map(|it| items(queue, it))
                    .collect();
                assert!(
                    held.starts_with(seen),
                    "changed while held: {seen:x?} became {held:x?}"
                );
                fetched.extend(&held[seen.len()..]);
                *seen = held;
            }
            Way::Doorbells(doorbells) => {
                let mut batch = Batch::new(4);
                while doorbells.wait(AT_ONCE).expect("poll") {
                    for record in doorbells.receive(&mut batch).expect("read") {
                        fetched.push(match record {
                            Record::Doorbell(bell) => doorbell(bell.source, bell.info),
                            Record::Lost { .. } => item(queue, None, GAP),
                        });
                    }
                }
            }
        }
    }

    pub fn release(&mut self) {
        if let Way::Rings(receiver, seen) = &mut self.way {
            receiver.release(seen.drain(..).filter(|item| item.key != Key::Gap).count());
        }
    }
}

const GAP: (Key, Content) = (Key::Gap, Content::None);

fn item((receiver, mailbox): Queue, source: Option<u16>, (key, content): (Key, Content)) -> Item {
    let lane = Lane {
        source,
        receiver,
        mailbox,
    };
    Item { key, lane, content }
}

fn items(queue: Queue, message: Message) -> impl Iterator<Item = Item> + use<> {
    let gap = message.is_after_loss().then(|| item(queue, None, GAP));
    let examined = examine(message.data(), message.length());
    gap.into_iter()
        .chain([item(queue, message.source(), examined)])
}

/// A message ends where its pattern does, which must be at the length that was `told`, if any.
fn examine(buffer: &[u8], told: Option<usize>) -> (Key, Content) {
    static ZEROS: [u8; LARGEST_MESSAGE] = [0; LARGEST_MESSAGE];
    let words = buffer
        .as_chunks()
        .0
        .iter()
        .map(|word| u32::from_be_bytes(*word));
    let seed = words.clone().next().expect("an empty message");
    let pattern = std::iter::successors(Some(seed), |word| Some(word.wrapping_add(0x9e37_79b1)));
    // Rounding down drops a last word of the pattern that happens to be zero like the rest.
    let length = words
        .zip(pattern)
        .take_while(|(found, word)| found == word)
        .count()
        / 2
        * 8;
    let clean = match told {
        Some(told) => told == length,
        None => buffer[length..] == ZEROS[length..],
    };
    (Key::Message(seed), Content::Pattern { length, clean })
}
