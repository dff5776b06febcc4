// SPDX-License-Identifier: GPL-2.0

//! A port's standard error counter, which counts nothing after a reset.

use super::{changes::Setting, node::Node};
use anyhow::Result;
use srio_link::regs;

/// What a bad signal causes: corrupt symbols, refused packets, bad CRCs and lost delineation. The
/// errors of ackIDs are left out, since every reseated card has some.
const SIGNAL_ERRORS: u32 = 1 << 22 | 1 << 20 | 1 << 18 | 1 << 2;
const LEAK_AND_CAP: u32 = 0xff03_0000;
/// One count leaks away each second, and the counter can reach 255.
const EACH_SECOND_UNCAPPED: u32 = 0x0803_0000;

#[derive(Clone, Copy)]
pub struct Errors {
    /// The detect register.
    pub detected: u32,
    /// The counter and its peak, unless the port counts nothing.
    pub rate: Option<(u8, u8)>,
}

impl Errors {
    /// `None` for a device that keeps no record of errors.
    pub fn read(node: &Node, port: u8) -> Result<Option<Self>> {
        if !node.captures_errors() {
            return Ok(None);
        }
        let [.., peak, count] = node.get(regs::RATE, port)?.to_be_bytes();
        Ok(Some(Self {
            detected: node.get(regs::PORT_DETECT, port)?,
            rate: is_counting(node, port)?.then_some((count, peak)),
        }))
    }
}

pub fn is_counting(node: &Node, port: u8) -> Result<bool> {
    Ok(node.get(regs::RATE_ENABLE, port)? != 0)
}

/// Starts the counter. The thresholds go off first, so that it changes nothing else.
pub fn counting(node: &Node, port: u8) -> Result<[Setting; 3]> {
    Ok([
        Setting::whole(node.offset(regs::THRESHOLDS, port)?, 0),
        Setting {
            offset: node.offset(regs::RATE, port)?,
            mask: LEAK_AND_CAP,
            bits: EACH_SECOND_UNCAPPED,
        },
        Setting::whole(node.offset(regs::RATE_ENABLE, port)?, SIGNAL_ERRORS),
    ])
}
