// SPDX-License-Identifier: GPL-2.0

//! Block enables, the SERDES, the device ids, and what they allow the units to do.

use sim_fabric::port::Serdes;
use sim_fabric::{Context, Packet, Time};

use crate::map::DMA_CLOCK_NS;
use crate::options::Options;

const PERIPHERAL_ENABLE: u32 = 1 << 2;
const BOOT_COMPLETE: u32 = 1 << 24;
const OUTBOUND_BUFFERS: usize = 8;

#[derive(Clone, Copy)]
pub enum Block {
    Registers,
    Lsu,
    Mau,
    Txu,
    Rxu,
    Port,
}

pub struct Control {
    pcr: u32,
    settings: u32,
    global_enable: u32,
    block_enables: [u32; 9],
    device_ids: [u32; 2],
    /// For each port, the ranges of 16-bit and of 8-bit ids to forward.
    forwarding: [u32; 8],
    /// Four each of receiver, transmitter and PLL settings.
    serdes: [u32; 12],
}

impl Default for Control {
    fn default() -> Self {
        Self {
            pcr: 0x1,
            settings: 0x0405_3000,
            global_enable: 0,
            block_enables: [0; 9],
            device_ids: [0x00ff_ffff; 2],
            forwarding: std::array::from_fn(|index| [0xffff_ffff, 0x3_ffff][index % 2]),
            serdes: [0; 12],
        }
    }
}

impl Control {
    /// As a boot loader might leave it.
    pub fn leave_booted(&mut self) {
        (self.global_enable, self.block_enables) = (1, [1; 9]);
        self.settings |= BOOT_COMPLETE | 0xf0;
        self.device_ids = [0x0002_0002; 2];
    }

    pub fn is_on(&self, block: Block) -> bool {
        self.is_enabled(block as usize)
    }

    fn is_enabled(&self, block: usize) -> bool {
        self.global_enable & self.block_enables[block] & 1 != 0
    }

    pub fn boot_complete(&self) -> bool {
        self.settings & BOOT_COMPLETE != 0
    }

    pub fn register(&mut self, offset: u32) -> Option<&mut u32> {
        let index = |first: u32, stride: u32| ((offset - first) / stride) as usize;
        Some(match offset {
            0x004 => &mut self.pcr,
            0x020 => &mut self.settings,
            0x030 => &mut self.global_enable,
            0x038..0x080 if offset.is_multiple_of(8) => &mut self.block_enables[index(0x038, 8)],
            0x080..0x088 => &mut self.device_ids[index(0x080, 4)],
            0x090..0x0b0 => &mut self.forwarding[index(0x090, 4)],
            0x100..0x130 => &mut self.serdes[index(0x100, 4)],
            _ => return None,
        })
    }

    /// The read-only registers.
    pub fn status(&self, offset: u32) -> Option<u32> {
        let blocks = (0..9).map(|block| u32::from(self.is_enabled(block)) << (block + 1));
        match offset {
            0x000 => Some(0),
            0x034 => Some(blocks.sum::<u32>() | self.global_enable & 1),
            0x03c..0x080 if offset % 8 == 4 => {
                Some(self.is_enabled((offset as usize - 0x03c) / 8).into())
            }
            _ => None,
        }
    }

    pub fn owns_id(&self, packet: &Packet) -> bool {
        self.device_ids
            .iter()
            .any(|&ids| id_in(ids, packet.large_ids) == packet.dest)
    }

    fn serdes(&self, reference_clock_hz: u32) -> Option<Serdes> {
        let pll = self.serdes[8];
        let twice_multiplier = match pll >> 1 & 0x1f {
            4 => 16,
            5 => 20,
            7 => 25,
            _ => return None,
        };
        // The divider of each lane whose two directions are both on, and agree.
        let lanes: Vec<_> = (0..4)
            .map(|lane| [self.serdes[lane], self.serdes[4 + lane]].map(|config| config & 0x61))
            .map(|[receive, transmit]| {
                (receive == transmit && receive & 1 != 0).then_some(receive >> 5)
            })
            .collect();
        let megabaud = (u64::from(reference_clock_hz) * twice_multiplier / 1_000_000) >> lanes[0]?;
        let lanes = if lanes.iter().all(|&lane| lane == lanes[0]) {
            4
        } else {
            1
        };
        let running = pll & 1 != 0 && self.is_on(Block::Port) && self.boot_complete();
        running.then_some(Serdes::On { lanes, megabaud })
    }

    /// Has the port follow the registers.
    pub fn apply(&self, cx: &mut Context, options: &Options) {
        let port = cx.port(0);
        port.set_serdes(
            self.serdes(options.reference_clock_hz)
                .unwrap_or(Serdes::Off),
        );
        port.refuse_below(if self.pcr & PERIPHERAL_ENABLE != 0 {
            0
        } else {
            4
        });
    }

    /// While this is false a request neither leaves nor times out.
    pub fn may_request(&self, cx: &mut Context) -> bool {
        self.pcr & PERIPHERAL_ENABLE != 0 && cx.standard().master_enabled()
    }

    /// Whether the buffers that the watermark keeps for higher priorities would stay free.
    pub fn has_credit(&self, cx: &mut Context, priority: u8) -> bool {
        let watermark = self.settings >> (12 + 3 * priority) & 7;
        cx.port(0).backlog() + (watermark as usize) < OUTBOUND_BUFFERS
    }

    /// The response time-out that the registers give, before the chip's own factor.
    pub fn nominal_timeout(&self, cx: &mut Context) -> Time {
        let ticks = u64::from(cx.read_standard(0x124).unwrap_or(0) >> 8);
        let prescaler = u64::from(self.settings >> 4 & 0xf) + 1;
        ticks * prescaler * DMA_CLOCK_NS
    }

    pub fn source_id(&self, cx: &mut Context, options: &Options, large: bool) -> u16 {
        match options.source_id_from_base_id {
            true => id_in(cx.standard().base_id, large),
            false => id_in(self.device_ids[0], large),
        }
    }
}

/// The id of one size in a register laid out as the base id is.
fn id_in(ids: u32, large: bool) -> u16 {
    if large {
        ids as u16
    } else {
        (ids >> 16) as u16 & 0xff
    }
}

/// Where a request goes.
#[derive(Clone, Copy)]
pub struct Route {
    pub large_ids: bool,
    pub dest: u16,
    pub priority: u8,
}

impl Route {
    /// From the fields of a register or a descriptor, if they are legal.
    pub fn new(port: u32, priority: u32, id_size: u32, dest: u32) -> Option<Self> {
        let large_ids = id_size == 1;
        let dest = dest as u16 & if large_ids { 0xffff } else { 0xff };
        (port == 0 && priority < 3 && id_size < 2).then_some(Self {
            large_ids,
            dest,
            priority: priority as u8,
        })
    }
}
