// SPDX-License-Identifier: GPL-2.0

//! What a board needs to know to wire the chip to a host.

use std::ops::Range;

pub const REGISTER_REGION: u32 = 0;
pub const DESCRIPTOR_REGION: u32 = 1;

pub const REGISTERS_SIZE: u32 = 0x2_1000;
/// The descriptor RAM, at its address in the DSP.
pub const DESCRIPTORS: Range<u32> = 0x02e0_0000..0x02e0_4000;
/// The part of DDR2 that the host sees, at its address in the DSP.
pub const BUFFERS: Range<u32> = 0xe000_0000..0xe080_0000;
/// Where the machine holds that memory.
pub const BUFFERS_ON_HOST: u64 = 0x8000_0000;

/// The host's input for interrupt destination 0. It must trigger on the rising edge.
pub const IRQ: u32 = 8;

pub const DMA_CLOCK_HZ: u32 = 333_333_333;
pub(crate) const DMA_CLOCK_NS: u64 = 3;
