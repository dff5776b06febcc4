// SPDX-License-Identifier: GPL-2.0

//! The kernel's interfaces to one local port.

pub mod client;
mod ioctl;
pub mod log;
pub mod memory;
pub mod mport;

use crate::{
    failure::{unavailable, usage},
    number,
};
use anyhow::{Context, Result, anyhow};
use rustix::{
    event::{PollFd, PollFlags, Timespec},
    io::Errno,
};
use std::{
    fs::{self, File},
    io::{self, ErrorKind},
    path::{Path, PathBuf},
    time::Duration,
};

const PORTS: &str = "/sys/class/rapidio_port";

/// Commands that change the fabric open its devices for writing, so that file modes apply.
#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Read,
    Write,
}

/// The mport ids that `folder` has entries for, the lowest first.
pub fn ports_in(folder: &Path) -> Vec<u8> {
    let number = |entry: io::Result<fs::DirEntry>| {
        let name = entry.ok()?.file_name();
        name.to_str()?.strip_prefix("rapidio")?.parse().ok()
    };
    let mut ports: Vec<_> = fs::read_dir(folder)
        .into_iter()
        .flatten()
        .filter_map(number)
        .collect();
    ports.sort_unstable();
    ports
}

/// The mport ids in use, the lowest first.
pub fn ports() -> Vec<u8> {
    ports_in(PORTS.as_ref())
}

pub fn first_port() -> Result<u8> {
    let first = ports().first().copied();
    first.ok_or_else(|| unavailable("there is no RapidIO port; load the driver: modprobe srio"))
}

/// The port's folder in sysfs.
pub fn folder(port: u8) -> Result<PathBuf> {
    let folder = Path::new(PORTS).join(format!("rapidio{port}"));
    if !folder.exists() {
        return Err(unavailable(format!(
            "there is no port {port}; {PORTS} lists them"
        )));
    }
    Ok(folder)
}

/// Whether another port of the same controller has a link.
pub fn has_linked_sibling(port: u8) -> Result<bool> {
    let controller = |port| anyhow::Ok(folder(port)?.join("device").canonicalize()?);
    for other in ports().into_iter().filter(|&other| other != port) {
        if controller(other)? == controller(port)?
            && read_attribute(&folder(other)?.join("link/state"))? != "down"
        {
            return Ok(true);
        }
    }
    Ok(false)
}

/// What that means for a doorbell or a message.
pub fn unknown_port(what: &str) -> String {
    format!("this controller does not tell by which of its ports a {what} came")
}

fn open(path: &str, access: Access, module: &str) -> Result<File> {
    let writable = access == Access::Write;
    let opened = File::options().read(true).write(writable).open(path);
    opened.map_err(|error| {
        let advice = match error.kind() {
            ErrorKind::NotFound => format!("check --port, or run: modprobe {module}"),
            _ if writable => "this command needs write access to it".into(),
            _ => "this command needs read access to it".into(),
        };
        unavailable(format!("cannot open {path}: {error}; {advice}"))
    })
}

/// Waits for input. Returns false after `timeout` or a signal.
fn readable(file: &File, timeout: Duration) -> Result<bool> {
    let timeout = Timespec::try_from(timeout)?;
    match rustix::event::poll(&mut [PollFd::new(file, PollFlags::IN)], Some(&timeout)) {
        Ok(ready) => Ok(ready > 0),
        Err(Errno::INTR) => Ok(false),
        Err(errno) => Err(errno.into()),
    }
}

fn check_id(id: u16, last: u16) -> Result<()> {
    if id > last {
        return Err(usage(format!(
            "id {id} is too large: this fabric has 8-bit ids"
        )));
    }
    Ok(())
}

fn removed() -> anyhow::Error {
    unavailable("the port was removed; load the driver again")
}

/// Says what the driver means by `error` from a request, and what to do next.
fn explain(error: io::Error) -> anyhow::Error {
    let meaning = match Errno::from_io_error(&error) {
        Some(Errno::NODEV) => return removed(),
        Some(Errno::TIMEDOUT) => "no answer; check the id and the path with `srioctl fabric`",
        Some(Errno::IO) => "the request failed; `srioctl events --kind error` may show why",
        Some(Errno::NOLINK | Errno::NETDOWN) => "the link is not in service; see `srioctl status`",
        Some(Errno::AGAIN | Errno::BUSY) => "the device or the link is busy; try again",
        Some(Errno::INVAL) => "the driver refuses this id, address or size",
        Some(Errno::OPNOTSUPP) => "this controller cannot do that",
        _ => return error.into(),
    };
    anyhow!("{meaning}: {error}")
}

pub fn read_attribute(path: &Path) -> Result<String> {
    let text = fs::read_to_string(path).with_context(|| format!("reading {}", path.display()))?;
    Ok(text.trim_end().into())
}

pub fn read_number<T: TryFrom<u64>>(path: &Path) -> Result<T> {
    number::parse(&read_attribute(path)?).map_err(|why| anyhow!("{}: {why}", path.display()))
}
