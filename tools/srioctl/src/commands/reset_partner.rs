// SPDX-License-Identifier: GPL-2.0

//! `reset-partner`.

use super::Context;
use crate::{device, failure::unavailable};
use anyhow::{Context as _, Result};
use std::{fs::File, io::Write};

pub fn run(context: &Context) -> Result<()> {
    let path = device::folder(context.port()?)?.join("link/request");
    let mut request = File::options().write(true).open(&path).map_err(|error| {
        unavailable(format!(
            "cannot open {}: {error}; this needs the srio driver, and root",
            path.display()
        ))
    })?;
    request
        .write_all(b"reset-partner")
        .context("the link did not come back after the reset; see `srioctl status`")
}
