// SPDX-License-Identifier: GPL-2.0
//! The MPC8548E, laid out as Linux's `mpc8548si-post.dtsi` has it, or with two ports as
//! `mpc8569si-post.dtsi`. Only the interrupts differ: QEMU's MPIC takes two cells, not four.

use std::ops::Range;

use sim_fabric::{Description, DeviceSpec};
use sim_mpc8548::Options;
use sim_mpc8548::map::{APERTURES, DMA, REGISTERS, irq, region};

use super::plan::{Layout, Region};
use crate::tree::Node;

/// Where QEMU's `ppce500` has the SoC's registers.
const CCSR: u64 = 0xf_e000_0000;

const HIGH_RAM: Range<u64> = 0x1_0000_0000..0x1_0400_0000;

/// The size of a port's aperture in `mpc8568mds.dts` and `mpc8569mds.dts`.
const MDS_APERTURE: u64 = 0x2000_0000;

// QEMU numbers its own handles from 0x8000.
const RMU_HANDLE: u32 = 1;
const FIRST_CHANNEL_HANDLE: u32 = 2;

pub fn layout(description: &Description, spec: &DeviceSpec) -> Result<Layout, String> {
    let mut options = Options::default();
    for option in &spec.options {
        options.set(&option.name, &option.value)?;
    }
    let apertures = APERTURES
        .get(..spec.ports)
        .ok_or("it can have one port or two")?;
    // The last channels are the RapidIO driver's, and fsldma keeps the others.
    let mainline = options.mainline_tree;
    let rapidio_channels = if mainline {
        4
    } else {
        4 - options.dma_channels
    }..4;
    let asked = spec
        .options
        .iter()
        .any(|option| option.name == "dma_channels");
    if mainline && asked && options.dma_channels != 0 {
        return Err("mainline's tree gives every DMA channel to fsldma; drop dma_channels".into());
    }

    let ports = apertures.iter().enumerate().map(|(index, aperture)| {
        if mainline {
            port(
                index,
                &(aperture.start..aperture.start + MDS_APERTURE),
                None,
            )
        } else {
            port(index, aperture, description.megabaud(&spec.name, index))
        }
    });
    // The binding asks for the smaller size. The boards' takes in the message unit as well.
    let size = if mainline || spec.ports > 1 {
        0x2_0000
    } else {
        0x1_1000
    };
    let soc = Node::existing(format!("soc@{CCSR:x}")).children([dma(&rapidio_channels), rmu()]);
    let ram = options.high_ram.then_some(HIGH_RAM);
    let tree = Node::existing("")
        .children([soc, rapidio(size, ports.collect(), rapidio_channels)])
        .children(ram.iter().map(memory))
        .without(&options.omit)?;

    let registers =
        [(region::REGISTERS, REGISTERS), (region::DMA, DMA)].map(|(number, range)| Region {
            number,
            addresses: CCSR + range.start..CCSR + range.end,
            registers: true,
        });
    let windows = (region::APERTURE..)
        .zip(apertures)
        .map(|(number, aperture)| Region {
            number,
            addresses: aperture.clone(),
            registers: false,
        });
    let single = [irq::ERROR, irq::DOORBELL_OUT, irq::DOORBELL_IN];
    Ok(Layout {
        regions: registers.into_iter().chain(windows).collect(),
        ram,
        interrupts: [&single[..], &irq::MESSAGE_OUT, &irq::MESSAGE_IN, &irq::DMA].concat(),
        tree,
    })
}

fn memory(bank: &Range<u64>) -> Node {
    Node::new(format!("memory@{:x}", bank.start))
        .strings("device_type", &["memory"])
        .wide_cells("reg", &[bank.start, bank.end - bank.start])
}

fn port(index: usize, aperture: &Range<u64>, megabaud: Option<u64>) -> Node {
    let number = index as u32 + 1;
    let node = Node::new(format!("port{number}"))
        .bus(2)
        .cells("cell-index", &[number])
        .wide_cells(
            "ranges",
            &[0, aperture.start, aperture.end - aperture.start],
        );
    match megabaud {
        Some(rate) => node.cells("fsl,lane-mbaud", &[rate as u32]),
        None => node,
    }
}

fn rapidio(size: u64, ports: Vec<Node>, channels: Range<u32>) -> Node {
    let base = CCSR + REGISTERS.start;
    let node = Node::new(format!("rapidio@{base:x}"))
        .compatible("fsl,srio")
        .wide_cells("reg", &[base, size])
        .interrupts(&[irq::ERROR])
        .bus(2)
        .cells("fsl,srio-rmu-handle", &[RMU_HANDLE])
        .cells("ranges", &[])
        .children(ports);
    let handles: Vec<_> = channels
        .map(|channel| FIRST_CHANNEL_HANDLE + channel)
        .collect();
    if handles.is_empty() {
        node
    } else {
        node.cells("fsl,dma-channels", &handles)
    }
}

fn rmu() -> Node {
    let unit = |name: &str, compatible, offset: u32, size, interrupts: &[u32]| {
        Node::new(format!("{name}@{offset:x}"))
            .compatible(compatible)
            .cells("reg", &[offset, size])
            .interrupts(interrupts)
    };
    let messages = [0, 1].map(|n| {
        let interrupts = [irq::MESSAGE_OUT[n], irq::MESSAGE_IN[n]];
        unit(
            "message-unit",
            "fsl,srio-msg-unit",
            0x100 * n as u32,
            0x100,
            &interrupts,
        )
    });
    let doorbells = [irq::DOORBELL_OUT, irq::DOORBELL_IN];
    Node::new("rmu@d3000")
        .bus(1)
        .compatible("fsl,srio-rmu")
        .cells("reg", &[0xd_3000, 0x500])
        .cells("ranges", &[0, 0xd_3000, 0x500])
        .cells("phandle", &[RMU_HANDLE])
        .children(messages)
        .children([
            unit(
                "doorbell-unit",
                "fsl,srio-dbell-unit",
                0x400,
                0x80,
                &doorbells,
            ),
            unit(
                "port-write-unit",
                "fsl,srio-port-write-unit",
                0x4e0,
                0x20,
                &[irq::ERROR],
            ),
        ])
}

fn dma(rapidio_channels: &Range<u32>) -> Node {
    let channels = (0..).zip(irq::DMA).map(|(index, source)| {
        let for_rapidio = rapidio_channels.contains(&index);
        let node = Node::new(format!("dma-channel@{:x}", 0x80 * index))
            .compatible(if for_rapidio {
                "fsl,srio-dma-channel"
            } else {
                "fsl,eloplus-dma-channel"
            })
            .cells("reg", &[0x80 * index, 0x80])
            .cells("cell-index", &[index])
            .interrupts(&[source]);
        if rapidio_channels.is_empty() {
            node
        } else {
            node.cells("phandle", &[FIRST_CHANNEL_HANDLE + index])
        }
    });
    Node::new("dma@21300")
        .bus(1)
        .compatible("fsl,eloplus-dma")
        .cells("reg", &[0x2_1300, 4])
        .cells("ranges", &[0, 0x2_1100, 0x200])
        .cells("cell-index", &[0])
        .children(channels)
}
