// SPDX-License-Identifier: GPL-2.0

//! What to boot.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use clap::ValueEnum;

use crate::checkout;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
pub enum Kernel {
    /// RapidIO as modules, with lockdep and the other checkers
    Test,
    /// No debugging, and mainline's driver built in
    Bench,
    /// A real board's configuration, built and installed as Documentation/board.md says
    Board,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Driver {
    Srio,
    /// fsl_rio, in the bench kernel
    Mainline,
    /// The script can load srio itself
    None,
}

impl Driver {
    /// The first kernel that can run this driver.
    pub fn least_kernel(self) -> Kernel {
        match self {
            Self::Mainline => Kernel::Bench,
            Self::Srio | Self::None => Kernel::Test,
        }
    }
}

/// What a guest's time follows. One that counts instructions runs alike on any host.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Clock {
    /// Two CPUs, in the host's time.
    Host,
    /// One CPU, and 1 ns for each instruction.
    OneCpu,
    /// Two CPUs that take turns, and 4 ns for each instruction.
    TwoCpus,
}

/// How much of the series in `patches/rapidio` the RapidIO core and its clients have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Patches {
    None,
    All,
    /// All but the patch of this number.
    Without(u16),
}

#[derive(Clone, Debug)]
pub enum Fabric {
    /// The name of a file in `sim/fabrics`, without its extension.
    Named(String),
    File(PathBuf),
    Text(String),
}

impl From<&str> for Fabric {
    fn from(name: &str) -> Self {
        match name.contains(['/', '.']) {
            true => Self::File(name.into()),
            false => Self::Named(name.into()),
        }
    }
}

impl Fabric {
    /// The absolute path of the description, which is written into `folder` if it is only text.
    pub fn path(&self, folder: &Path) -> Result<PathBuf> {
        match self {
            Self::Named(name) => shipped_fabric(name),
            Self::File(path) => fs::canonicalize(path)
                .with_context(|| format!("cannot find the fabric {}", path.display())),
            Self::Text(text) => {
                let path = folder.join("fabric.toml");
                fs::write(&path, text)?;
                Ok(path)
            }
        }
    }
}

fn shipped_fabric(name: &str) -> Result<PathBuf> {
    let mut known = Vec::new();
    for entry in fs::read_dir(checkout()?.join("sim/fabrics"))? {
        let path = entry?.path();
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        if stem.eq_ignore_ascii_case(name) {
            return Ok(path);
        }
        known.push(stem.into_owned());
    }
    known.sort();
    bail!(
        "no fabric is named {name}; give a .toml file or one of: {}",
        known.join(", ")
    )
}

/// One Linux guest, which plays a host of the fabric.
#[derive(Clone, Debug)]
pub struct Guest {
    /// Its name in the fabric file.
    pub node: String,
    pub kernel: Kernel,
    pub driver: Driver,
    pub patches: Patches,
    /// Without an id the guest is an agent.
    pub host_id: Option<u16>,
    pub clock: Clock,
    /// A reset boots it again, rather than ending the run.
    pub may_reboot: bool,
    /// Of the tests' programs, the guest has only those that its script names. It boots sooner.
    pub only_named_programs: bool,
    /// Files for `/data`.
    pub files: Vec<PathBuf>,
    pub kernel_arguments: Vec<String>,
    /// Parameters of `srio`, which every `modprobe` applies.
    pub parameters: Vec<String>,
    /// Without a script the guest runs a shell on the terminal.
    pub script: Option<Vec<u8>>,
}

impl Default for Guest {
    fn default() -> Self {
        Self {
            node: "host".into(),
            kernel: Kernel::Test,
            driver: Driver::Srio,
            patches: Patches::None,
            host_id: Some(0),
            clock: Clock::Host,
            may_reboot: false,
            only_named_programs: false,
            files: Vec::new(),
            kernel_arguments: Vec::new(),
            parameters: Vec::new(),
            script: None,
        }
    }
}

impl Guest {
    /// An agent on `node`, with the kernel that `driver` needs.
    pub fn agent(node: &str, driver: Driver) -> Self {
        let kernel = driver.least_kernel();
        Self {
            node: node.into(),
            kernel,
            driver,
            host_id: None,
            ..Self::default()
        }
    }
}

/// A fabric and its guests.
#[derive(Clone, Debug)]
pub struct Rack {
    pub fabric: Fabric,
    pub guests: Vec<Guest>,
    /// Runs from the start of QEMU, so building does not count. A shell has no limit.
    pub timeout: Duration,
    /// Where to write the decoded packets.
    pub trace: Option<PathBuf>,
    /// Copy the scripts' output to standard output as it comes.
    pub show_output: bool,
    /// Copy the kernels' logs to standard error as they come.
    pub show_kernel_log: bool,
}

impl Rack {
    pub const DEFAULT_FABRIC: &str = "backplane";
    pub const DEFAULT_TIMEOUT_SECONDS: u64 = 600;

    pub fn new(guest: Guest) -> Self {
        Self {
            fabric: Self::DEFAULT_FABRIC.into(),
            guests: vec![guest],
            timeout: Duration::from_secs(Self::DEFAULT_TIMEOUT_SECONDS),
            trace: None,
            show_output: false,
            show_kernel_log: false,
        }
    }

    pub(crate) fn has_peers(&self) -> bool {
        self.guests.len() > 1
    }

    pub(crate) fn check(&self) -> Result<()> {
        for (index, guest) in self.guests.iter().enumerate() {
            ensure!(
                guest.kernel >= guest.driver.least_kernel(),
                "only the bench kernel has mainline's driver; add --kernel bench"
            );
            ensure!(
                guest.patches == Patches::None || guest.kernel == Kernel::Test,
                "--patched needs the test kernel, whose RapidIO core is a module"
            );
            ensure!(
                !self.has_peers() || (guest.script.is_some() && guest.clock == Clock::Host),
                "several guests share the wall clock and each needs a script; drop --icount and --shell"
            );
            ensure!(
                self.guests[..index]
                    .iter()
                    .all(|other| other.node != guest.node),
                "two guests are both {}",
                guest.node
            );
        }
        Ok(())
    }
}
