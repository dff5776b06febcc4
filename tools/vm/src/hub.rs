// SPDX-License-Identifier: GPL-2.0

//! The process that holds the fabric when several guests share it.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use anyhow::{Result, bail};

use crate::artifacts::host_product;

/// The hub ends when its input closes, so it never outlives this.
pub struct Hub {
    process: Child,
    log: PathBuf,
}

impl Hub {
    /// Returns once guests can connect to `socket`.
    pub fn start(fabric: &Path, socket: &Path, trace: Option<&Path>) -> Result<Self> {
        let log = socket.with_extension("log");
        let mut command = Command::new(host_product("sim-hub")?);
        command.arg(fabric).arg(socket);
        if let Some(trace) = trace {
            command.arg("--trace").arg(trace);
        }
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(File::create(&log)?);
        let mut hub = Self {
            process: command.spawn()?,
            log,
        };

        let mut greeting = String::new();
        if let Some(output) = &mut hub.process.stdout {
            BufReader::new(output).read_line(&mut greeting)?;
        }
        if greeting.trim() != "ready" {
            bail!("{}", hub.stop()?.trim());
        }
        Ok(hub)
    }

    /// Returns what the hub wrote to standard error.
    pub fn stop(mut self) -> Result<String> {
        self.process.wait()?;
        Ok(fs::read_to_string(&self.log)?)
    }
}
