// SPDX-License-Identifier: GPL-2.0

//! Where the switch has registers.

pub const SERIAL_BLOCK: u32 = 0x100;
pub const ERROR_BLOCK: u32 = 0x600;

pub const ROUTE_ID: u32 = 0x70;
pub const ROUTE_PORT: u32 = 0x74;
pub const DEFAULT_PORT: u32 = 0x78;
pub const GENERAL_CONTROL: u32 = SERIAL_BLOCK + 0x3c;
pub const LOGICAL_DETECT: u32 = ERROR_BLOCK + 0x08;
pub const TIME_TO_LIVE: u32 = ERROR_BLOCK + 0x2c;

/// Whether `offset` is a writable register of those that `Context::write_standard` keeps. That
/// also keeps an endpoint's.
pub fn is_shared(offset: u32, ports: usize) -> bool {
    let of_port = |block: u32, stride: u32| {
        let distance = offset.checked_sub(block + 0x40)?;
        (distance / stride < ports as u32).then_some(distance % stride)
    };
    matches!(offset, 0x68 | 0x6c)
        || offset == SERIAL_BLOCK + 0x20
        || matches!(offset.wrapping_sub(ERROR_BLOCK), 0x08..=0x1c | 0x28)
        || matches!(of_port(SERIAL_BLOCK, 0x20), Some(0x00 | 0x08 | 0x18 | 0x1c))
        || matches!(of_port(ERROR_BLOCK, 0x40), Some(..=0x18 | 0x28 | 0x2c))
}
