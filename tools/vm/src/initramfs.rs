// SPDX-License-Identifier: GPL-2.0

//! Adds one run's files to the guest's root file system. `guest/init` is their reader.

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::artifacts::patched_modules;
use crate::{Driver, Guest, Kernel};

const STOCK_MODULES: &str = "idt_gen2\nrio-scan\nrio_mport_cdev\n";
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
/// The guest holds its files twice while it unpacks them, in 256 MiB of memory.
const MOST_ADDED_MIB: u64 = 80;

/// Writes `root_image` to `output`, followed by a second archive that the kernel unpacks over it.
pub fn write(guest: &Guest, has_peers: bool, root_image: &Path, output: &Path) -> Result<()> {
    let overlay = tempfile::tempdir()?;
    let root = overlay.path();
    for folder in ["bin", "data", "run"] {
        fs::create_dir_all(root.join(folder))?;
    }

    if let Some(folder) = patched_modules(guest.patches)? {
        let mut copy = Command::new("cp");
        let status = copy.arg("-r").arg(folder.join("lib")).arg(root).status()?;
        ensure!(status.success(), "cannot copy {}", folder.display());
    }
    add_programs(guest, &root_image.with_extension("programs"), root)?;
    add_files(guest, &root.join("data"))?;
    fs::write(root.join("run/parameters"), parameters(guest))?;
    let core = if guest.kernel == Kernel::Test {
        "rapidio\n"
    } else {
        ""
    };
    let driver = if guest.driver == Driver::Srio {
        "srio\n"
    } else {
        ""
    };
    // The manual says what a board loads.
    let modules = match guest.kernel {
        Kernel::Board => String::new(),
        _ => [core, STOCK_MODULES, driver].concat(),
    };
    fs::write(root.join("run/modules"), modules)?;
    if let Some(script) = &guest.script {
        fs::write(root.join("run/script"), as_unix_text(script))?;
    }
    if has_peers {
        fs::write(root.join("run/has-peers"), "")?;
    }

    fs::copy(root_image, output)?;
    let status = Command::new("sh")
        .args([
            "-c",
            "find . -mindepth 1 -print0 | cpio --quiet -0 -o -H newc -R 0:0",
        ])
        .current_dir(root)
        .stdout(File::options().append(true).open(output)?)
        .status()?;
    ensure!(
        status.success(),
        "cannot pack the guest's files into {}",
        output.display()
    );
    Ok(())
}

/// Copies the tests' programs from `folder`, which a board's image lacks.
fn add_programs(guest: &Guest, folder: &Path, root: &Path) -> Result<()> {
    let script = String::from_utf8_lossy(guest.script.as_deref().unwrap_or_default());
    for program in fs::read_dir(folder).into_iter().flatten() {
        let program = program?;
        let name = program.file_name();
        let mut words = script.split(|c: char| !c.is_alphanumeric() && !"-_".contains(c));
        if !guest.only_named_programs || words.any(|word| name == word) {
            fs::copy(program.path(), root.join("bin").join(name))?;
        }
    }
    Ok(())
}

fn add_files(guest: &Guest, data: &Path) -> Result<()> {
    let mut bytes = 0;
    for file in &guest.files {
        let mut add = || {
            let metadata = fs::metadata(file)?;
            ensure!(metadata.is_file(), "it is not a regular file");
            bytes += metadata.len();
            ensure!(
                bytes <= MOST_ADDED_MIB << 20,
                "/data holds {MOST_ADDED_MIB} MiB at most"
            );
            let target = data.join(file.file_name().unwrap_or_default());
            ensure!(!target.exists(), "/data already has a file of that name");
            Ok(fs::copy(file, target)?)
        };
        add().with_context(|| format!("cannot add {}", file.display()))?;
    }
    Ok(())
}

fn parameters(guest: &Guest) -> String {
    let host_id = guest.host_id.map(|id| format!("hdid={id}"));
    let all: Vec<_> = host_id
        .into_iter()
        .chain(guest.parameters.clone())
        .collect();
    all.join(" ")
}

/// The shell would take a byte-order mark or a carriage return for part of a word.
fn as_unix_text(script: &[u8]) -> Vec<u8> {
    let script = script.strip_prefix(BYTE_ORDER_MARK).unwrap_or(script);
    let lines = script.split(|&byte| byte == b'\n');
    let lines: Vec<_> = lines
        .map(|line| line.strip_suffix(b"\r").unwrap_or(line))
        .collect();
    lines.join(&b'\n')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_script_saved_on_windows_becomes_plain_text() {
        assert_eq!(
            as_unix_text("\u{feff}a\r\nb\rc\r\n".as_bytes()),
            b"a\nb\rc\n"
        );
    }
}
