// SPDX-License-Identifier: GPL-2.0

//! Asks one device whether it has been reset or reinserted, and gives it back what it has lost.
//!
//! Only a device whose component tag reads 0, its reset value, is given settings, so whatever an
//! operator has done to a running device stays. One that never had a tag must also have lost its
//! id or its routes.

use super::card::{Card, was_reset};
use crate::{
    device::mport::{Mport, Target},
    fabric::{
        changes::temporarily,
        cps::{self, Origin},
        node::{FEATURES, IDENTITY, Node, PATIENCE, SWITCH, TAG},
        resync::{Partner, is_mute, is_out_of_step, resync},
        routes::Table,
        topology::Topology,
    },
};
use anyhow::{Context, Result, ensure};
use srio_link::regs;

/// A switch, and its port that leads to a card.
pub struct Hop<'a> {
    pub switch: Node<'a>,
    pub port: u8,
    pub has_profile: bool,
}

impl Hop<'_> {
    fn table(&self, id: u16) -> Result<Table> {
        Table::open_for(&self.switch, self.has_profile, id)
    }

    /// Runs `work` with the port's reports off. Linux answers each with a repair of its own, which
    /// upsets this one and causes the next report.
    fn unreported<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let off = self
            .has_profile
            .then(|| cps::port_reports(self.port).cleared());
        temporarily(&self.switch, off.as_slice(), work)
    }
}

/// Runs `work` with the id of unconfigured devices routed along `path`, nearest switch first.
fn with_route<T>(path: &[Hop], work: impl FnOnce() -> Result<T>) -> Result<T> {
    let Some((hop @ Hop { switch, port, .. }, rest)) = path.split_first() else {
        return work();
    };
    let id = switch.mport.unassigned_id();
    let table = hop.table(id)?;
    let write = |entry| table.write(switch, &[(table.cell(id), entry)], Some(switch.ingress));
    write((*port).into())?;
    let result = with_route(rest, work);
    write(table.raw(table.cell(id))).and(result)
}

/// What is kept of one device between checks.
#[derive(Clone, Default)]
pub struct Memory<'a> {
    pub card: Option<Card<'a>>,
    /// Whether its link has been down since it last answered.
    pub bounced: bool,
    /// Whether it has been given only some of its settings, and so may not look reset any more.
    half_restored: bool,
}

#[derive(Default)]
pub struct Repairs {
    /// What was put back, in words for the report.
    pub restored: Vec<&'static str>,
    pub was_reset: bool,
    /// Whether another device is in its place, which has been left as it is.
    pub is_replaced: bool,
    pub has_learned: bool,
}

pub struct Patient<'a, 'b> {
    pub mport: &'a Mport,
    pub topology: &'b Topology,
    pub index: usize,
    pub path: &'b [Hop<'a>],
    pub memory: &'b mut Memory<'a>,
    pub repairs: Repairs,
}

impl<'a> Patient<'a, '_> {
    fn had_tag(&self) -> bool {
        self.memory.card.as_ref().is_some_and(Card::has_tag)
    }

    fn is_reset(&self, target: Target, may_select: bool) -> Result<bool> {
        let tag = self
            .mport
            .read(target, TAG)
            .context("its link is up, but it does not answer")?;
        if self.memory.half_restored || tag != 0 || self.had_tag() {
            return Ok(self.memory.half_restored || tag == 0);
        }
        let node = match &self.memory.card {
            Some(card) => card.node.at(target),
            None => Node::open(self.mport, target)?,
        };
        was_reset(&node, self.topology, self.index, may_select)
    }

    /// Whether the running device at `target` has another id, or after its link was down another
    /// tag, than the one that was there.
    fn is_stranger(&self, target: Target) -> Result<bool> {
        let device = &self.topology.devices[self.index];
        let former = self.memory.card.as_ref().filter(|_| self.memory.bounced);
        Ok(
            (!device.is_switch() && self.mport.read_id(target)? != device.id)
                || former.is_some_and(|card| {
                    self.mport
                        .read(target, TAG)
                        .is_ok_and(|tag| tag != card.tag)
                }),
        )
    }

    /// Fails for a card that must be [sent nothing](Node::is_stalled).
    fn require_room(&self) -> Result<()> {
        let hop = self
            .path
            .last()
            .filter(|_| !self.topology.devices[self.index].is_switch());
        let is_stalled = hop
            .map(|hop| hop.switch.is_stalled(hop.port, PATIENCE))
            .transpose()?;
        ensure!(
            is_stalled != Some(true),
            "its link is up, but it takes no packets"
        );
        Ok(())
    }

    /// Reads its settings, if they are `stale` or unknown.
    fn learn(&mut self, stale: bool) -> Result<()> {
        let (mport, device) = (self.mport, &self.topology.devices[self.index]);
        if let Some(card) = self.memory.card.as_mut().filter(|_| !stale) {
            // A blind write repeats the settings in this register, so they must not be stale.
            card.status = card.node.get(regs::STATUS, card.node.ingress)?;
            return Ok(());
        }
        if !device.is_switch() {
            // It may have been placed while a broken port hid a switch.
            let (id, hops) = (device.id, self.path.len() as u8);
            self.repairs.is_replaced =
                mport.read(Target::Remote { id, hops }, FEATURES)? & SWITCH != 0;
        }
        let node = Node::open(mport, device.target())?;
        self.repairs.is_replaced |= (node.identity != device.identity
            || self.is_stranger(node.target)?)
            && self.has_routes()?;
        if !self.repairs.is_replaced {
            device.check_identity(node.identity)?;
            self.memory.card = Some(Card::learn(
                node,
                self.topology,
                self.index,
                self.had_tag(),
            )?);
            self.repairs.has_learned = true;
        }
        Ok(())
    }

    /// Whether its id leads to its port, so that what is sent to it reaches no other device.
    fn has_routes(&self) -> Result<bool> {
        let id = self.topology.devices[self.index].id;
        for hop in self.path {
            if hop.table(id)?.egress(id) != Some(hop.port) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn repair_as(&mut self, id: u16) -> Result<()> {
        let (mport, hops) = (self.mport, self.path.len() as u8);
        let (target, card) = (Target::Remote { id, hops }, self.memory.card.as_ref());
        // The local port's own link is the driver's to repair. A resynchronisation discards
        // packets, so a card that is merely slow gets none.
        let needs_resync = |Hop { switch, port, .. }: &Hop| {
            anyhow::Ok(match self.memory.bounced {
                _ if switch.port_state(*port)?.is_stopped() => true,
                true => is_out_of_step(switch, *port)? || mport.read(target, TAG).is_err(),
                false => card.is_some() && is_mute(switch, *port, target)?,
            })
        };
        if let Some(hop @ Hop { switch, port, .. }) = self.path.last()
            && needs_resync(hop)?
        {
            let partner = card.map(|card| Partner {
                node: card.node.at(target),
                status: card.status,
            });
            resync(switch, *port, partner)?;
            if !self.repairs.restored.contains(&"ackIDs") {
                self.repairs.restored.push("ackIDs");
            }
        }
        let identity = mport
            .read(target, IDENTITY)
            .context("its link is up, but it does not answer")?;
        self.repairs.is_replaced = identity != self.topology.devices[self.index].identity;
        if self.repairs.is_replaced {
            return Ok(());
        }
        if !self.is_reset(target, true)? {
            self.repairs.is_replaced = self.is_stranger(target)?;
        } else {
            let fresh = Node::open(mport, target)?;
            let card = card
                .cloned()
                .map_or_else(|| Card::as_listed(fresh, self.topology, self.index), Ok)?;
            (self.repairs.was_reset, self.memory.half_restored) = (true, true);
            self.repairs
                .restored
                .extend(card.restore(&fresh, self.topology, self.index)?);
        }
        self.memory.half_restored = false;
        Ok(())
    }

    /// A card may take only its own id, which after a reset may be the unassigned one.
    fn repair(&mut self) -> Result<()> {
        let (id, path) = (self.topology.devices[self.index].id, self.path);
        let unassigned = self.mport.unassigned_id();
        if id != unassigned && self.has_routes()? && self.repair_as(id).is_ok() {
            return Ok(());
        }
        self.require_room()?;
        with_route(path, || self.repair_as(unassigned))
    }

    pub fn check(mut self, is_stale: bool) -> Result<Repairs> {
        let (device, last) = (&self.topology.devices[self.index], self.path.last());
        self.require_room()?;
        // No report tells of a reset before the start, and asking such a card would stop the port.
        if let Some(hop @ Hop { switch, port, .. }) = last.filter(|_| self.memory.card.is_none()) {
            self.memory.bounced |= switch.port_state(*port)?.is_stopped()
                || hop.unreported(|| is_out_of_step(switch, *port))?;
        }
        if !self.memory.bounced {
            match self.is_reset(device.target(), false) {
                Ok(false) => return self.learn(is_stale).map(|()| self.repairs),
                Ok(true) => {}
                Err(_) => self.require_room()?,
            }
        }
        match last {
            Some(hop) => hop.unreported(|| {
                let result = self.repair();
                let origin = hop.has_profile.then_some(Origin::Port(hop.port));
                origin
                    .map(|origin| origin.acknowledge(&hop.switch))
                    .transpose()
                    .and(result)
            }),
            None => self.repair(),
        }?;
        // The repair may have reached it by a route of its own.
        if self.repairs.restored.is_empty() && !self.repairs.is_replaced {
            let tag = self.topology.read_tag(self.mport, device);
            tag.with_context(|| {
                format!("it does not answer at id {}; check the routes", device.id)
            })?;
        }
        Ok(self.repairs)
    }
}
