// SPDX-License-Identifier: GPL-2.0

//! `--heal`: looks after the known devices, and takes in new ones.

use super::finding::What;
use super::heal::Round;
use super::newcomers::Ports;
use super::state::{Watch, map_version};
use crate::{
    fabric::topology::Topology,
    failure::tolerate,
    rack::{
        bring_up::{Orders, Outcome, bring_up},
        problems::{self, Kind},
        scene::Scope,
    },
};
use anyhow::Result;
use std::{
    collections::BTreeSet,
    time::{Duration, Instant},
};

impl Watch<'_> {
    pub(super) fn heal(&mut self) -> Result<()> {
        let Some(healer) = &mut self.healer else {
            return Ok(());
        };
        // Whoever has the turn may be changing tags and ids, and leaves a new map if so.
        let turn = self.mport.try_turn()?;
        if turn.is_none() || map_version(self.topology.port) != self.map_version {
            return Ok(());
        }
        let now = Instant::now();
        self.switches.tend_gates(&self.topology, now)?;
        let mut round = Round {
            topology: &self.topology,
            switches: &mut self.switches,
            now,
            host_down_for: self
                .host_down_since
                .map_or(Duration::ZERO, |since| now - since),
            kernel: None,
            findings: Vec::new(),
        };
        (0..self.topology.devices.len()).try_for_each(|index| healer.tend(&mut round, index))?;
        let (findings, replaced) = (round.findings, healer.replaced.clone());
        drop(turn);
        self.sweep_wanted |= !findings.is_empty();
        self.tell_all(findings)?;
        if !replaced.is_empty() {
            let mut topology = Topology::clone(&self.topology);
            topology.forget(|index| replaced.contains(&index));
            return self.adopt(topology);
        }
        // A look takes long, and a card that hangs meanwhile would block the rack.
        if !self.switches.is_any_in_doubt() && self.newcomers.is_due(&self.unserved()) {
            self.welcome()?;
        }
        Ok(())
    }

    fn unserved(&self) -> Ports {
        let partner = self
            .topology
            .partner()
            .map(|index| &self.topology.devices[index]);
        let is_alone =
            self.host_down_since.is_none() && partner.is_none_or(|partner| !partner.is_routed);
        self.switches
            .unserved(&self.topology)
            .map(Some)
            .chain(is_alone.then_some(None))
            .collect()
    }

    /// Does what `up` would for the devices that are not in service, and for no others.
    fn welcome(&mut self) -> Result<()> {
        let orders = Orders {
            scope: Scope::Newcomers,
            dry_run: false,
            break_locks: false,
        };
        let (start, mut added) = (Instant::now(), BTreeSet::new());
        let outcome = bring_up(self.mport, &self.topology, orders, |change| {
            added.extend((change.change == "add").then_some(change.index));
        });
        let outcome = outcome.and_then(
            |Outcome {
                 mut scene,
                 veto,
                 mut obstacles,
             }| {
                obstacles.extend(veto);
                let problems = problems::find(&mut scene, false)?.into_iter();
                let of_newcomers = problems.filter(|it| {
                    matches!(
                        it.problem,
                        Kind::WrongCard | Kind::DuplicateId | Kind::Silent
                    )
                });
                obstacles.extend(of_newcomers.map(|problem| problem.to_string()));
                Ok((scene.topology.clone(), obstacles))
            },
        );
        let obstacles = match tolerate(outcome)? {
            Ok((topology, obstacles)) => {
                let findings = added.into_iter().map(|index| {
                    (
                        index,
                        What::Added {
                            id: topology.devices[index].id,
                        },
                    )
                });
                let findings = findings.collect();
                self.adopt(topology)?;
                self.poll(true)?;
                self.tell_all(findings)?;
                obstacles
            }
            Err(why) => [why].into(),
        };
        self.newcomers.note(self.unserved(), start.elapsed());
        for error in obstacles {
            if self.newcomers.told.insert(error.clone()) {
                self.tell(None, What::NotAdded { error })?;
            }
        }
        Ok(())
    }
}
