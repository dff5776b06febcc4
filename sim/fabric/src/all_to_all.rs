// SPDX-License-Identifier: GPL-2.0

//! The schedule and the verdicts of an `all-to-all` command.
//!
//! It runs in rounds. In each, every endpoint sends one probe, and the round ends when all have
//! been answered or the time is up. So the load on the fabric is bounded, whatever its size.

use std::collections::HashMap;
use std::fmt::Write;

use crate::probe::{Probe, Sighting};
use crate::text::lines;
use crate::{DeviceId, Random, Status, Ticket, Time};

/// Failures that are printed.
const LISTED: usize = 10;

pub(crate) struct Member {
    pub device: DeviceId,
    pub name: String,
    pub id: Option<u16>,
}

/// A probe on its way.
struct Attempt {
    to: usize,
    takers: Vec<DeviceId>,
    status: Option<Status>,
}

pub(crate) struct AllToAll {
    pub ticket: Ticket,
    pub timeout: Time,
    members: Vec<Member>,
    /// For each member, why it can be no end of a pair.
    unfit: Vec<Option<String>>,
    /// For each member, how many places after it its target is in each round.
    distances: Vec<Vec<u16>>,
    /// Those that have begun.
    rounds: u16,
    attempts: Vec<Option<Attempt>>,
    unanswered: usize,
    done: u64,
    failed: u64,
    failures: String,
}

impl AllToAll {
    pub fn new(
        ticket: Ticket,
        timeout: Time,
        members: Vec<Member>,
        sample: Option<usize>,
        mut random: Random,
    ) -> Self {
        let distances = |_| {
            let mut all: Vec<u16> = (1..members.len() as u16).collect();
            if let Some(sample) = sample.filter(|&sample| sample < all.len()) {
                for place in 0..sample {
                    let other = place + random.below((all.len() - place) as u64) as usize;
                    all.swap(place, other);
                }
                all.truncate(sample);
            }
            all
        };
        Self {
            ticket,
            timeout,
            unfit: unfit(&members),
            distances: members.iter().map(distances).collect(),
            rounds: 0,
            attempts: members.iter().map(|_| None).collect(),
            members,
            unanswered: 0,
            done: 0,
            failed: 0,
            failures: String::new(),
        }
    }

    pub fn rounds(&self) -> u16 {
        self.rounds
    }

    /// Begins a round, unless all are over. `send` gets the sender and the destination id, and
    /// returns whether the probe was queued.
    pub fn begin_round(&mut self, mut send: impl FnMut(DeviceId, u16, Probe) -> bool) -> bool {
        let round = usize::from(self.rounds);
        if self.distances.first().is_none_or(|all| round == all.len()) {
            return false;
        }
        self.rounds += 1;
        for from in 0..self.members.len() {
            let to = (from + usize::from(self.distances[from][round])) % self.members.len();
            let probe = Probe {
                command: self.ticket,
                round: self.rounds,
                sender: from as u16,
            };
            let sender = self.members[from].device;
            if let Some(cause) = self.unfit[from].as_ref().or(self.unfit[to].as_ref()) {
                self.fail(from, to, &cause.clone());
            } else if self.members[to]
                .id
                .is_some_and(|id| send(sender, id, probe))
            {
                self.unanswered += 1;
                self.attempts[from] = Some(Attempt {
                    to,
                    takers: Vec::new(),
                    status: None,
                });
            } else {
                self.fail(from, to, "the sender's link is down or stuck");
            }
        }
        true
    }

    pub fn note(&mut self, probe: Probe, sighting: Sighting) {
        let current = (probe.command, probe.round) == (self.ticket, self.rounds);
        let attempt = self.attempts.get_mut(usize::from(probe.sender));
        match (attempt.filter(|_| current), sighting) {
            (Some(Some(attempt)), Sighting::TakenBy(device)) => attempt.takers.push(device),
            (Some(Some(attempt)), Sighting::Answered(status)) => {
                attempt.status = Some(status);
                self.unanswered -= 1;
            }
            _ => {}
        }
    }

    pub fn all_answered(&self) -> bool {
        self.unanswered == 0
    }

    /// `name` is that of any device, since a probe may end at one that takes no part.
    pub fn end_round(&mut self, name: impl Fn(DeviceId) -> String) {
        self.unanswered = 0;
        for from in 0..self.members.len() {
            let Some(Attempt { to, takers, status }) = self.attempts[from].take() else {
                continue;
            };
            let cause = match (&takers[..], status) {
                (&[taker], _) if taker != self.members[to].device => {
                    format!("arrived at {}", name(taker))
                }
                ([_], Some(Status::Done)) => {
                    self.done += 1;
                    continue;
                }
                ([_, _, ..], _) => format!("arrived {} times", takers.len()),
                (_, Some(Status::Error | Status::Retry)) => "was refused".into(),
                ([], _) => "did not arrive".into(),
                ([_], None) => "arrived, but no response came back".into(),
            };
            self.fail(from, to, &cause);
        }
    }

    fn fail(&mut self, from: usize, to: usize, cause: &str) {
        self.failed += 1;
        if self.failed <= LISTED as u64 {
            let [from, to] = [from, to].map(|member| &self.members[member].name);
            _ = writeln!(self.failures, "{from} > {to}: {cause}");
        }
    }

    pub fn report(&self) -> String {
        lines([("done", self.done), ("failed", self.failed)]) + &self.failures
    }
}

fn unfit(members: &[Member]) -> Vec<Option<String>> {
    let mut owners: HashMap<_, Vec<_>> = HashMap::new();
    for member in members {
        owners.entry(member.id).or_default().push(&member.name);
    }
    let cause = |Member { name, id, .. }: &Member| {
        let Some(number) = id else {
            return Some(format!("{name} has no id"));
        };
        let twin = owners[id].iter().find(|&&other| other != name)?;
        Some(format!("{name} shares id {number} with {twin}"))
    };
    members.iter().map(cause).collect()
}
