// SPDX-License-Identifier: GPL-2.0
//! How the controller is wired into the SoC: its address ranges and interrupt sources.

use std::ops::Range;

/// The regions of an [`Access`](sim_fabric::Access). Port `n`'s aperture is `APERTURE + n`.
pub mod region {
    pub const REGISTERS: u32 = 0;
    pub const DMA: u32 = 1;
    pub const APERTURE: u32 = 2;
}

/// Offsets in the SoC's register space, CCSR.
pub const REGISTERS: Range<u64> = 0xc_0000..0xe_0000;
pub const DMA: Range<u64> = 0x2_1100..0x2_1304;

/// The physical addresses that firmware has pointed at each port.
pub const APERTURES: [Range<u64>; 2] = [0x8000_0000..0xc000_0000, 0xc000_0000..0xe000_0000];

/// Sources of the interrupt controller.
pub mod irq {
    pub const DMA: [u32; 4] = [20, 21, 22, 23];
    pub const ERROR: u32 = 48;
    pub const DOORBELL_OUT: u32 = 49;
    pub const DOORBELL_IN: u32 = 50;
    pub const MESSAGE_OUT: [u32; 2] = [53, 55];
    pub const MESSAGE_IN: [u32; 2] = [54, 56];
}
