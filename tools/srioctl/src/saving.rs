// SPDX-License-Identifier: GPL-2.0

//! `--save`: the log that a command writes besides its output.

use crate::failure::{self, usage};
use anyhow::{Context, Result};
use srioctl::saved::{Moment, Origin, Writer};
use std::{
    fs,
    path::{Path, PathBuf},
};

/// What a command does when it cannot write, as on a full disk.
#[derive(Clone, Copy, PartialEq)]
pub enum OnError {
    Fail,
    /// For a command that has more to do than to save. The file says later how much is missing.
    CarryOn,
}

pub struct Saving {
    writer: Writer,
    path: PathBuf,
    on_error: OnError,
    has_warned: bool,
}

fn kernel_says(name: &str) -> Option<String> {
    let text = fs::read_to_string(Path::new("/proc/sys/kernel").join(name));
    text.ok().map(|text| text.trim().into())
}

impl Saving {
    pub fn start(path: &Path, port: u8, on_error: OnError) -> Result<Self> {
        if path.as_os_str() == "-" {
            return Err(usage("--save needs a file; for a pipe there is --json"));
        }
        let origin = Origin {
            host: kernel_says("hostname"),
            port: Some(port),
            boot_id: kernel_says("random/boot_id"),
        };
        let writer = Writer::append(path, origin, Moment::now())
            .map_err(|error| usage(format!("cannot save to {}: {error:#}", path.display())))?;
        Ok(Self {
            writer,
            path: path.into(),
            on_error,
            has_warned: false,
        })
    }

    pub fn write(&mut self, write: impl FnOnce(&mut Writer, Moment) -> Result<()>) -> Result<()> {
        let written = write(&mut self.writer, Moment::now());
        match written.with_context(|| format!("cannot save to {}", self.path.display())) {
            Err(error) if self.on_error == OnError::CarryOn => {
                if !std::mem::replace(&mut self.has_warned, true) {
                    failure::warn(format_args!("{error:#}; carrying on"));
                }
                Ok(())
            }
            written => {
                self.has_warned &= self.writer.is_behind();
                written
            }
        }
    }
}
