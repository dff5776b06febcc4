// SPDX-License-Identifier: GPL-2.0

//! Where the sources are.

use std::env;
use std::path::PathBuf;

use anyhow::{Context, Result};

pub(crate) const BUILDER: &str = "scripts/setup/guest";

/// The checkout under whose `build` folder this program lies.
pub fn checkout() -> Result<PathBuf> {
    let program = env::current_exe()?;
    let top = program
        .ancestors()
        .find(|folder| folder.join(BUILDER).exists());
    Ok(top
        .context("this program is outside its checkout; run it by scripts/vm")?
        .into())
}
