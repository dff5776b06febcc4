// SPDX-License-Identifier: GPL-2.0

//! A message arrives whole and at most once, and is not given up lightly.

use std::thread::sleep;
use std::time::{Duration, Instant};

use testkit::client::{ENTRIES, Interrupts};
use testkit::record::UNDELIVERED;
use testkit::{simctl, stat};

use crate::card::{Card, NODE1, NODE2};
use crate::device::{MESSAGE, REJECTED, TIMED_OUT};
use crate::rig::{Kind, Rig, until};
use crate::time::{after, ms};

/// Just within the second for which a peer may refuse.
const REFUSAL: Duration = ms(900);

fn refuse_for(card: Card, time: Duration) {
    card.run("answer", "retry 100");
    after(time, &format!("answer {} retry 0", card.name));
}

pub fn patience() {
    let mut rig = Rig::new();
    for percent in [100, 50, 90, 99] {
        let refused = stat("node1", "requests_refused");
        match percent {
            100 => refuse_for(NODE1, REFUSAL),
            _ => drop(NODE1.run("answer", &format!("retry {percent}"))),
        }
        let before = rig.results("messages");
        let messages = rig.send_many(NODE1, 18);
        let mut doorbells = rig.queue_doorbells(NODE1, 5);
        let (last, _, result) = rig.ring(NODE1, Interrupts::On);
        doorbells.push(last);
        assert_eq!(result, 0, "a doorbell at {percent} %");
        rig.failures("messages", before, messages.len());
        rig.assert_arrived(&messages);
        rig.assert_arrived(&doorbells);
        assert!(stat("node1", "requests_refused") > refused);
    }
    NODE1.behave();
}

/// Slots complete in order, so the busy peer's must not keep the ring from turning.
pub fn others_go_on() {
    let mut rig = Rig::new();
    NODE1.run("answer", "retry 100");
    let (began, before) = (Instant::now(), rig.results("messages"));
    let held = [rig.send_many(NODE1, 6), rig.queue_doorbells(NODE1, 2)];
    let others: Vec<_> = (0..3 * ENTRIES).map(|_| rig.send(NODE2, 512)).collect();
    rig.failures("messages", before, others.len());
    let took = began.elapsed();
    assert!(took < ms(100), "the other card's messages took {took:?}");
    rig.assert_arrived(&others);

    let began = Instant::now();
    rig.assert_works(NODE2);
    assert!(began.elapsed() < ms(20), "{:?}", began.elapsed());

    NODE1.behave();
    rig.failures("messages", before, others.len() + held[0].len());
    until("the doorbells", || rig.arrivals(&held[1]).len() == 2);
    held.iter().for_each(|items| rig.assert_arrived(items));
}

/// Whichever of two busy peers has room first is served, while the other still refuses.
pub fn turns() {
    let mut rig = Rig::new();
    let cards = [NODE1, NODE2];
    for early in [0, 1] {
        refuse_for(cards[early], ms(50));
        cards[1 - early].run("answer", "retry 100");
        let (began, before) = (Instant::now(), rig.results("messages"));
        let messages = cards.map(|card| rig.send_many(card, 6));
        let doorbells = cards.map(|card| rig.queue_doorbells(card, 3));
        for (turn, index) in [early, 1 - early].into_iter().enumerate() {
            rig.failures("messages", before, 6 * (turn + 1));
            rig.assert_arrived(&messages[index]);
            until("doorbells", || rig.arrivals(&doorbells[index]).len() == 3);
            rig.assert_arrived(&doorbells[index]);
            assert!(began.elapsed() < REFUSAL, "{:?}", began.elapsed());
            cards[1 - early].behave();
        }
    }
}

pub fn one_failure() {
    let mut rig = Rig::new();
    for reason in [REJECTED, TIMED_OUT] {
        if reason == REJECTED {
            NODE1.delay_once(ms(3));
            NODE1.run("answer", "error 100 count=1");
        } else {
            NODE1.run("mute", "on");
        }
        let (number, before) = (rig.client.status().sent, rig.results("messages"));
        let lost = rig.send(NODE1, 64);
        after(ms(1), "mute node1 off");
        let untried = rig.send_many(NODE1, 12);
        assert_eq!(rig.failures("messages", before, 13), 1, "reason {reason}");
        let records = rig.device.take(UNDELIVERED);
        assert_eq!(records, [[MESSAGE, reason, 1, 0, number]]);
        assert_eq!(rig.arrivals(&[lost]), []);
        rig.assert_arrived(&untried);
    }
}

pub fn dead_peer() {
    const COUNT: usize = 60;
    let mut rig = Rig::new();
    NODE1.run("mute", "on");
    let (first, before) = (rig.client.status().sent, rig.results("messages"));
    let began = Instant::now();
    let mut lost = rig.send_many(NODE1, COUNT);
    assert_eq!(rig.failures("messages", before, COUNT), COUNT as u64);
    // A time-out for each would take seven times as long.
    assert!(began.elapsed() < ms(1000), "{:?}", began.elapsed());
    let records = rig.device.take(UNDELIVERED);
    let mut numbers: Vec<_> = records.iter().map(|record| record[4]).collect();
    numbers.sort();
    assert_eq!(numbers, Vec::from_iter((first..).take(COUNT)));
    NODE1.behave();
    rig.assert_works(NODE1);

    NODE1.run("answer", "retry 100");
    let (began, before) = (Instant::now(), rig.results("messages"));
    lost.push(rig.send(NODE1, 64));
    assert_ne!(rig.attempt(Kind::Doorbell, NODE1), 0);
    assert!(began.elapsed() >= ms(1000), "{:?}", began.elapsed());
    assert_eq!(rig.failures("messages", before, 1), 1);
    NODE1.behave();
    rig.assert_works(NODE1);
    assert_eq!(rig.arrivals(&lost), []);
}

fn pull_the_link(rig: &Rig) {
    simctl("link host down");
    until("the link to drop", || !rig.is_up());
    simctl("link host up");
    until("the link", || rig.is_up());
}

/// The card keeps the first half of one message, and refuses that of the next for a moment.
pub fn cut_message() {
    let mut rig = Rig::new();
    for link_fails in [true, true, false] {
        NODE1.run("mute", "on after=8");
        let before = rig.results("messages");
        let cut = rig.send(NODE1, 4096);
        sleep(ms(1));
        if link_fails {
            pull_the_link(&rig);
        }
        assert_eq!(rig.failures("messages", before, 1), 1);
        assert_eq!(rig.device.take(UNDELIVERED).len(), 1);
        NODE1.behave();

        NODE1.run("answer", "retry 100 count=8");
        let next = rig.send(NODE1, 4096);
        rig.failures("messages", before, 2);
        rig.assert_arrived(&[next]);
        assert_eq!(rig.arrivals(&[cut]), []);
    }
}

/// Has a message fail on a card that falls silent after `segments`.
fn lose(rig: &mut Rig, length: usize, segments: u32) {
    NODE1.run("mute", &format!("on after={segments}"));
    let before = rig.results("messages");
    rig.send(NODE1, length);
    assert_eq!(rig.failures("messages", before, 1), 1);
    rig.device.take(UNDELIVERED);
    NODE1.behave();
}

/// A message must arrive whole although its first `segments`, of which the card may still have
/// older ones, come last.
fn assert_is_not_joined(rig: &mut Rig, length: usize, segments: u32) {
    NODE1.run("answer", &format!("retry 100 count={segments}"));
    let before = rig.results("messages");
    let next = rig.send(NODE1, length);
    rig.failures("messages", before, 1);
    rig.assert_arrived(&[next]);
}

/// The same with a second failure between them, which has another cause.
pub fn cut_message_then_another() {
    let mut rig = Rig::new();
    for link_fails in [true, false] {
        lose(&mut rig, 4096, 8);
        if link_fails {
            pull_the_link(&rig);
        } else {
            assert_eq!(rig.attempt(Kind::Message, NODE1), 0);
        }
        lose(&mut rig, 4096, 0);
        assert_is_not_joined(&mut rig, 4096, 8);
    }
}

/// In shorter segments, a message can have as many as a longer one that was cut.
pub fn cut_messages_of_two_sizes() {
    let mut rig = Rig::new();
    lose(&mut rig, 512, 1);
    assert_eq!(rig.attempt(Kind::Message, NODE1), 0);
    lose(&mut rig, 1024, 2);
    assert_is_not_joined(&mut rig, 512, 2);
}
