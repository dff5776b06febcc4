// SPDX-License-Identifier: GPL-2.0

//! Offsets and fields of the switch's registers.

pub const ERROR_BLOCK: u32 = 0x1000;
pub const LOGICAL_DETECT: u32 = 0x1008;
pub const TIME_TO_LIVE: u32 = 0x102c;

pub const ROUTE_ID: u32 = 0x70;
pub const FOUR_ROUTES: u32 = 0x8000_0000;
pub const ROUTE_PORT: u32 = 0x74;
pub const DEFAULT_PORT: u32 = 0x78;
pub const ROUTE_TABLE: u32 = 0x1_0070;
pub const ALL_TABLES: u32 = 0xe0_0000;
pub const PORT_TABLES: u32 = 0xe1_0000;
pub const DOMAIN: u32 = 0xf2_0020;
/// As [`ROUTE_TABLE`], for the standard multicast registers.
pub const MULTICAST_TABLE: u32 = 0x1_0080;
pub const ALL_MASKS: u32 = 0xf3_0000;
pub const PORT_MASKS: u32 = 0xf3_8000;

pub const AUX_ENABLE: u32 = 0x2_0000;
pub const AUX_DETECT: u32 = 0x2_0004;
pub const AUX_LOG: u32 = 0xf2_0018;
pub const I2C_CONTROL: u32 = 0xf2_0050;
pub const JTAG_CONTROL: u32 = 0xf2_005c;

pub const CONFIG_ENABLE: u32 = 0x2_0008;
pub const CONFIG_DETECT: u32 = 0x2_0010;
pub const CONFIG_REPORT: u32 = 0xf2_0014;

pub const LOGICAL_ENABLE: u32 = 0x3_100c;
pub const DEVICE_CONTROL: u32 = 0xf2_000c;
pub const RESET_PORT_ONLY: u32 = 0x1;

pub const PORT_WRITE_CONTROL: u32 = 0xf2_0024;
pub const RESET_CHIP: u32 = 0xf2_0040;
pub const RESET_CHIP_KEY: u32 = 0x0003_0097;
pub const RESET_PORTS: u32 = 0xf2_0300;

pub const LOG_CONTROL: u32 = 0xfd_0000;
pub const LOG_OVERWRITES: u32 = 0x4;
pub const LOG_DATA: u32 = 0xfd_0004;
pub const LOG_RESET: u32 = 0xfd_0030;
pub const LOG_RESET_QUEUE: u32 = 0x8;

const PORTS: usize = 18;
const LANES: usize = 48;

/// A register that each port or each lane has.
#[derive(Clone, Copy)]
pub struct Array {
    first: u32,
    stride: u32,
    len: usize,
    /// Where one write reaches them all.
    pub broadcast: u32,
}

impl Array {
    const fn new(first: u32, stride: u32, len: usize, broadcast: u32) -> Self {
        Self {
            first,
            stride,
            len,
            broadcast,
        }
    }

    pub fn at(self, index: usize) -> u32 {
        self.first + self.stride * index as u32
    }

    pub fn index_of(self, offset: u32) -> Option<usize> {
        let distance = offset.checked_sub(self.first)?;
        let index = (distance / self.stride) as usize;
        (distance.is_multiple_of(self.stride) && index < self.len).then_some(index)
    }

    pub fn offsets(self) -> impl Iterator<Item = u32> {
        (0..self.len).map(move |index| self.at(index))
    }
}

pub const STANDARD_ENABLE: Array = Array::new(0x3_1044, 0x40, PORTS, 0x3_ff04);
pub const PORT_ENABLE: Array = Array::new(0x3_104c, 0x40, PORTS, 0x3_ff0c);
pub const PORT_OPS: Array = Array::new(0xf4_0004, 0x100, PORTS, 0xf4_ff04);
pub const FORCE_RETRAINING: u32 = 0x10_0000;
pub const PORT_DETECT: Array = Array::new(0xf4_0008, 0x100, PORTS, 0xf4_ff08);
pub const PORT_RATE_ENABLE: Array = Array::new(0xf4_000c, 0x100, PORTS, 0xf4_ff0c);

pub const LANE_ENABLE: Array = Array::new(0x3_8010, 0x100, LANES, 0x3_ff10);
pub const LANE_CONTROL: Array = Array::new(0xff_8000, 0x100, LANES, 0xff_ff00);
pub const LANE_DETECT: Array = Array::new(0xff_800c, 0x100, LANES, 0xff_ff0c);
pub const LANE_RATE_ENABLE: Array = Array::new(0xff_8010, 0x100, LANES, 0xff_ff10);

pub const ARRAYS: [Array; 9] = [
    STANDARD_ENABLE,
    PORT_ENABLE,
    PORT_OPS,
    PORT_DETECT,
    PORT_RATE_ENABLE,
    LANE_ENABLE,
    LANE_CONTROL,
    LANE_DETECT,
    LANE_RATE_ENABLE,
];

/// The lanes of a port. In the reset configuration only the first twelve ports have any.
pub fn lanes_of(port: usize) -> impl Iterator<Item = usize> {
    (4 * port..4 * port + 4).filter(|&lane| lane < LANES)
}
