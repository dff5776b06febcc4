// SPDX-License-Identifier: GPL-2.0

//! What the driver costs the rest of the system.

use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use srio_vm::{Driver, checkout};

use crate::figure::{Figure, Figures};
use crate::rig::{Rig, Run};
use crate::row::{Row, Target::*};

pub const RUNS: &[Run] = &[
    Run {
        rows: &[Row::new("irqs-off-worst", "us", AtMost(2000.0))],
        measure: |rig| rig.run("measure interrupts_off"),
    },
    Run {
        rows: &[
            Row::new("enumeration", "us", Reported),
            Row::new("outbound-mailbox-memory", "KiB", Reported),
            Row::new("inbound-mailbox-memory", "KiB", Reported),
            Row::new("module-size", "KiB", Reported),
        ],
        measure: footprint,
    },
    Run {
        rows: &[Row::new("rionet-throughput", "MB/s", Reported)],
        measure: |rig| rig.run("measure rionet_throughput"),
    },
    Run {
        rows: &[Row::new("rionet-open-16-dead-peers", "us", Reported)],
        measure: |rig| rig.nodes(16).run("measure rionet_open"),
    },
    // With the host and the switches, these nodes make that many devices.
    Run {
        rows: &[Row::new("watch-idle-30", "percent", AtMost(1.0))],
        measure: |rig| watch_idle(rig.nodes(27)),
    },
    Run {
        rows: &[Row::new("watch-idle-1000", "percent", AtMost(5.0))],
        measure: |rig| watch_idle(rig.nodes(940).sixteen_bit_ids()),
    },
];

/// `srioctl` needs srio's event log.
fn watch_idle(rig: Rig) -> Result<Figures> {
    match rig.driver {
        Driver::Mainline => Ok(Figures::new()),
        _ => rig.run("measure watch_idle"),
    }
}

fn footprint(rig: Rig) -> Result<Figures> {
    let driver = rig.driver;
    let mut figures = rig.run("measure enumeration footprint")?;
    figures.insert("module-size".into(), Figure::of(code_kib(driver)?));
    Ok(figures)
}

fn output(command: &mut Command) -> Result<String> {
    let output = command.stderr(Stdio::inherit()).output()?;
    ensure!(output.status.success(), "{command:?} failed");
    Ok(String::from_utf8(output.stdout)?)
}

/// Code and data. Mainline's driver cannot be a module, so its objects stand in.
fn code_kib(driver: Driver) -> Result<f64> {
    let top = checkout()?;
    let objects = match driver {
        Driver::Mainline => {
            let kernel = output(Command::new(top.join("scripts/setup/kernel")).arg("bench"))?;
            let folder = PathBuf::from(kernel.trim_end()).join("arch/powerpc/sysdev");
            vec![folder.join("fsl_rio.o"), folder.join("fsl_rmu.o")]
        }
        _ => vec![top.join("build/module-bench/srio.ko")],
    };
    let mut size = Command::new("powerpc-linux-gnu-size");
    let sizes = output(size.arg("--totals").args(objects))?;
    let totals = sizes.lines().last().unwrap_or_default();
    let bytes = totals.split_whitespace().nth(3).context("no total size")?;
    Ok(bytes.parse::<f64>()? / 1024.0)
}
