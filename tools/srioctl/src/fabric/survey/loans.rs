// SPDX-License-Identifier: GPL-2.0

//! Reaches any device that a survey has found, and puts back what that took.

use super::found::{Survey, SwitchPort};
use crate::{
    device::mport::Target,
    fabric::{
        node::{BOOT_ID, HOST_LOCK, Node, TAG},
        routes::{Cell, Edits, Route},
    },
    failure::tolerate,
};
use anyhow::{Context, Result, bail, ensure};
use std::mem;

impl<'a> Survey<'a> {
    fn egress_for_now(&self, switch: usize, id: u16) -> Option<u8> {
        let found = &self.devices[switch];
        let lent = found.debts.routes.get(&id).map(|&(_, port)| port);
        lent.or_else(|| found.egress(id))
    }

    /// The address of what is beyond `at`, if the routes for `id` lead there as they are now.
    fn routed_target(&self, id: u16, at: Option<SwitchPort>) -> Option<Target> {
        if self
            .way_to(at)
            .all(|at| self.egress_for_now(at.switch, id) == Some(at.port))
        {
            return Some(self.target(id, at));
        }
        // In a loop they may lead there by another way.
        let way = self.trace(0, id);
        let is_lent = way
            .iter()
            .any(|at| self.devices[at.switch].debts.routes.contains_key(&id));
        let hops = way.len() as u8;
        (!is_lent && way.last().copied() == at).then_some(Target::Remote { id, hops })
    }

    fn target(&self, id: u16, at: Option<SwitchPort>) -> Target {
        let hops = self.way_to(at).count() as u8;
        Target::Remote { id, hops }
    }

    /// Makes the host's packets for `id` leave by `at`. No card may be using that id.
    pub(super) fn steer(&mut self, id: u16, at: Option<SwitchPort>) -> Result<Target> {
        if let Some(target) = self
            .routed_target(id, at)
            .filter(|_| id != self.mport.unassigned_id())
        {
            return Ok(target);
        }
        for at in Vec::from_iter(self.way_to(at)).into_iter().rev() {
            if self.egress_for_now(at.switch, id) != Some(at.port) {
                let found = &self.devices[at.switch];
                let switch = found.node.at(self.target(id, found.parent));
                self.lend(&switch, at, id)?;
            }
        }
        Ok(self.target(id, at))
    }

    /// The one table that a loan for `id` changes. Answers come in by any port.
    fn table_for(&self, switch: &Node, id: u16) -> Option<u8> {
        (id != self.mport.host_id()).then_some(switch.ingress)
    }

    /// Routes `id` to `at` until the survey ends.
    pub(super) fn lend(&mut self, switch: &Node, at: SwitchPort, id: u16) -> Result<()> {
        ensure!(self.turn.is_some(), "no route leads there");
        self.lock(at.switch, switch)?;
        if let Some(holder) = self.devices[at.switch]
            .lock
            .filter(|&holder| holder != self.mport.host_id())
        {
            let is_there = self.devices.iter().any(|found| found.id == Some(holder));
            ensure!(
                !self.is_patient && !is_there,
                "the host with id {holder} holds its switch's lock"
            );
        }
        let (port, is_boot_id) = (self.table_for(switch, id), id == BOOT_ID);
        let found = &mut self.devices[at.switch];
        let table = found
            .table
            .as_ref()
            .context("its switch's routes cannot be read")?;
        let cell = table.cell(id);
        let is_free = match cell {
            Cell::Device(_) => true,
            Cell::Domain(_) => !is_boot_id,
            Cell::Default => table.default_port().is_none() || table.is_blank(),
        };
        ensure!(is_free, "a switch on the way has no entry for id {id}");
        // A write whose answer is lost may still have landed.
        found.debts.routes.insert(id, (cell, at.port));
        table.write(switch, &[(cell, at.port.into())], port)
    }

    pub(super) fn must_yield(&self) -> bool {
        self.is_patient && self.is_contested
    }

    /// Takes a device's host lock until the survey ends, if it was free.
    pub(super) fn lock(&mut self, index: usize, node: &Node) -> Result<()> {
        let (host, found) = (self.mport.host_id(), &mut self.devices[index]);
        if found.lock.is_none() && !found.debts.lock {
            node.write(HOST_LOCK, host.into())?;
            found.lock = node.lock_holder()?.filter(|&holder| holder != host);
            found.debts.lock = found.lock.is_none();
            self.is_contested |= found.lock.is_some();
        }
        Ok(())
    }

    /// A device's registers, until the next call.
    pub fn reach(&mut self, index: usize) -> Result<Node<'a>> {
        let found = &self.devices[index];
        let (node, via, at) = (found.node, found.via, found.parent);
        // A switch is known by the port that the survey came in by.
        let keeps_via = match found.is_switch {
            true => self.delivers(via, at),
            false => {
                self.routed_target(via, at).is_some() || (via == BOOT_ID && found.id == Some(via))
            }
        };
        let id = if keeps_via {
            via
        } else {
            self.mport.unassigned_id()
        };
        Ok(node.at(self.steer(id, at)?))
    }

    /// Fails if a switch on the way to a device, or that is the device, has been reset or lost.
    ///
    /// Every request beyond it would then take a time-out, and what was found no longer holds.
    pub fn confirm(&mut self, index: usize) -> Result<()> {
        let way = self.way_to(self.devices[index].parent).map(|at| at.switch);
        let switches = Vec::from_iter(
            self.devices[index]
                .is_switch
                .then_some(index)
                .into_iter()
                .chain(way),
        );
        for switch in switches.into_iter().rev() {
            let tag = tolerate(self.reach(switch).and_then(|node| node.read(TAG)))?;
            let found = &self.devices[switch];
            self.is_upset |= tag != Ok(found.debts.mark.unwrap_or(found.tag));
            ensure!(
                !self.is_upset,
                "a switch was reset or lost while the rack was being looked at; try again"
            );
        }
        Ok(())
    }

    /// As [`Self::reach`], for a change that is to stay. Fails if another host has just taken its lock.
    pub fn claim(&mut self, index: usize) -> Result<Node<'a>> {
        let node = self.reach(index)?;
        if self.devices[index].is_switch {
            self.lock(index, &node)?;
        }
        match self.devices[index].lock {
            Some(holder) => bail!("the host with id {holder} holds its lock"),
            None => Ok(node),
        }
    }

    /// The address of whatever is beyond `at`, by an `id` that no other card has, until the next
    /// call. The switch stays in reach.
    pub fn open_way_through(&mut self, at: SwitchPort, id: u16) -> Result<Target> {
        let switch = self.reach(at.switch)?;
        let (host, port) = (self.mport.host_id(), switch.ingress);
        if !matches!(self.devices[at.switch].route(host), Route::Port(_)) {
            self.lend(&switch, SwitchPort { port, ..at }, host)?;
        }
        self.steer(id, Some(at))
    }

    /// Changes a switch's routes for good.
    pub fn edit_routes(&mut self, index: usize, edits: &Edits) -> Result<()> {
        let switch = self.claim(index)?;
        let found = &mut self.devices[index];
        let table = found.table.as_mut().context("its routes cannot be read")?;
        table.write(&switch, edits, None)?;
        for &(cell, entry) in edits {
            table.store(cell, entry);
            found.debts.routes.retain(|_, (lent, _)| *lent != cell);
        }
        Ok(())
    }

    /// Changes a device's tag for good.
    pub fn set_tag(&mut self, index: usize, tag: u32) -> Result<()> {
        self.claim(index)?.write(TAG, tag)?;
        let found = &mut self.devices[index];
        (found.tag, found.debts.mark) = (tag, None);
        Ok(())
    }

    fn repay(&mut self, index: usize) -> Result<()> {
        let debts = &self.devices[index].debts;
        if debts.routes.is_empty() && debts.mark.is_none() && !debts.lock {
            return Ok(());
        }
        let node = self.reach(index)?;
        let debts = mem::take(&mut self.devices[index].debts);
        let found = &self.devices[index];
        if let Some(table) = &found.table {
            for (id, (cell, _)) in debts.routes {
                table.write(&node, &[(cell, table.raw(cell))], self.table_for(&node, id))?;
            }
        }
        if debts.mark.is_some() {
            node.write(TAG, found.tag)?;
        }
        // The same write would take a lock that a reset has freed.
        if debts.lock && node.lock_holder()? == Some(self.mport.host_id()) {
            node.write(HOST_LOCK, self.mport.host_id().into())?;
        }
        Ok(())
    }

    /// Gives back what has been borrowed so far, the furthest first.
    pub fn give_back(&mut self) -> Result<()> {
        let indices = (0..self.devices.len()).rev();
        let results: Vec<_> = indices.map(|index| self.repay(index)).collect();
        Result::from_iter(results).context("a borrowed route or lock could not be given back")
    }

    /// The same, and ends the turn. After this nothing can be borrowed.
    pub fn finish(&mut self) -> Result<()> {
        let result = self.give_back();
        self.turn = None;
        result
    }
}

impl Drop for Survey<'_> {
    fn drop(&mut self) {
        if self.turn.is_some() {
            let _ = self.finish();
        }
    }
}
