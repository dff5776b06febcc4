// SPDX-License-Identifier: GPL-2.0

//! Where a port's rack file and map are kept.

use crate::{
    device,
    failure::{unavailable, usage},
};
use anyhow::Result;
use srioctl::rack_file::{self, RackFile};
use std::{
    fs::{self, File},
    io::Read,
    path::{Path, PathBuf},
};

const STATE: &str = "/run/srio";

/// The rack file that is used at boot.
pub fn configured_rack(port: u8) -> PathBuf {
    format!("/etc/srio/rapidio{port}.toml").into()
}

/// A copy of another, which `up` was given in its place.
fn given_rack(port: u8) -> PathBuf {
    format!("{STATE}/rapidio{port}.toml").into()
}

/// A copy of the configured one, which keeps the names while `save` is writing over that.
fn spare_rack(port: u8) -> PathBuf {
    format!("{STATE}/rapidio{port}.spare.toml").into()
}

/// Whether a file is there, and is not one that the shell has just emptied for `save`.
pub fn has_content(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| file.len() > 0)
}

/// Puts the rack file at `path`, which holds `text`, in force.
pub fn apply_rack(port: u8, path: &Path, text: &[u8]) -> Result<()> {
    if path
        .canonicalize()
        .ok()
        .is_none_or(|path| Some(path) != configured_rack(port).canonicalize().ok())
    {
        return replace(&given_rack(port), text);
    }
    let _ = fs::remove_file(given_rack(port));
    replace(&spare_rack(port), text)
}

pub fn map(port: u8) -> PathBuf {
    format!("{STATE}/rapidio{port}.map").into()
}

/// Reads a rack file, for a fabric with `id_bits` if one is at hand. Also returns its text.
pub fn read_rack(path: &Path, id_bits: Option<u8>) -> Result<(RackFile, Vec<u8>)> {
    let (name, mut text) = (path.display(), Vec::new());
    File::open(path)
        .and_then(|file| {
            file.take(rack_file::LONGEST as u64 + 1)
                .read_to_end(&mut text)
        })
        .map_err(|error| usage(format!("cannot read {name}: {error}")))?;
    let rack =
        rack_file::parse(&text, id_bits).map_err(|mistake| usage(format!("{name}, {mistake}")))?;
    Ok((rack, text))
}

/// The rack file that is in force, if any.
pub fn current_rack_path(port: u8) -> Option<PathBuf> {
    let paths = [given_rack(port), configured_rack(port), spare_rack(port)];
    let is_in_force =
        |path: &PathBuf| has_content(path) && (*path != paths[2] || paths[1].exists());
    paths.iter().find(|path| is_in_force(path)).cloned()
}

/// Its content, which is empty if there is none.
pub fn current_rack(port: u8) -> Result<RackFile> {
    let read = |path: PathBuf| Ok(read_rack(&path, None)?.0);
    current_rack_path(port).map_or_else(|| Ok(RackFile::default()), read)
}

/// Whether the rack file of any port has, or if it is damaged may have, that name.
pub fn is_rack_name(name: &str) -> bool {
    let has_name = |rack: RackFile| {
        rack.slots
            .iter()
            .any(|slot| slot.name.eq_ignore_ascii_case(name))
    };
    device::ports()
        .into_iter()
        .any(|port| current_rack(port).map_or(true, has_name))
}

/// Writes a file of the state so that no reader meets half of it.
pub fn replace(path: &Path, content: &[u8]) -> Result<()> {
    let fresh = path.with_added_extension(std::process::id().to_string());
    fs::create_dir_all(STATE)
        .and_then(|()| fs::write(&fresh, content))
        .and_then(|()| fs::rename(&fresh, path))
        .map_err(|error| unavailable(format!("cannot write {}: {error}", path.display())))
}
