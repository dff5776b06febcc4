// SPDX-License-Identifier: GPL-2.0

//! `up`.

use super::Context;
use crate::{
    device::{Access, mport::Mport},
    fabric::topology::Topology,
    failure::warn,
    files,
    rack::{
        bring_up::{Orders, Outcome, bring_up},
        change::Change,
        host,
        problems::{self, Kind},
        scene::Scope,
    },
};
use anyhow::{Result, ensure};
use serde::Serialize;
use std::{fmt, path::PathBuf};

#[derive(clap::Args)]
pub struct Up {
    /// The rack file [default: /etc/srio/rapidioN.toml, or else the one that was last given]
    file: Option<PathBuf>,
    /// List the changes, and make none
    #[arg(long)]
    dry_run: bool,
    /// Also clear the locks of a host that is still in the fabric
    #[arg(long)]
    break_locks: bool,
}

#[derive(Serialize)]
struct Summary {
    switches: usize,
    cards: usize,
    changes: usize,
    dry_run: bool,
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let changes = if self.dry_run {
            "changes to make"
        } else {
            "changes made"
        };
        write!(
            f,
            "switches: {}, cards: {}, {changes}: {}",
            self.switches, self.cards, self.changes
        )
    }
}

impl Up {
    pub fn run(self, context: &mut Context) -> Result<()> {
        let (port, dry_run) = (context.port()?, self.dry_run);
        let mport = Mport::open(port, Access::Write)?;
        let given = self
            .file
            .or(Some(files::configured_rack(port)).filter(|path| files::has_content(path)));
        let mut applied = None;
        let rack = match &given {
            Some(path) => {
                let (rack, text) = files::read_rack(path, Some(mport.id_bits()))?;
                applied = (!dry_run).then_some((path, text));
                rack
            }
            None => files::current_rack(port)?,
        };

        let (output, mut changes) = (&mut context.output, 0);
        // A reader that has gone must not leave the rack half done.
        let mut tell = |change: Change| {
            changes += 1;
            let _ = output.report(&change).and_then(|()| output.flush());
        };
        let orders = Orders {
            scope: Scope::Everything,
            dry_run,
            break_locks: self.break_locks,
        };
        let known = Topology::recorded(port, context.profile, rack)?;
        if !dry_run {
            host::name_partner(&known)?;
        }
        if let Some(id) = known.rack.host_id.filter(|&id| id != mport.host_id()) {
            host::set_id(&mport, &known, id, orders)?;
            tell(Change::other("host", "id", format!("set the id to {id}")));
            if dry_run && mport.require_id().is_err() {
                warn("the fabric cannot be asked until then");
                return Ok(());
            }
        }
        mport.require_id()?;
        applied
            .map(|(path, text)| files::apply_rack(port, path, &text))
            .transpose()?;
        let Outcome {
            mut scene,
            veto,
            obstacles,
        } = bring_up(&mport, &known, orders, &mut tell)?;
        veto.iter().chain(&obstacles).for_each(warn);

        let mut problems = problems::find(&mut scene, false)?;
        // What a dry run would mend is among its changes, and only a file that was named is binding.
        problems.retain(|it| match it.problem {
            Kind::Missing => given.is_some(),
            Kind::WrongCard | Kind::Silent | Kind::Width => true,
            _ => !dry_run,
        });
        let summary = Summary {
            switches: scene.survey.switches().count(),
            cards: scene.survey.cards().count(),
            changes,
            dry_run,
        };
        drop(scene);
        let printed = problems
            .iter()
            .try_for_each(|problem| output.report(problem));
        let printed = printed
            .and_then(|()| output.report(&summary))
            .and_then(|()| output.flush());
        let grave = problems.iter().filter(|it| it.problem.is_grave()).count();
        ensure!(
            dry_run || grave == 0,
            "not every card can be reached; problems: {grave}"
        );
        ensure!(
            dry_run || obstacles.is_empty(),
            "not every change could be made"
        );
        printed
    }
}
