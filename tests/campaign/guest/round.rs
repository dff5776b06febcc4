// SPDX-License-Identifier: GPL-2.0

//! Runs a plan, lets the rack come to rest, and has the streams judge what happened.

use std::sync::Arc;
use std::thread::sleep;
use std::time::{Duration, Instant};

use testkit::{Controller, simctl};

use crate::crew::{Crew, Shared};
use crate::device::{Event, Srio};
use crate::fault::Harm;
use crate::ledger::Arrivals;
use crate::plan::{Path, Plan};
use crate::rig::Rig;
use crate::stream::Evidence;
use crate::verdict::Verdict;

/// For scheduling the faults and waking the streams.
const PREPARATION: Duration = Duration::from_micros(500);
/// Longer than the driver takes to notice a fault on an idle link.
const NOTICING: Duration = Duration::from_millis(12);
/// Longer than its longest pause between two repairs.
const HEALING: Duration = Duration::from_secs(1);
/// For packets that nobody waits for to land, and for a controller that is polled.
const LANDING: Duration = Duration::from_millis(3);
/// The hardware's own time-out is at most this many of the driver's.
const ASSEMBLY_TIMEOUTS: u32 = 12;

pub struct Referee<'a, 'b> {
    rig: &'a Rig,
    streams: &'a [Shared<'b>],
    crew: Crew,
    logs: Vec<Srio>,
    settings: [(u32, u32); 5],
    lost: u64,
    /// The length of the simulator's list.
    violations: usize,
}

impl<'a, 'b> Referee<'a, 'b> {
    pub fn new(rig: &'a Rig, streams: &'a [Shared<'b>], crew: Crew) -> Self {
        Self {
            rig,
            streams,
            crew,
            logs: rig.ports.iter().map(Srio::open).collect(),
            settings: rig.settings(),
            lost: 0,
            violations: simctl("violations").len(),
        }
    }

    pub fn prepare(&self, plan: &Plan) {
        for stream in self.streams {
            stream.lock().unwrap().prepare(plan);
        }
    }

    pub fn play(&mut self, mut plan: Plan, verdict: &mut Verdict) -> Arc<Plan> {
        plan.origin = Instant::now() + PREPARATION;
        let plan = Arc::new(plan);
        self.crew.start(&plan);
        plan.inject(self.rig);
        if !self.crew.wait() {
            verdict.object("stalled: a call has not returned".into());
        } else if self.come_to_rest(&plan, verdict) {
            self.judge(&plan, verdict);
        }
        // They fail the run in any case, but only here can they be told with their faults.
        for violation in simctl("violations")[self.violations..].lines() {
            verdict.object(format!("forbidden: {violation}"));
        }
        plan
    }

    pub fn is_harmful(&self, plan: &Plan) -> bool {
        self.rig
            .cards()
            .any(|card| plan.may_fail(Path::Request(card)))
    }

    fn come_to_rest(&self, plan: &Plan, verdict: &mut Verdict) -> bool {
        // Twice, since the first read can be what reveals a fault.
        for _ in 0..if self.is_harmful(plan) { 2 } else { 0 } {
            sleep(NOTICING);
            if let Some(port) = self.rig.ports.iter().find(|port| !port.heals(HEALING)) {
                verdict.object(format!("not healed: {}", port.describe()));
                return false;
            }
        }
        // Half a message keeps its mailbox busy until the hardware gives up on the rest.
        if plan.may_lose_inbound(self.rig) {
            sleep(self.rig.response_timeout * ASSEMBLY_TIMEOUTS);
        }
        sleep(LANDING);
        true
    }

    fn judge(&mut self, plan: &Plan, verdict: &mut Verdict) {
        let mut evidence = self.gather(plan);
        for stream in self.streams {
            stream.lock().unwrap().judge(plan, &mut evidence, verdict);
        }
        for stream in self.streams {
            stream.lock().unwrap().carry_over(&evidence.arrivals);
        }
        evidence.arrivals.close(verdict);

        let has = |kind| plan.faults().any(|fault| fault.kind == kind);
        for (port, event) in &evidence.events {
            let mut cards = self.rig.ports[*port].cards.into_iter();
            let explained = match *event {
                Event::Undelivered(_) | Event::Overwritten => false,
                Event::LocalReset => has("reset-host"),
                Event::Tampering => has("tamper"),
                // The switch also holds packets for a card that its reset has put out of step.
                Event::StuckPort(at) => cards.any(|card| {
                    card.switch_port() == at && (plan.is_stuck(card) || has("reset-switch"))
                }),
            };
            if !explained {
                verdict.object(format!("false record: {event:?} on port {port}"));
            }
        }
        // Another fault can lose the write that tampers, or undo it.
        let spares = |harm| matches!(harm, Harm::None | Harm::Slow(_) | Harm::Late { .. });
        if has("tamper")
            && plan.faults().any(|fault| spares(fault.harm))
            && !evidence
                .events
                .iter()
                .any(|(_, event)| *event == Event::Tampering)
        {
            verdict.object("not recorded: the tampering".into());
        }
        if plan.faults().next().is_some() {
            let (before, after) = (self.settings, self.rig.settings());
            if before != after {
                verdict.object(format!("not restored: {before:x?} became {after:x?}"));
            }
        }
    }

    fn gather(&mut self, plan: &Plan) -> Evidence {
        let mut arrivals =
            Arrivals::new(self.rig.cards().flat_map(|card| card.arrivals()).collect());
        for stream in self.streams {
            stream.lock().unwrap().gather(&mut arrivals);
        }
        let mut events = Vec::new();
        for (port, log) in self.logs.iter().enumerate() {
            events.extend(log.events().into_iter().map(|event| (port, event)));
        }
        let mut written_off = 0;
        if plan.may_lose_inbound(self.rig) {
            let lost = self.rig.statistic("messages_lost");
            written_off = lost - std::mem::replace(&mut self.lost, lost);
        }
        // A C645x's reset wipes the memory that held them, so nothing is left to count.
        let was_reset = events.iter().any(|(_, event)| *event == Event::LocalReset);
        if was_reset && self.rig.controller == Controller::C645x {
            written_off = u64::MAX;
        }
        Evidence {
            arrivals,
            events,
            written_off,
        }
    }
}
