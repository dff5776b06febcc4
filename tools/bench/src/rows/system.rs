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
        rows: &[Row::cost("irqs-off-worst", "us", AtMost(200.0))],
        measure: |rig| rig.run("ROW=irqs-off-worst measure interrupts_off"),
    },
    // One response time-out and a tenth.
    Run {
        rows: &[Row::cost("irqs-off-worst-no-dma", "us", AtMost(11_000.0))],
        measure: |rig| {
            rig.host_options("dma_channels = 0")?
                .run("ROW=irqs-off-worst-no-dma measure interrupts_off")
        },
    },
    Run {
        rows: &[
            Row::cost("enumeration", "us", TimesMainline(1.1)),
            Row::cost("outbound-mailbox-memory", "KiB", Reported),
            Row::cost("inbound-mailbox-memory", "KiB", Reported),
        ],
        measure: |rig| rig.over_phases(3, "measure enumeration footprint"),
    },
    Run {
        rows: &[
            Row::cost("module-size", "KiB", AtMost(180.0)),
            Row::cost("module-size-both", "KiB", Reported),
        ],
        measure: module_sizes,
    },
    Run {
        rows: &[Row::benefit(
            "rionet-throughput",
            "MB/s",
            AtLeastTimesMainline(1.1),
        )],
        measure: |rig| rig.run("measure rionet_throughput"),
    },
    Run {
        rows: &[Row::cost(
            "rionet-open-16-dead-peers",
            "us",
            TimesMainline(1.1),
        )],
        measure: |rig| rig.nodes(16).over_phases(3, "measure rionet_open"),
    },
    // With the host and the switches, these nodes make that many devices.
    Run {
        rows: &[Row::cost("watch-idle-30", "percent", AtMost(1.0))],
        measure: |rig| watch_idle(rig.nodes(27)),
    },
    Run {
        rows: &[Row::cost("watch-idle-1000", "percent", AtMost(5.0))],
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

fn output(command: &mut Command) -> Result<String> {
    let output = command.stderr(Stdio::inherit()).output()?;
    ensure!(output.status.success(), "{command:?} failed");
    Ok(String::from_utf8(output.stdout)?)
}

/// Mainline's driver cannot be a module, so its objects stand in.
fn module_sizes(rig: Rig) -> Result<Figures> {
    let top = checkout()?;
    let script = |name: &str, arguments: &[&str]| {
        output(Command::new(top.join("scripts").join(name)).args(arguments))
    };
    if rig.driver == Driver::Mainline {
        let kernel = script("setup/kernel", &["bench"])?;
        let folder = PathBuf::from(kernel.trim_end()).join("arch/powerpc/sysdev");
        let objects = ["fsl_rio.o", "fsl_rmu.o"].map(|name| folder.join(name));
        return Ok([("module-size".into(), code_kib(&objects)?)].into());
    }
    script("check-configs", &["fsl-only"])?;
    script("setup/guest", &["bench", "srio"])?;
    let module = |build| code_kib(&[top.join(format!("build/module-{build}/srio.ko"))]);
    Ok(Figures::from([
        ("module-size".into(), module("fsl-only")?),
        ("module-size-both".into(), module("bench")?),
    ]))
}

/// Code and data.
fn code_kib(objects: &[PathBuf]) -> Result<Figure> {
    let mut size = Command::new("powerpc-linux-gnu-size");
    let sizes = output(size.arg("--totals").args(objects))?;
    let totals = sizes.lines().last().unwrap_or_default();
    let bytes = totals.split_whitespace().nth(3).context("no total size")?;
    Ok(Figure::of(bytes.parse::<f64>()? / 1024.0))
}
