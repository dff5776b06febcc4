// SPDX-License-Identifier: GPL-2.0

//! `check`.

use super::Context;
use crate::{
    device::mport::Mport,
    fabric::topology::Topology,
    files,
    rack::{
        problems,
        scene::{Scene, Scope},
    },
};
use anyhow::{Context as _, Result, ensure};
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Check {
    /// The rack file [default: the one that `up` was last given, or else /etc/srio/rapidioN.toml]
    file: Option<PathBuf>,
    /// Only look for mistakes in FILE, which needs no driver
    #[arg(long, requires = "file")]
    offline: bool,
}

impl Check {
    pub fn run(self, context: &mut Context) -> Result<()> {
        let mut port = context.port();
        if let Some(path) = &self.file {
            files::read_rack(path, None)?;
            if self.offline {
                return Ok(());
            }
            port = port.context("the file has no mistake, which is all that --offline asks, but");
        }
        let port = port?;
        let mport = Mport::open_to_look(port)?;
        mport.require_id()?;
        let rack = match self.file.or_else(|| files::current_rack_path(port)) {
            Some(path) => files::read_rack(&path, Some(mport.id_bits()))?.0,
            None => Default::default(),
        };
        let known = Topology::recorded(port, context.profile, rack)?;
        let problems = problems::find(&mut Scene::look(&mport, &known, Scope::Everything)?, true)?;
        // The verdict stands even if the reader has gone.
        let output = &mut context.output;
        let _ = problems
            .iter()
            .try_for_each(|problem| output.report(problem))
            .and_then(|()| output.flush());
        ensure!(problems.is_empty(), "problems: {}", problems.len());
        Ok(())
    }
}
