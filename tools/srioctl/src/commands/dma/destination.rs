// SPDX-License-Identifier: GPL-2.0

//! Where `dma read` puts its data.

use crate::{output::standard, stop::Stop};
use anyhow::Result;
use std::{
    fs::{self, File, Metadata, Permissions},
    io::{self, ErrorKind, Read, Seek, SeekFrom, Write},
    os::{
        fd::AsFd,
        unix::fs::{MetadataExt, PermissionsExt},
    },
    path::{Path, PathBuf},
};
use tempfile::NamedTempFile;

pub enum Destination {
    /// Standard output, a pipe or a device, which gets each block as it comes.
    Stream(File),
    /// A file that appears once it is complete.
    New {
        staged: NamedTempFile,
        path: PathBuf,
        stop: Stop,
    },
    /// A file that is overwritten once all the data is there. A new file in its place would not
    /// have its owner, access list and hard links.
    Existing {
        staged: File,
        file: File,
        stop: Stop,
    },
}

fn is_open_as(file: io::Result<Metadata>, stream: impl AsFd) -> bool {
    let identity = |file: Metadata| (file.dev(), file.ino());
    let stream = standard(stream).and_then(|stream| stream.metadata());
    file.is_ok_and(|file| stream.map(identity).ok() == Some(identity(file)))
}

/// Where the symbolic links at `path` lead, even if nothing is there yet.
fn link_target(path: &Path) -> PathBuf {
    const MOST_LINKS: usize = 40;
    let follow = |link: &PathBuf| Some(link.parent()?.join(fs::read_link(link).ok()?));
    let chain = std::iter::successors(Some(Path::new(".").join(path)), follow);
    chain.take(MOST_LINKS + 1).last().unwrap_or_default()
}

fn overwrite(file: &mut File, staged: &mut File) -> io::Result<()> {
    let length = staged.metadata()?.len();
    let old_length = file.metadata()?.len();
    // The file grows first, so that a full disk is met while the old content is whole.
    if length > old_length {
        staged.seek(SeekFrom::Start(old_length))?;
        file.seek(SeekFrom::Start(old_length))?;
        io::copy(staged, file).inspect_err(|_| drop(file.set_len(old_length)))?;
    }
    staged.rewind()?;
    file.rewind()?;
    io::copy(&mut staged.take(old_length), file)?;
    file.set_len(length)
}

impl Destination {
    pub fn open(path: &Path) -> Result<Self> {
        if path.as_os_str() == "-" || is_open_as(fs::metadata(path), io::stdout()) {
            return Ok(Self::Stream(standard(io::stdout())?));
        }
        let target = link_target(path);
        let folder = target.parent().unwrap_or(&target);
        match File::options().write(true).open(path) {
            Ok(file) if !file.metadata()?.is_file() => Ok(Self::Stream(file)),
            Ok(file) => Ok(Self::Existing {
                stop: Stop::catch_signals()?,
                // Private, and at once nameless. A writable file's folder need not be writable.
                staged: NamedTempFile::new_in(folder)
                    .or_else(|_| NamedTempFile::new())?
                    .into_file(),
                file,
            }),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Self::New {
                stop: Stop::catch_signals()?,
                staged: tempfile::Builder::new()
                    .permissions(Permissions::from_mode(0o666))
                    .tempfile_in(folder)?,
                path: target,
            }),
            Err(error) => Err(error.into()),
        }
    }

    /// Whether text printed to `stream` would end up among the data.
    pub fn is(&self, stream: impl AsFd) -> bool {
        match self {
            Self::Stream(file) | Self::Existing { file, .. } => is_open_as(file.metadata(), stream),
            Self::New { .. } => false,
        }
    }

    pub fn write(&mut self, data: &[u8]) -> Result<()> {
        let (file, stop) = match self {
            Self::Stream(file) => (file, None),
            Self::New { staged, stop, .. } => (staged.as_file_mut(), Some(stop)),
            Self::Existing { staged, stop, .. } => (staged, Some(stop)),
        };
        stop.map_or(Ok(()), |stop| stop.check())?;
        Ok(file.write_all(data)?)
    }

    /// Without this, a regular file stays as it was.
    pub fn commit(self) -> io::Result<()> {
        match self {
            Self::Stream(_) => Ok(()),
            Self::New { staged, path, .. } => Ok(staged.persist(path).map(drop)?),
            Self::Existing {
                mut staged,
                mut file,
                ..
            } => overwrite(&mut file, &mut staged),
        }
    }
}
