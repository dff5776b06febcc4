// SPDX-License-Identifier: GPL-2.0

//! Notices a card that has been reset or reinserted, and puts it back into service.
//!
//! Only a device whose component tag reads 0, its reset value, is given settings, so whatever an
//! operator has done to a running device stays. One that never had a tag must also have lost its
//! id or its routes.

use super::{
    card::Card,
    finding::What,
    resync::{Partner, resync},
    switch::Switch,
};
use crate::{
    device::mport::{Mport, Target},
    fabric::{
        changes::temporarily,
        cps::{self, Origin},
        node::{FEATURES, Node, SWITCH, TAG},
        topology::{Device, Place, SwitchPort, Topology},
    },
    failure::tolerate,
};
use anyhow::{Context, Result, ensure};
use srio_link::regs::{self, control};
use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

/// How often a card is asked for its tag, in case its reset left no other trace.
const PROBE_PERIOD: Duration = Duration::from_millis(400);
const RELEARN_PERIOD: Duration = Duration::from_secs(5);

/// The kernel may be repairing the same port, so the first retries come quickly.
const FIRST_RETRY: Duration = Duration::from_millis(20);
const LONGEST_RETRY: Duration = Duration::from_secs(10);
const QUIET_FAILURES: u32 = 3;

/// Who has locked out the switch port in front of a card.
#[derive(Clone, Copy, Default, PartialEq)]
enum Lockout {
    #[default]
    None,
    /// It came while the link was down. The kernel lifts it only if the next report arrives.
    Kernel,
    Operator,
}

#[derive(Default)]
struct Slot<'a> {
    card: Option<(Card<'a>, Instant)>,
    lockout: Lockout,
    /// When to ask the card next; `None` is at once.
    due: Option<Instant>,
    failures: u32,
    /// Whether its link has been down since it last answered.
    bounced: bool,
    /// Whether it has been given only some of its settings, and so may not look reset any more.
    half_restored: bool,
}

#[derive(Default)]
struct Repairs {
    /// What was put back, in words for the report.
    restored: Vec<&'static str>,
    was_reset: bool,
}

pub struct Healer<'a> {
    mport: &'a Mport,
    topology: &'a Topology,
    slots: Vec<Slot<'a>>,
}

/// A switch, and its port that leads to a card.
type Hop<'a> = (Node<'a>, u8);

/// Runs `work` with the id of unconfigured devices routed along `path`, nearest switch first.
fn with_route<T>(path: &[Hop], work: impl FnOnce() -> Result<T>) -> Result<T> {
    let Some(((switch, port), rest)) = path.split_first() else {
        return work();
    };
    let id = switch.mport.unassigned_id();
    let old = switch.route(id)?;
    switch.set_route(id, (*port).into())?;
    let result = with_route(rest, work);
    switch.set_route(id, old).and(result)
}

/// Runs `work` with a port's reports off. Linux answers each with a repair of its own, which
/// upsets this one and causes the next report.
fn unreported<T>((switch, port): &Hop, work: impl FnOnce() -> Result<T>) -> Result<T> {
    temporarily(switch, &[cps::port_reports(*port).cleared()], || {
        let result = work();
        Origin::Port(*port).acknowledge(switch).and(result)
    })
}

impl<'a> Healer<'a> {
    pub fn new(mport: &'a Mport, topology: &'a Topology) -> Self {
        let slots = topology.devices.iter().map(|_| Slot::default()).collect();
        Self {
            mport,
            topology,
            slots,
        }
    }

    /// Returns the way to device `index`, if it is open and the device is due for a look.
    fn due_path(
        &mut self,
        index: usize,
        switches: &mut BTreeMap<usize, Switch<'a>>,
    ) -> Option<Vec<Hop<'a>>> {
        let (device, slot) = (&self.topology.devices[index], &mut self.slots[index]);
        // A repair reaches whatever is plugged into the port, so that must be this device.
        if !matches!(device.place, Place::Partner | Place::At(_)) {
            return None;
        }
        if let Some(at) = device.upstream() {
            let switch = switches.get_mut(&at.switch)?;
            let (port, bounced) = (switch.port(at.port)?, switch.take_bounce(at.port));
            slot.lockout = match (port.is_locked_out(), slot.lockout) {
                (false, _) => Lockout::None,
                (true, Lockout::None) if bounced => Lockout::Kernel,
                (true, Lockout::None) => Lockout::Operator,
                (true, known) => known,
            };
            if bounced {
                slot.note_bounce();
            } else if port.is_stopped() && slot.failures == 0 {
                slot.due = None;
            }
            if !port.is_up() || slot.lockout == Lockout::Operator {
                return None;
            }
        }
        if slot.due.is_some_and(|due| Instant::now() < due) {
            return None;
        }
        let hop = |at: SwitchPort| Some((switches[&at.switch].node()?, at.port));
        let mut path: Vec<_> = self
            .topology
            .path_to(device)
            .map(hop)
            .collect::<Option<_>>()?;
        path.reverse();
        Some(path)
    }

    /// Looks after device `index`, and returns what there is to tell.
    pub fn tend(
        &mut self,
        index: usize,
        switches: &mut BTreeMap<usize, Switch<'a>>,
    ) -> Result<Option<What>> {
        let Some(path) = self.due_path(index, switches) else {
            return Ok(None);
        };
        let (device, slot) = (&self.topology.devices[index], &mut self.slots[index]);
        let outcome = tolerate(slot.check(self.mport, self.topology, device, &path))?;
        let was_reset = outcome.as_ref().is_ok_and(|repairs| repairs.was_reset);
        let (wait, what) = match outcome {
            Ok(Repairs { restored, .. }) => {
                (slot.failures, slot.bounced) = (0, false);
                let id = device.id;
                (
                    PROBE_PERIOD,
                    (!restored.is_empty()).then_some(What::Healed { id, restored }),
                )
            }
            Err(error) => {
                let wait = FIRST_RETRY.saturating_mul(2u32.saturating_pow(slot.failures));
                slot.failures = slot.failures.saturating_add(1);
                let is_lasting = slot.failures == QUIET_FAILURES + 1;
                (
                    wait.min(LONGEST_RETRY),
                    is_lasting.then_some(What::NotHealed { error }),
                )
            }
        };
        slot.due = Some(Instant::now() + wait);
        if was_reset {
            self.doubt_links_of(index);
        }
        Ok(what)
    }

    /// A switch's reset takes all of its links down, at a time when nobody can ask it.
    fn doubt_links_of(&mut self, switch: usize) {
        for (device, slot) in self.topology.devices.iter().zip(&mut self.slots) {
            if device.upstream().is_some_and(|at| at.switch == switch) {
                slot.note_bounce();
            }
        }
    }
}

impl<'a> Slot<'a> {
    fn note_bounce(&mut self) {
        (self.due, self.failures, self.bounced) = (None, 0, true);
    }

    fn had_tag(&self) -> bool {
        self.card.as_ref().is_some_and(|(card, _)| card.has_tag())
    }

    fn is_reset(
        &self,
        mport: &Mport,
        topology: &Topology,
        device: &Device,
        target: Target,
    ) -> Result<bool> {
        let tag = mport
            .read(target, TAG)
            .context("its link is up, but it does not answer")?;
        Ok(tag == 0
            && (self.half_restored
                || self.had_tag()
                || topology.was_reset(mport, device, target)?))
    }

    fn check(
        &mut self,
        mport: &'a Mport,
        topology: &Topology,
        device: &Device,
        path: &[Hop],
    ) -> Result<Repairs> {
        let mut repairs = Repairs::default();
        let mut is_open = true;
        if let Some((switch, port)) = path.last() {
            if self.lockout == Lockout::Kernel {
                switch.modify(switch.offset(regs::CONTROL, *port)?, control::LOCKOUT, 0)?;
                self.lockout = Lockout::None;
                repairs.restored.push("port unlocked");
            }
            is_open = !switch.port_state(*port)?.is_stopped();
        }
        let has_profile = |at: SwitchPort| topology.devices[at.switch].profile.is_some();
        let reporter = path
            .last()
            .filter(|_| device.upstream().is_some_and(has_profile));
        let ask = || self.is_reset(mport, topology, device, device.target());
        let probe = || match reporter {
            // No report tells of a reset before the start, and asking such a card stops the port.
            Some((switch, port)) if self.card.is_none() => {
                temporarily(switch, &[cps::port_reports(*port).cleared()], ask)
            }
            _ => ask(),
        };
        if !is_open || self.bounced || !matches!(probe(), Ok(false)) {
            let mut repair = || {
                with_route(path, || {
                    self.repair(mport, topology, device, path, &mut repairs)
                })
            };
            match reporter {
                Some(hop) => unreported(hop, repair)?,
                None => repair()?,
            }
            // The repair reaches it by a route of its own.
            if repairs.restored.is_empty() {
                topology.read_tag(mport, device).with_context(|| {
                    format!("it does not answer at id {}; check the routes", device.id)
                })?;
            }
        } else if let Some((card, learned)) = &mut self.card
            && learned.elapsed() < RELEARN_PERIOD
        {
            // A blind write repeats the settings in this register, so they must not be stale.
            card.status = card.node.get(regs::STATUS, card.node.ingress)?;
        } else {
            let node = if device.is_switch() {
                device.open(mport)?
            } else {
                // It may have been located while a broken port hid a switch.
                let (id, hops) = (device.id, path.len() as u8);
                ensure!(
                    mport.read(Target::Remote { id, hops }, FEATURES)? & SWITCH == 0,
                    "a switch is in front of it that could not be seen before; restart watch"
                );
                Node::open(mport, device.target())?
            };
            let card = Card::learn(node, device, topology, self.had_tag())?;
            self.card = Some((card, Instant::now()));
        }
        Ok(repairs)
    }

    fn repair(
        &mut self,
        mport: &Mport,
        topology: &Topology,
        device: &Device,
        path: &[Hop],
        repairs: &mut Repairs,
    ) -> Result<()> {
        let target = Target::Remote {
            id: mport.unassigned_id(),
            hops: path.len() as u8,
        };
        let card = self.card.as_ref().map(|(card, _)| card);
        // The local port's own link is the driver's to repair. A resynchronisation discards
        // packets, so a card that is merely slow or silent gets none.
        if let Some((switch, port)) = path.last()
            && (switch.port_state(*port)?.is_stopped()
                || (self.bounced && mport.read(target, TAG).is_err()))
        {
            let partner = card.map(|card| Partner {
                node: card.node.at(target),
                status: card.status,
            });
            resync(switch, *port, partner)?;
            repairs.restored.push("ackIDs");
        }
        if self.is_reset(mport, topology, device, target)? {
            let fresh = Node::open(mport, target)?;
            (repairs.was_reset, self.half_restored) = (true, true);
            repairs.restored.extend(match card {
                Some(card) => card.restore(&fresh)?,
                None => Card::as_listed(fresh, device)?.restore(&fresh)?,
            });
        }
        self.half_restored = false;
        Ok(())
    }
}
