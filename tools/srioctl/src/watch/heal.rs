// SPDX-License-Identifier: GPL-2.0

//! Decides when each device is checked, and keeps the kernel's list in step with the cards.

use super::{
    finding::What,
    repair::{Hop, Memory, Patient, Repairs},
    switches::Switches,
};
use crate::{
    device::mport::Mport,
    fabric::{
        survey::SwitchPort,
        topology::{Place, Topology},
    },
    failure::tolerate,
    rack::register::Kernel,
};
use anyhow::Result;
use std::time::{Duration, Instant};

/// How often a card is asked for its tag, in case its reset left no other trace, and how often for
/// its settings. Both stretch with the size of the rack.
const PROBE_PERIOD: Duration = Duration::from_millis(400);
const RELEARN_PERIOD: Duration = Duration::from_secs(5);
/// A card whose link is down for this long has gone.
const GONE: Duration = Duration::from_secs(2);

/// The kernel may be repairing the same port, so the first retries come quickly.
const FIRST_RETRY: Duration = Duration::from_millis(20);
const LONGEST_RETRY: Duration = Duration::from_secs(10);
const QUIET_FAILURES: u32 = 3;

#[derive(Clone, Default)]
struct Slot<'a> {
    memory: Memory<'a>,
    /// When to ask the card next, and when to read its settings again. `None` is at once.
    due: Option<Instant>,
    stale: Option<Instant>,
    failures: u32,
    /// Whether the kernel has been told that it has gone.
    is_removed: bool,
}

impl Slot<'_> {
    fn note_bounce(&mut self) {
        (self.due, self.failures, self.memory.bounced) = (None, 0, true);
    }
}

pub struct Healer<'a> {
    mport: &'a Mport,
    slots: Vec<Slot<'a>>,
    stretch: f32,
    /// The devices in whose place another has been found.
    pub replaced: Vec<usize>,
}

/// One pass over the devices.
pub struct Round<'a, 'b> {
    pub topology: &'b Topology,
    pub switches: &'b mut Switches<'a>,
    pub now: Instant,
    /// How long the host's own link has been down.
    pub host_down_for: Duration,
    /// Opened when it is first needed.
    pub kernel: Option<Kernel<'a>>,
    pub findings: Vec<(usize, What)>,
}

impl<'a> Round<'a, '_> {
    fn kernel(&mut self, mport: &'a Mport) -> Result<&mut Kernel<'a>> {
        let kernel = self
            .kernel
            .take()
            .map_or_else(|| Kernel::open(mport, false), Ok)?;
        Ok(self.kernel.insert(kernel))
    }

    fn is_gone(&self, index: usize) -> bool {
        let mut path = self.topology.path_to(&self.topology.devices[index]);
        self.host_down_for >= GONE
            || path.any(|at| {
                self.switches
                    .gate(at)
                    .is_some_and(|gate| gate.down_for(self.now) >= GONE)
            })
    }

    /// The way to a device, if every switch on it has answered and no port is shut.
    fn path(&self, index: usize) -> Option<Vec<Hop<'a>>> {
        let hop = |at: SwitchPort| {
            self.switches.gate(at).filter(|gate| !gate.is_shut())?;
            Some(Hop {
                switch: self
                    .switches
                    .node(at.switch)
                    .filter(|_| self.switches.state(at).is_some_and(|it| it.is_up()))?,
                port: at.port,
                has_profile: self.topology.devices[at.switch].profile.is_some(),
            })
        };
        let mut path: Vec<_> = self
            .topology
            .path_to(&self.topology.devices[index])
            .map(hop)
            .collect::<Option<_>>()?;
        path.reverse();
        self.host_down_for.is_zero().then_some(path)
    }
}

impl<'a> Healer<'a> {
    pub fn new(mport: &'a Mport) -> Self {
        Self {
            mport,
            slots: Vec::new(),
            stretch: 1.0,
            replaced: Vec::new(),
        }
    }

    /// Takes up another topology. `former` has the old index of each device that stays as it was.
    pub fn adopt(
        &mut self,
        topology: &Topology,
        former: &[Option<usize>],
        stretch: f32,
    ) -> Result<()> {
        let kernel = Kernel::open(self.mport, false)?;
        let slot = |(device, former): (_, &Option<usize>)| Slot {
            stale: None,
            is_removed: !kernel.lists(device),
            ..former
                .map(|former| self.slots[former].clone())
                .unwrap_or_default()
        };
        self.slots = topology.devices.iter().zip(former).map(slot).collect();
        (self.stretch, self.replaced) = (stretch, Vec::new());
        Ok(())
    }

    /// The link in front of a device has been down, which is all that a reset may show.
    pub fn doubt(&mut self, index: usize) {
        self.slots[index].note_bounce();
    }

    fn check(
        &mut self,
        round: &mut Round<'a, '_>,
        index: usize,
        path: &[Hop<'a>],
    ) -> Result<Repairs> {
        let (topology, slot) = (round.topology, &mut self.slots[index]);
        let patient = Patient {
            mport: self.mport,
            topology,
            index,
            path,
            memory: &mut slot.memory,
            repairs: Repairs::default(),
        };
        let mut repairs = patient.check(slot.stale.is_none_or(|stale| round.now >= stale))?;
        if let Some(card) = slot.memory.card.as_mut().filter(|_| repairs.has_learned) {
            slot.stale = Some(round.now + RELEARN_PERIOD.mul_f32(self.stretch));
            round
                .switches
                .shut_by_us(index)
                .try_for_each(|port| card.forget_lockout(port))?;
        }
        if let Some(gate) = topology.devices[index]
            .upstream()
            .and_then(|at| round.switches.gate_mut(at))
        {
            gate.card_has_answered();
            if std::mem::take(&mut gate.was_unlocked) {
                repairs.restored.insert(0, "port unlocked");
            }
        }
        Ok(repairs)
    }

    /// Tells the kernel that a device has gone, or is back.
    fn list(&mut self, round: &mut Round<'a, '_>, index: usize, is_there: bool) -> Result<()> {
        let (device, slot) = (&round.topology.devices[index], &mut self.slots[index]);
        if slot.is_removed != is_there || device.listed_as.is_empty() {
            return Ok(());
        }
        let (kernel, id) = (round.kernel(self.mport)?, device.id);
        let what = match is_there {
            true => kernel.add(device).map(|()| What::Added { id }),
            false => kernel.remove(device).map(|()| What::Removed { id }),
        }?;
        slot.is_removed = !is_there;
        round.findings.push((index, what));
        Ok(())
    }

    fn treat(&mut self, round: &mut Round<'a, '_>, index: usize, path: &[Hop<'a>]) -> Result<()> {
        let Repairs {
            restored,
            was_reset,
            is_replaced,
            ..
        } = self.check(round, index, path)?;
        if !restored.is_empty() && !is_replaced {
            let id = round.topology.devices[index].id;
            round.findings.push((index, What::Healed { id, restored }));
        }
        if was_reset {
            // A switch's reset takes all of its links down, at a time when nobody can ask it.
            let links = round.topology.devices[index].links.iter().flatten();
            links
                .filter(|&&next| next > index)
                .for_each(|&next| self.doubt(next));
        }
        self.replaced.extend(is_replaced.then_some(index));
        self.list(round, index, !is_replaced)
    }

    /// Looks after device `index`.
    pub fn tend(&mut self, round: &mut Round<'a, '_>, index: usize) -> Result<()> {
        let (device, slot) = (&round.topology.devices[index], &mut self.slots[index]);
        // A repair reaches whatever is plugged into the port, so that must be this device.
        if !matches!(device.place, Place::Partner | Place::At(_)) || !device.is_routed {
            return Ok(());
        }
        if let Some(at) = device.upstream() {
            let is_stopped = round
                .switches
                .state(at)
                .is_some_and(|state| state.is_stopped());
            let is_on_trial = round
                .switches
                .gate(at)
                .is_some_and(|gate| gate.is_hung() && gate.is_in_doubt());
            if round.switches.take_bounce(at) {
                slot.note_bounce();
            } else if is_on_trial {
                slot.due = None;
            } else if is_stopped && slot.failures == 0 {
                (slot.due, slot.memory.bounced) = (None, true);
            }
        }
        if slot.due.is_some_and(|due| round.now < due) {
            return Ok(());
        }
        let outcome = match round.path(index) {
            Some(path) => self.treat(round, index, &path),
            None if round.is_gone(index) => {
                return tolerate(self.list(round, index, false)).map(drop);
            }
            None => return Ok(()),
        };
        let slot = &mut self.slots[index];
        let wait = match tolerate(outcome)? {
            Ok(()) => {
                (slot.failures, slot.memory.bounced) = (0, false);
                PROBE_PERIOD.mul_f32(self.stretch)
            }
            Err(error) => {
                let wait = FIRST_RETRY.saturating_mul(2u32.saturating_pow(slot.failures));
                slot.failures = slot.failures.saturating_add(1);
                if slot.failures == QUIET_FAILURES + 1 {
                    round.findings.push((index, What::NotHealed { error }));
                }
                wait.min(LONGEST_RETRY)
            }
        };
        slot.due = Some(Instant::now() + wait);
        Ok(())
    }
}
