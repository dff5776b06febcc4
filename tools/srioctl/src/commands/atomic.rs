// SPDX-License-Identifier: GPL-2.0

//! `atomic`.

use super::{Context, recipient::Recipient};
use crate::{
    device::{Access, log::Log},
    failure::usage,
    number,
};
use anyhow::{Context as _, Result};
use serde::Serialize;
use srio_uapi as abi;
use std::fmt;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
#[repr(u8)]
enum Operation {
    #[value(alias = "inc")]
    Increment = abi::ATOMIC_INCREMENT,
    #[value(alias = "dec")]
    Decrement = abi::ATOMIC_DECREMENT,
    /// Store all ones
    Set = abi::ATOMIC_SET,
    /// Store zero
    Clear = abi::ATOMIC_CLEAR,
    /// Store VALUE if the old value is zero
    TestAndSwap = abi::ATOMIC_TEST_AND_SWAP,
}

#[derive(clap::Args)]
pub struct Atomic {
    /// The device's id or name
    #[arg(value_parser = Recipient::parse)]
    device: Recipient,
    /// The RapidIO address, a multiple of the size
    #[arg(value_parser = number::parse::<u64>)]
    address: u64,
    /// What to do
    #[arg(ignore_case = true)]
    operation: Operation,
    /// The operand of test-and-swap
    #[arg(value_parser = number::parse::<u32>)]
    value: Option<u32>,
    /// 1, 2 or 4 bytes
    #[arg(long, default_value = "4", value_parser = number::parse::<u8>)]
    size: u8,
}

#[derive(Serialize)]
struct Old {
    old: u32,
    size: u8,
}

impl fmt::Display for Old {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "0x{:01$x}", self.old, 2 * usize::from(self.size))
    }
}

impl Atomic {
    pub fn run(self, context: &mut Context) -> Result<()> {
        let Self {
            device,
            address,
            operation,
            value,
            size,
        } = self;
        if !matches!(size, 1 | 2 | 4) {
            return Err(usage("--size must be 1, 2 or 4"));
        }
        if address % u64::from(size) != 0 {
            return Err(usage(format!("the address must be a multiple of {size}")));
        }
        if value.is_some() != (operation == Operation::TestAndSwap) {
            return Err(usage(
                "test-and-swap needs a VALUE, and the other operations take none",
            ));
        }
        let value = value.unwrap_or(0);
        if u64::from(value) >> (8 * size) != 0 {
            return Err(usage(format!(
                "{value:#x} does not fit in {} bits",
                8 * size
            )));
        }
        let port = context.port()?;
        let id = device.id(port)?;
        let request = abi::Atomic {
            address,
            destid: id,
            op: operation as u8,
            size,
            value,
        };
        let old = Log::open(port, Access::Write)?
            .atomic(request)
            .with_context(|| format!("atomic at {address:#x} of id {id}, which was not retried"))?;
        context.output.report(&Old { old, size })
    }
}
