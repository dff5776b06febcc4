// SPDX-License-Identifier: GPL-2.0

//! Requests of every kind, each with content of its own, judged by what reaches the card.

use std::fs;
use std::thread::sleep;
use std::time::{Duration, Instant};

use libc::{EINPROGRESS, EIO, ETIMEDOUT};
use testkit::client::{ENTRIES, Interrupts};
use testkit::mport::ENDPOINT;
use testkit::mport::register::COMPONENT_TAG;
use testkit::record::{TAMPERING, UNDELIVERED};
use testkit::sim::peek;
use testkit::system::{PORTS, attribute, number};
use testkit::traffic::assert_holds;
use testkit::transfer::Method;
use testkit::{Client, Mport, errno, pattern, scan};

use crate::card::{Card, NODE1, NODE2, NODE3, crc32};
use crate::device::{Device, Words};
use crate::time::{ms, us};

/// Each is one packet.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    RegisterRead,
    RegisterWrite,
    Doorbell,
    Atomic,
    Read,
    Write,
    Message,
}

pub const KINDS: [Kind; 7] = [
    Kind::RegisterRead,
    Kind::RegisterWrite,
    Kind::Doorbell,
    Kind::Atomic,
    Kind::Read,
    Kind::Write,
    Kind::Message,
];

/// A message or a doorbell, as the log of its card would show it.
#[derive(Clone, Debug, PartialEq)]
pub struct Item(Card, String);

/// Longer than all of the driver's own waits.
const LIMIT: Duration = ms(10_000);

/// Waits for `condition`, and notices it within an eighth of the time that it took.
#[track_caller]
pub fn until(what: &str, mut condition: impl FnMut() -> bool) {
    let began = Instant::now();
    while !condition() {
        assert!(began.elapsed() < LIMIT, "gave up waiting for {what}");
        sleep(us(100).max(began.elapsed() / 8));
    }
}

pub fn sleep_until(time: Instant) {
    sleep(time.saturating_duration_since(Instant::now()));
}

/// One port. It uses the mailbox that has the port's number.
pub struct Rig {
    pub port: Mport,
    pub client: Client,
    pub device: Device,
    /// The response time-out.
    pub timeout: Duration,
    index: u8,
    cards: Vec<Card>,
    serial: u32,
    /// Sent, and not yet seen to arrive.
    underway: Vec<Item>,
    arrived: Vec<Item>,
}

impl Rig {
    /// Scans the backplane.
    pub fn new() -> Self {
        scan();
        Self::on(0, &[NODE1, NODE2, NODE3])
    }

    pub fn on(index: u8, cards: &[Card]) -> Self {
        for card in cards {
            card.run("set", "echo off");
            card.run("received", "");
        }
        let mut rig = Self {
            port: Mport::open_id(index).unwrap(),
            client: Client::open_id(index).unwrap(),
            device: Device::open(index),
            timeout: Duration::ZERO,
            index,
            cards: cards.into(),
            serial: 0,
            underway: Vec::new(),
            arrived: Vec::new(),
        };
        rig.client.open_rx(index.into(), ENTRIES).unwrap();
        rig.client.open_tx(index.into(), ENTRIES).unwrap();
        let first = rig.first_doorbell();
        rig.client.listen_for_doorbells(first, first + 15).unwrap();
        rig.timeout = us(rig.number("link_settings/response_timeout_us"));
        // These are of earlier checks.
        rig.device.take(UNDELIVERED);
        rig.device.take(TAMPERING);
        rig
    }

    /// The hardware does not tell on which port a doorbell came, so each has 16 of its own.
    fn first_doorbell(&self) -> u16 {
        0x20 * u16::from(self.index)
    }

    pub fn show(&self, file: &str) -> String {
        attribute(format!("{PORTS}/rapidio{}/{file}", self.index))
    }

    pub fn number(&self, file: &str) -> u64 {
        number(&self.show(file))
    }

    pub fn store(&self, file: &str, value: &str) {
        fs::write(format!("{PORTS}/rapidio{}/{file}", self.index), value).expect(file);
    }

    /// A Freescale controller makes no transfers without a DMA channel.
    pub fn can(&self, kind: Kind) -> bool {
        !matches!(kind, Kind::Read | Kind::Write) || self.port.properties().unwrap().flags != 0
    }

    pub fn is_up(&self) -> bool {
        self.show("link/state") == "up"
    }

    pub fn resets(&self) -> u64 {
        self.number("link_counters/local_resets")
    }

    /// Waits until the driver has seen that many resets, and the link is up.
    #[track_caller]
    pub fn await_reset(&self, count: u64) {
        until("the reset to be noticed", || self.resets() >= count);
        until("the link", || self.is_up());
    }

    /// How many `messages` or `doorbells` have been acknowledged, and how many have failed.
    pub fn results(&self, what: &str) -> [u64; 2] {
        ["sent", "failed"].map(|end| self.number(&format!("statistics/{what}_{end}")))
    }

    /// Waits for `count` more results than `before`, and returns how many are failures.
    #[track_caller]
    pub fn failures(&self, what: &str, before: [u64; 2], count: usize) -> u64 {
        let mut now = before;
        until("the results", || {
            now = self.results(what);
            now[0] + now[1] >= before[0] + before[1] + count as u64
        });
        now[1] - before[1]
    }

    fn next_serial(&mut self) -> u32 {
        self.serial += 1;
        self.serial
    }

    fn expect(&mut self, card: Card, line: String) -> Item {
        self.underway.push(Item(card, line.clone()));
        Item(card, line)
    }

    /// Queues a message, whose result is for the statistics to tell.
    pub fn send(&mut self, card: Card, length: usize) -> Item {
        let message = pattern(self.next_serial(), length);
        let _ = self.client.send(card.id, &message);
        let (mailbox, crc) = (self.index, crc32(&message));
        let head = u64::from_be_bytes(*message.first_chunk().unwrap());
        let content = format!("length={length} crc32={crc:08x} head={head:016x}");
        self.expect(card, format!("message mailbox={mailbox} {content}"))
    }

    /// Queues messages of one segment and of several.
    pub fn send_many(&mut self, card: Card, count: usize) -> Vec<Item> {
        let lengths = [4096, 8, 256, 512, 2048, 64].into_iter().cycle();
        (lengths.take(count).map(|length| self.send(card, length))).collect()
    }

    /// Also returns the doorbell's information, and the call's errno.
    pub fn ring(&mut self, card: Card, interrupts: Interrupts) -> (Item, u16, i32) {
        let info = self.next_serial() as u16;
        let result = self.client.ring_with(interrupts, card.id, info, 1).unwrap()[0];
        let item = self.expect(card, format!("doorbell info={info:#06x}"));
        (item, info, result)
    }

    /// Rings with interrupts off.
    pub fn queue_doorbells(&mut self, card: Card, count: usize) -> Vec<Item> {
        let queue = |_| {
            let (item, _, result) = self.ring(card, Interrupts::Off);
            assert_eq!(result, EINPROGRESS);
            item
        };
        (0..count).map(queue).collect()
    }

    /// Reads the cards' logs. All that is in them must have been sent there, and not come before.
    #[track_caller]
    fn collect(&mut self) {
        for &card in &self.cards {
            for line in card.run("received", "").lines() {
                // The source is wrong for a moment if a card has changed the host's id.
                let words = line.split(' ').filter(|word| !word.starts_with("source="));
                let item = Item(card, Vec::from_iter(words).join(" "));
                assert!(!self.arrived.contains(&item), "twice: {item:?}");
                match self.underway.iter().position(|sent| *sent == item) {
                    Some(index) => self.arrived.push(self.underway.remove(index)),
                    None => panic!("nobody sent {item:?}"),
                }
            }
        }
    }

    /// Those of `items` that have arrived, in the order in which they did.
    #[track_caller]
    pub fn arrivals(&mut self, items: &[Item]) -> Vec<Item> {
        self.collect();
        let wanted = self.arrived.iter().filter(|item| items.contains(item));
        wanted.cloned().collect()
    }

    #[track_caller]
    pub fn assert_arrived(&mut self, items: &[Item]) {
        let arrivals = self.arrivals(items);
        let failures = self.device.take(UNDELIVERED);
        assert_eq!(arrivals.len(), items.len(), "arrivals; {failures:?} failed");
        assert_eq!(arrivals, items, "the order");
        assert_eq!(failures, [] as [Words; 0], "records of failures");
    }

    /// Makes one request, and returns its errno or 0. Whatever that claims must be true.
    #[track_caller]
    pub fn attempt(&mut self, kind: Kind, card: Card) -> i32 {
        const LENGTH: usize = 64;
        let (serial, id) = (self.next_serial(), card.id);
        let address = 0x1000 + u64::from(serial % 16) * 256;
        let data = pattern(serial, LENGTH);
        let (result, is_done) = match kind {
            Kind::RegisterRead => {
                card.run("poke", &format!("{COMPONENT_TAG} {serial}"));
                let read = self.port.read(id, ENDPOINT, COMPONENT_TAG);
                let is_right = read.as_ref().is_ok_and(|&value| value == serial);
                (errno(read), is_right)
            }
            Kind::RegisterWrite => (
                errno(self.port.write(id, ENDPOINT, COMPONENT_TAG, serial)),
                peek(card.name, COMPONENT_TAG) == serial,
            ),
            Kind::Doorbell => {
                let (item, _, result) = self.ring(card, Interrupts::On);
                (result, !self.arrivals(&[item]).is_empty())
            }
            Kind::Atomic => {
                card.fill(address, 4, serial);
                let old = self.device.increment((id, address));
                let is_right = old.as_ref().is_ok_and(|&value| value == serial);
                let (result, word) = (errno(old), card.word(address));
                let is_done = word == serial + 1;
                assert!(
                    word == serial || (is_done && matches!(result, 0 | ETIMEDOUT)),
                    "an increment with errno {result} has turned {serial} into {word}"
                );
                (result, is_right && is_done)
            }
            Kind::Read => {
                card.fill(address, LENGTH, serial);
                let mut read = vec![0; LENGTH];
                let result = errno(self.port.read_memory((id, address), &mut read));
                (result, read == data)
            }
            Kind::Write => (
                errno(
                    self.port
                        .write_memory((id, address), &data, Method::Default),
                ),
                card.holds(address, &data),
            ),
            Kind::Message => {
                let before = self.results("messages");
                let item = self.send(card, LENGTH);
                let failed = self.failures("messages", before, 1) != 0;
                self.device.take(UNDELIVERED);
                let is_done = !self.arrivals(&[item]).is_empty();
                (if failed { EIO } else { 0 }, is_done)
            }
        };
        assert!(
            result != 0 || is_done,
            "{kind:?} on {card:?}: a false success"
        );
        result
    }

    #[track_caller]
    pub fn assert_works(&mut self, card: Card) {
        for kind in KINDS {
            if self.can(kind) {
                assert_eq!(self.attempt(kind, card), 0, "{kind:?} on {card:?}");
            }
        }
    }

    /// A message and a doorbell from `card` reach the client.
    #[track_caller]
    pub fn assert_receives(&mut self, card: Card) {
        let (seed, mailbox) = (self.next_serial(), self.index);
        card.send("message", &format!("0 {mailbox} 1024 seed={seed}"));
        let message = self.client.receive(LIMIT).expect("no message");
        assert_holds(&message, &pattern(seed, 1024));
        let info = self.first_doorbell() + seed as u16 % 16;
        card.send("doorbell", &format!("0 {info}"));
        let doorbell = self.client.next_doorbell(LIMIT).expect("no doorbell");
        assert_eq!(doorbell.info, info);
    }
}

/// Every check ends by looking for stray arrivals, and for false alarms of tampering.
impl Drop for Rig {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            sleep(ms(25));
            self.collect();
            let alarms = self.device.take(TAMPERING);
            assert!(alarms.is_empty(), "nobody tampered: {alarms:x?}");
        }
    }
}
