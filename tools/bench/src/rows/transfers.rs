// SPDX-License-Identifier: GPL-2.0

//! Transfers to and from a node's memory, which mainline's driver cannot make.

use anyhow::Result;
use srio_vm::Driver;

use crate::figure::{Figure, Figures, rounded};
use crate::rig::{Rig, Run};
use crate::row::{Row, Target::*};

/// In MB/s: four lanes of 3.125 Gbaud, in which 256 bytes of data take 276.
const LINK_LIMIT: f64 = 1250.0 * 256.0 / 276.0;
/// Between the sizes of short transfers, in bytes.
const STEP: u32 = 4;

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

/// The size at which the CPU becomes slower than the DMA engine.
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
        let times = (STEP..).step_by(STEP as usize).map_while(|size| {
            let time = |times: &Figures| times.get(&format!("{kind}-{size}"))?.value;
            time(&by_cpu).zip(time(&by_dma))
        });
        let crossover = crossover(times);
        figures.insert(name, failure.unwrap_or(crossover));
    }
    Ok(figures)
}

/// `times` are by CPU and by DMA, for each multiple of [`STEP`].
fn crossover(times: impl Iterator<Item = (f64, f64)>) -> Figure {
    let (mut figure, mut size, mut lead) = (Figure::of(0.0), 0.0, 0.0);
    for (cpu, dma) in times {
        if cpu > dma {
            figure.value = Some(rounded(size + f64::from(STEP) * lead / (lead + cpu - dma)));
            break;
        }
        (size, lead) = (size + f64::from(STEP), dma - cpu);
        figure = Figure::of(size);
        figure.notes.push(format!(
            "{size} bytes take {cpu} ns by CPU, {dma} ns by DMA"
        ));
    }
    figure
}

#[test]
fn a_crossover_lies_between_the_sizes_that_were_measured() {
    let size = |times: &[(f64, f64)]| crossover(times.iter().copied()).value;
    assert_eq!(size(&[(1.0, 6.0), (5.0, 6.0), (9.0, 6.0)]), Some(9.0));
    assert_eq!(size(&[(7.0, 6.0)]), Some(0.0));
    assert_eq!(size(&[(1.0, 6.0), (5.0, 6.0)]), Some(8.0));
}
