// SPDX-License-Identifier: GPL-2.0

//! Reads a device that has answered, and tells whether it has been met before.

use super::explorer::Explorer;
use super::found::{Debts, Far, Found, Port, SwitchPort};
use crate::{
    device::mport::Target,
    fabric::{
        models,
        node::{FEATURES, Node, SWITCH, TAG},
        routes::{Cell, Route, Table},
    },
    failure::tolerate,
};
use anyhow::Result;
use srioctl::port_write::Profile;
use std::collections::BTreeSet;

/// A tag that is only there to tell two devices apart has these bits above the device's index.
const MARK: u32 = 0x5a5a_0000;

impl<'a> Explorer<'a, '_> {
    /// Whether `node` is the device `known`, whose `tag` it has. If not, and if the survey may
    /// write, it is left with `mark`.
    fn is_same(
        &mut self,
        known: usize,
        node: &Node,
        at: Option<SwitchPort>,
        tag: u32,
        mark: u32,
    ) -> Result<bool> {
        let other = &self.survey.devices[known];
        let port = other.ports.get(usize::from(node.ingress));
        // That port's link may have come up since it was read.
        let may_be = port.is_some_and(|port| !port.far.is_known());
        if self.survey.turn.is_none() {
            return Ok(may_be && tag != 0);
        }
        node.write(TAG, mark)?;
        let is_same = match may_be {
            true => self.survey.reach(known).and_then(|it| it.read(TAG)),
            false => Ok(tag),
        }
        .map(|tag| tag == mark);
        if let Target::Remote { id, .. } = node.target {
            self.survey.steer(id, at)?;
        }
        if !matches!(is_same, Ok(false)) {
            node.write(TAG, tag)?;
        }
        is_same
    }

    fn read_table(&self, node: &Node, has_profile: bool, at: Option<SwitchPort>) -> Result<Table> {
        let mut table = Table::open(node, has_profile)?;
        table.load_direct(node)?;
        let own = [node.mport.host_id(), node.mport.unassigned_id()];
        let mut ids = Vec::from_iter(
            (0..=0xff)
                .chain(own)
                .chain(self.brief.hints.iter().copied()),
        );
        if let Some(at) = at.filter(|_| table.is_selected())
            && let Some(upstream) = &self.survey.devices[at.switch].table
        {
            let hinted = BTreeSet::from_iter(self.brief.hints.iter().map(|id| id >> 8));
            for (id, _) in upstream
                .explicit()
                .filter(|&(_, route)| route == Route::Port(at.port))
            {
                let is_unknown =
                    matches!(upstream.cell(id), Cell::Domain(_)) && !hinted.contains(&(id >> 8));
                ids.extend(id..=if is_unknown { id | 0xff } else { id });
            }
        }
        table.load(node, ids)?;
        Ok(table)
    }

    fn profile_at(&self, at: Option<SwitchPort>, identity: u32) -> Option<Profile> {
        let said = self
            .brief
            .switches
            .get(&self.survey.ports_to(at))
            .copied()
            .flatten();
        models::profile(identity, said.or(self.brief.assumed))
    }

    /// Asks for what is beyond `at` by the id `via`.
    pub(super) fn meet(&mut self, at: Option<SwitchPort>, via: u16) -> Result<(usize, u8)> {
        let node = Node::open(self.survey.mport, self.survey.steer(via, at)?)?;
        let (index, tag) = (self.survey.devices.len(), node.read(TAG)?);
        let mut debts = Debts::default();
        if let Some(&known) = self.seen.get(&(node.identity, tag)) {
            let mark = MARK | index as u32;
            if self.is_same(known, &node, at, tag, mark)? {
                return Ok((known, node.ingress));
            }
            debts.mark = self.survey.turn.is_some().then_some(mark);
        }
        let described = self.describe(node, at, via, tag);
        if described.is_err() && debts.mark.is_some() {
            let _ = node.write(TAG, tag);
        }
        let found = described?;
        if node.ports > 1 {
            let key = (node.identity, debts.mark.unwrap_or(tag));
            self.seen.entry(key).or_insert(index);
        }
        let is_switch = found.is_switch;
        self.survey.devices.push(Found { debts, ..found });
        self.progress.count(index + 1);
        if is_switch {
            self.enter(index);
        }
        Ok((index, node.ingress))
    }

    fn describe(
        &mut self,
        node: Node<'a>,
        parent: Option<SwitchPort>,
        via: u16,
        tag: u32,
    ) -> Result<Found<'a>> {
        let is_switch = node.read(FEATURES)? & SWITCH != 0;
        let lock = node.lock_holder()?;
        self.survey.is_contested |= lock.is_some_and(|holder| holder != node.mport.host_id());
        let profile = self.profile_at(parent, node.identity).filter(|_| is_switch);
        let port = |port| {
            let (state, far) = (node.lasting_port_state(port)?, Far::Unknown);
            Ok(Port { state, far })
        };
        let ports = (0..node.ports).map(port).collect::<Result<_>>()?;
        let (id, table) = match is_switch {
            true => (
                None,
                tolerate(self.read_table(&node, profile.is_some(), parent))?.ok(),
            ),
            false => (node.own_id()?, None),
        };
        Ok(Found {
            node,
            via,
            parent,
            is_switch,
            profile,
            tag,
            id,
            lock,
            ports,
            table,
            debts: Debts::default(),
        })
    }
}
