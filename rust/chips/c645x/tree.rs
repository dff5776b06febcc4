// SPDX-License-Identifier: GPL-2.0

//! What the device tree says of the controller.

use srio_hal::prelude::*;
use srio_support::{
    io::Block,
    irq::{
        Line,
        Sharing, //
    },
    of::Node, //
};

use crate::{
    memory::{
        Memory,
        Ram, //
    },
    regs::Registers, //
};

/// How the board clocks and wires the port.
#[derive(Clone, Copy)]
pub(crate) struct Board {
    pub(crate) dma_hz: u32,
    pub(crate) lane_mbaud: u32,
    pub(crate) serdes: Serdes,
    pub(crate) one_lane: bool,
    pub(crate) large_ids: bool,
}

/// What makes the lane rate from the reference clock.
#[derive(Clone, Copy)]
pub(crate) struct Serdes {
    /// The code of the PLL's multiplier.
    pub(crate) multiplier: u32,
    /// A lane carries one bit for each cycle of the PLL, rather than two.
    pub(crate) half_rate: bool,
}

impl Serdes {
    fn new(reference_hz: u32, lane_mbaud: u32) -> Option<Self> {
        const TIMES_8: u32 = 4;
        const TIMES_10: u32 = 5;
        const TIMES_12_5: u32 = 7;
        let multiplier = match (reference_hz, lane_mbaud) {
            (125_000_000, 1250 | 2500) | (156_250_000, 3125) => TIMES_10,
            (125_000_000, 3125) => TIMES_12_5,
            (156_250_000, 1250 | 2500) => TIMES_8,
            _ => return None,
        };
        Some(Self {
            multiplier,
            half_rate: lane_mbaud == 1250,
        })
    }
}

pub(crate) struct Tree {
    pub(crate) regs: Registers,
    pub(crate) memory: Memory,
    pub(crate) board: Board,
    pub(crate) line: Option<Arc<Line>>,
}

impl Tree {
    #[inline(never)]
    pub(crate) fn read(dev: &Device<Bound>) -> Result<Self> {
        let node = Node::of(dev).ok_or(ENODEV)?;
        let reader = Reader { dev, node: &node };

        let reference_hz = node
            .property_read(c"ti,reference-clock-hz")
            .required_by(dev)?;
        let lane_mbaud = node.property_read(c"ti,line-rate-mbaud").required_by(dev)?;
        let Some(serdes) = Serdes::new(reference_hz, lane_mbaud) else {
            dev_err!(
                dev,
                "cannot make {lane_mbaud} Mbaud from a clock of {reference_hz} Hz\n"
            );
            return Err(EINVAL);
        };
        let dma_hz: u32 = node.property_read(c"ti,dma-clock-hz").required_by(dev)?;
        if !(44_700_000..=500_000_000).contains(&dma_hz) {
            dev_err!(
                dev,
                "ti,dma-clock-hz is {dma_hz}, not from 44.7 to 500 MHz\n"
            );
            return Err(EINVAL);
        }
        let board = Board {
            dma_hz,
            lane_mbaud,
            serdes,
            one_lane: reader.differs(c"num-lanes", 4, 1)?,
            large_ids: reader.differs(c"ti,device-id-bits", 8, 16)?,
        };

        let wired =
            node.property_present(c"interrupts") || node.property_present(c"interrupts-extended");
        let [descriptors, buffers] = node
            .property_read::<[u32; 2]>(c"ti,dsp-addresses")
            .required_by(dev)?;
        Ok(Self {
            regs: reader.map(0, "registers")?,
            memory: Memory::new(
                dev,
                reader.ram(0, "descriptors", descriptors)?,
                reader.ram(1, "buffers", buffers)?,
            )?,
            board,
            line: wired
                .then(|| node.interrupt(0, Sharing::Exclusive))
                .transpose()?,
        })
    }
}

/// Reads a node, and logs what is wrong with it.
struct Reader<'a> {
    dev: &'a Device,
    node: &'a Node,
}

impl Reader<'_> {
    /// Returns whether a property with two valid values has the one that is not its default.
    fn differs(&self, name: &CStr, default: u32, other: u32) -> Result<bool> {
        let value = self.node.property_read(name).or(default);
        if value != default && value != other {
            dev_err!(self.dev, "{} is {value}, not {default} or {other}\n", name);
            return Err(EINVAL);
        }
        Ok(value == other)
    }

    fn map<const SIZE: usize>(&self, index: u8, name: &str) -> Result<Block<SIZE>> {
        let block = self.node.reg(index).ok_or(EINVAL).and_then(Block::map);
        block.inspect_err(|error| {
            dev_err!(
                self.dev,
                "cannot map {SIZE:#x} bytes of {name} from reg: {error:?}\n"
            );
        })
    }

    fn ram<const SIZE: usize>(&self, index: u8, name: &str, dsp_address: u32) -> Result<Ram<SIZE>> {
        Ok(Ram {
            block: self.map(index + 1, name)?,
            dsp_address,
        })
    }
}
