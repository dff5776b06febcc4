// SPDX-License-Identifier: GPL-2.0

//! The host's side of what the cards send. It fetches only now and then, so that faults find
//! messages in the driver, and buffers in a program's hands.

use super::inbox::Inbox;
use crate::ledger::{Arrivals, Key};
use crate::plan::Plan;
use crate::rig::{Port, Rig};
use crate::stream::{Evidence, Stream};
use crate::turn::User;
use crate::verdict::Verdict;
use testkit::random::Random;

/// A mark comes with the next message, which may be in a later round than its cause.
#[derive(Clone, Copy, PartialEq)]
enum NextMark {
    Forbidden,
    Allowed,
    Owed,
}

pub struct Receivers<'a> {
    rig: &'a Rig,
    port: &'a Port,
    /// One for each mailbox, and one for the doorbells.
    inboxes: Vec<(Inbox, NextMark)>,
}

impl<'a> Receivers<'a> {
    pub fn new(rig: &'a Rig, port: &'a Port) -> Self {
        Self {
            rig,
            port,
            inboxes: Vec::new(),
        }
    }
}

impl Stream for Receivers<'_> {
    fn prepare(&mut self, plan: &Plan) {
        self.inboxes
            .retain(|(inbox, _)| inbox.user == plan.turn.receiver(inbox.queue.1));
        for mailbox in self.port.mailboxes.iter().copied().map(Some).chain([None]) {
            if self.inboxes.iter().all(|(it, _)| it.queue.1 != mailbox) {
                let inbox = Inbox::open(self.rig, self.port, mailbox, plan.turn.receiver(mailbox));
                self.inboxes.push((inbox, NextMark::Forbidden));
            }
        }
    }

    fn send(&mut self, _: &Plan, random: &mut Random) {
        for (inbox, _) in &mut self.inboxes {
            inbox.fetch();
            if inbox.user == User::Rings && random.one_in(2) {
                inbox.release();
            }
        }
    }

    fn gather(&mut self, arrivals: &mut Arrivals) {
        for (inbox, _) in &mut self.inboxes {
            inbox.fetch();
            inbox.release();
            arrivals.items.extend(&inbox.fetched);
            if inbox.user != User::Stock {
                arrivals.marking.push(inbox.queue);
            }
        }
    }

    /// Only the marks: the senders claim the rest.
    fn judge(&mut self, plan: &Plan, _: &mut Evidence, verdict: &mut Verdict) {
        let may_lose = plan.may_lose_inbound(self.rig);
        for (inbox, next) in &mut self.inboxes {
            for item in inbox.fetched.drain(..) {
                match (item.key == Key::Gap, *next) {
                    (true, NextMark::Forbidden) if !may_lose => {
                        verdict.object(format!("false mark: in {:?}", inbox.queue));
                    }
                    (false, NextMark::Owed) => {
                        verdict.object(format!("not marked: an earlier loss, by {item:x?}"));
                    }
                    _ => {}
                }
                *next = NextMark::Forbidden;
            }
            if may_lose && *next == NextMark::Forbidden {
                *next = NextMark::Allowed;
            }
        }
    }

    fn carry_over(&mut self, arrivals: &Arrivals) {
        for (inbox, next) in &mut self.inboxes {
            if arrivals.owing.contains(&inbox.queue) {
                *next = NextMark::Owed;
            }
        }
    }
}
