// SPDX-License-Identifier: GPL-2.0

//! One round: its faults, when the load meets them, and what may then fail.

use std::fmt;
use std::thread::sleep;
use std::time::{Duration, Instant};

use testkit::simctl;

use crate::fault::{Action, Fault, Harm};
use crate::rig::{Card, Port, Rig};
use crate::turn::Turn;
use testkit::random::Random;

/// A device that answers within this time works.
const SLOW: Duration = Duration::from_millis(5);
/// Other cards' packets are safe unless their receiver is stuck for 100 ms. The rest of that is
/// for the packets that wait to drain.
const STUCK: Duration = Duration::from_millis(99);
/// From a beat to its fault, at most. A burst of load lasts about this long.
const LEAD_US: usize = 300;

/// The ends of an operation.
#[derive(Clone, Copy, Debug)]
pub enum Path {
    /// A message or a transfer of the host's.
    Data(Card),
    /// Any other request of the host's.
    Request(Card),
    /// A request for the switch on this port.
    Switch(usize),
    /// A message for the host.
    ToMailbox(Card),
    /// Any other request of a card's for the host.
    ToHost(Card),
    Between(Card, Card),
}

pub struct Plan {
    /// With the times at which they start.
    faults: Vec<(Duration, Fault)>,
    /// When the streams send.
    pub beats: Vec<Duration>,
    /// When the last fault is over.
    pub end: Duration,
    /// The cards that get most of the load.
    victims: Vec<Card>,
    pub origin: Instant,
    pub turn: Turn,
}

impl Plan {
    /// Two faults, of which the second meets the first or the recovery from it.
    pub fn draw(kinds: &[&'static str], turn: Turn, rig: &Rig, random: &mut Random) -> Self {
        let mut faults = Vec::<(Duration, Fault)>::new();
        let (mut beats, mut beat) = (Vec::new(), Duration::ZERO);
        while faults.len() < 2 {
            let fault = Fault::draw(random.pick(kinds), rig, random);
            if faults
                .iter()
                .any(|(_, other)| fault.rules_out(other) || other.rules_out(&fault))
            {
                continue;
            }
            let start = beat + Duration::from_micros(random.below(LEAD_US) as u64);
            // A fault with no span of its own lasts until the driver has found it.
            let span = match fault.span().as_micros() as usize {
                0 => 12_000,
                span => span,
            };
            let during = Duration::from_micros(random.below(span) as u64);
            let ending = span.saturating_sub(random.below(LEAD_US)) as u64;
            beats.extend([beat, start + during]);
            beats.extend(
                random
                    .one_in(2)
                    .then(|| start + Duration::from_micros(ending)),
            );
            faults.push((start, fault));
            beat += random.micros(100, 12_000);
        }
        beats.sort();
        let ends = faults.iter().map(|(start, fault)| *start + fault.span());
        Self {
            end: ends.chain(beats.last().copied()).max().unwrap_or_default(),
            beats,
            victims: faults.iter().map(|(_, fault)| fault.card).collect(),
            faults,
            origin: Instant::now(),
            turn,
        }
    }

    /// One beat with no fault, which shows that traffic has resumed.
    pub fn sequel(&self) -> Self {
        Self {
            faults: Vec::new(),
            beats: vec![Duration::ZERO],
            end: Duration::ZERO,
            victims: self.victims.clone(),
            origin: Instant::now(),
            turn: self.turn,
        }
    }

    pub fn faults(&self) -> impl Iterator<Item = &Fault> {
        self.faults.iter().map(|(_, fault)| fault)
    }

    pub fn sleep_until(&self, time: Duration) {
        sleep((self.origin + time).saturating_duration_since(Instant::now()));
    }

    /// Injects the faults, and returns when the last has ended.
    pub fn inject(&self, rig: &Rig) {
        let mut actions = Vec::new();
        for (start, fault) in &self.faults {
            actions.extend(
                fault
                    .actions
                    .iter()
                    .map(|(time, action)| (*start + *time, action)),
            );
        }
        actions.sort_by_key(|(time, _)| *time);
        // Preemption before a command makes it late, and the end of a fault must not overtake it.
        let mut latest = Instant::now();
        for (time, action) in &actions {
            if let Action::Timed(command) = action {
                let due = latest.max(self.origin + *time);
                let delay = due.saturating_duration_since(Instant::now());
                simctl(&format!("after {} {command}", delay.as_nanos()));
                latest = Instant::now() + delay;
            }
        }
        for (time, action) in actions {
            self.sleep_until(time);
            match action {
                Action::Timed(_) => {}
                Action::Direct(command) => drop(simctl(command)),
                Action::RealignCards(port) => rig.ports[*port].realign_cards(),
                Action::SetRoutes(port) => rig.ports[*port].set_routes(rig.host_id),
            }
        }
        self.sleep_until(self.end.max(latest.saturating_duration_since(self.origin)));
    }

    /// A card behind `port` for the next operation.
    pub fn card(&self, port: &Port, random: &mut Random) -> Card {
        match random.pick(&self.victims) {
            victim if victim.port() == port.index && random.one_in(2) => victim,
            _ => random.pick(&port.cards),
        }
    }

    fn on_port(&self, port: usize) -> impl Iterator<Item = &Fault> {
        self.faults()
            .filter(move |fault| fault.card.port() == port || fault.harm == Harm::Controller)
    }

    /// How long packets may wait in the switch. Those for a stalled card block others behind them.
    fn stall(&self, port: usize) -> Duration {
        let stall = |fault: &Fault| match fault.harm {
            Harm::Stall(span) => span,
            _ => Duration::ZERO,
        };
        self.on_port(port).map(stall).sum()
    }

    /// Whether the driver may have dropped what the switch held for `card`.
    pub fn is_stuck(&self, card: Card) -> bool {
        let stalls = |fault: &Fault| fault.card == card && matches!(fault.harm, Harm::Stall(_));
        self.faults().any(stalls) && self.stall(card.port()) >= STUCK
    }

    /// Whether a fault itself loses packets between `card` and its neighbours.
    pub fn cuts_off(&self, card: Card) -> bool {
        self.on_port(card.port()).any(|fault| {
            fault.harm == Harm::Switch || fault.harm == Harm::Card && fault.card == card
        })
    }

    pub fn may_fail(&self, path: Path) -> bool {
        let (port, card) = match path {
            Path::Between(from, to) => {
                return [from, to]
                    .into_iter()
                    .any(|card| self.cuts_off(card) || self.is_stuck(card));
            }
            Path::Data(card) | Path::Request(card) | Path::ToMailbox(card) | Path::ToHost(card) => {
                (card.port(), Some(card))
            }
            Path::Switch(port) => (port, None),
        };
        let stall = self.stall(port);
        let harms = |fault: &Fault| match fault.harm {
            Harm::None => false,
            Harm::Slow(delay) => Some(fault.card) == card && delay + stall > SLOW,
            Harm::Late { outlasted } => match path {
                Path::Request(card) => fault.card == card,
                Path::Data(card) => fault.card == card && !outlasted,
                _ => false,
            },
            // Half a message from that card halts the mailbox, which refuses others until restarted.
            Harm::Card => Some(fault.card) == card || matches!(path, Path::ToMailbox(_)),
            Harm::Stall(_) => stall > SLOW,
            Harm::Link | Harm::Switch | Harm::Controller => true,
        };
        self.on_port(port).any(harms)
    }

    pub fn may_lose_inbound(&self, rig: &Rig) -> bool {
        rig.cards().any(|card| self.may_fail(Path::ToMailbox(card)))
    }

    /// The setting that makes a card wait out the faults. It waits longer where it must succeed.
    pub fn patience(&self, path: Path) -> String {
        let margin = Duration::from_millis(if self.may_fail(path) { 40 } else { 2000 });
        let left = (self.origin + self.end).saturating_duration_since(Instant::now());
        format!("timeout={}", (left + margin).as_nanos())
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let senders = [0, 1].map(|mailbox| self.turn.sender(mailbox));
        let receivers = [Some(0), Some(1), None].map(|mailbox| self.turn.receiver(mailbox));
        writeln!(f, "  {senders:?} send, {receivers:?} receive")?;
        for (start, fault) in &self.faults {
            for (time, action) in &fault.actions {
                writeln!(f, "  {:>9} us  {action:?}", (*start + *time).as_micros())?;
            }
        }
        Ok(())
    }
}
