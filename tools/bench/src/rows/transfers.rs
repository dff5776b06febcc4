// SPDX-License-Identifier: GPL-2.0

//! Transfers to and from a node's memory, which mainline's driver cannot make.

use anyhow::Result;
use srio_vm::Driver;

use crate::figure::{Figure, Figures, rounded};
use crate::rig::{Rig, Run};
use crate::row::{Row, Target::*};

/// In MB/s: four lanes of 3.125 Gbaud, in which 256 bytes of data take 276.
const LINK_LIMIT: f64 = 1250.0 * 256.0 / 276.0;

pub const RUNS: &[Run] = &[
    Run {
        rows: &[
            Row::benefit("dma-goodput", "percent", AtLeast(90.0)),
            Row::cost("dma-cost", "instructions/KiB", AtMost(100.0)),
            Row::benefit("dma-posted-goodput", "percent", AtLeast(99.0)),
            Row::cost("dma-posted-cost", "instructions/KiB", Reported),
            Row::benefit("dma-ioctl-goodput", "percent", AtLeast(97.0)),
            Row::cost("dma-ioctl-cost", "instructions/KiB", Reported),
            Row::benefit("dma-ioctl-acknowledged-goodput", "percent", Reported),
            Row::cost("dma-ioctl-acknowledged-cost", "instructions/KiB", Reported),
            Row::benefit("dma-read-goodput", "percent", AtLeast(95.0)),
            Row::cost("dma-read-cost", "instructions/KiB", Reported),
        ],
        measure: long_transfers,
    },
    Run {
        rows: &[
            Row::balance("dma-crossover-read", "bytes"),
            Row::balance("dma-crossover-write", "bytes"),
        ],
        measure: crossovers,
    },
];

fn long_transfers(rig: Rig) -> Result<Figures> {
    if rig.driver == Driver::Mainline {
        return Ok(Figures::new());
    }
    let mut figures = rig.run("measure long_transfers")?;
    for (name, figure) in &mut figures {
        if let Some(rate) = figure.value.filter(|_| name.ends_with("goodput")) {
            figure.value = Some(rounded(100.0 * rate / LINK_LIMIT));
            figure
                .notes
                .push(format!("{rate:.0} of {LINK_LIMIT:.0} MB/s"));
        }
    }
    Ok(figures)
}

/// The largest size up to which the CPU is no slower than the DMA engine.
fn crossovers(rig: Rig) -> Result<Figures> {
    if rig.driver == Driver::Mainline {
        return Ok(Figures::new());
    }
    let times = |most: u32| {
        let rig = rig.clone().param(&format!("cpu_read_max={most}"));
        rig.param(&format!("cpu_write_max={most}"))
            .run("measure short_transfers")
    };
    let (mut by_cpu, mut by_dma) = (times(256)?, times(0)?);
    let mut figures = Figures::new();
    for kind in ["read", "write"] {
        let name = format!("dma-crossover-{kind}");
        // A run that failed has left its reason under the row's name.
        let failure = by_cpu.remove(&name).or(by_dma.remove(&name));
        let mut crossover = Figure::of(0.0);
        for size in (4..=256).step_by(4) {
            let time = |times: &Figures| times.get(&format!("{kind}-{size}"))?.value;
            match time(&by_cpu).zip(time(&by_dma)) {
                Some((cpu, dma)) if cpu <= dma => {
                    crossover = Figure::of(size.into());
                    crossover
                        .notes
                        .push(format!("{cpu} ns by CPU, {dma} ns by DMA"));
                }
                _ => break,
            }
        }
        figures.insert(name, failure.unwrap_or(crossover));
    }
    Ok(figures)
}
