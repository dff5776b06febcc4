// SPDX-License-Identifier: GPL-2.0

//! Atomic operations on another device's memory, as user space asks for them.

use super::abi;
use kernel::prelude::*;

#[derive(Clone, Copy)]
pub(crate) enum AtomicOp {
    Increment,
    Decrement,
    Set,
    Clear,
    /// Stores the operand if the old value is 0.
    TestAndSwap(u32),
    /// Changes nothing. Only the driver asks for it.
    Load,
}

/// A request for 1, 2 or 4 naturally aligned bytes, with an operand that fits them.
#[derive(Clone, Copy)]
pub(crate) struct AtomicRequest {
    pub(crate) destid: u16,
    pub(crate) address: u64,
    pub(crate) size: u8,
    pub(crate) op: AtomicOp,
}

/// A port that performs atomic operations.
pub(crate) trait Atomics: Send + Sync {
    /// Checks the id and the address range, performs `request` at most once, and returns the old
    /// value. May sleep.
    fn atomic(&self, request: AtomicRequest) -> Result<u32>;
}

impl TryFrom<&abi::Atomic> for AtomicRequest {
    type Error = Error;

    fn try_from(raw: &abi::Atomic) -> Result<Self> {
        let (misalignment, largest) = match raw.size {
            1 => (0, 0xff),
            2 => (1, 0xffff),
            4 => (3, u32::MAX),
            _ => return Err(EINVAL),
        };
        if raw.address & misalignment != 0 || raw.value > largest {
            return Err(EINVAL);
        }
        let op = match (raw.op, raw.value) {
            (abi::ATOMIC_INCREMENT, 0) => AtomicOp::Increment,
            (abi::ATOMIC_DECREMENT, 0) => AtomicOp::Decrement,
            (abi::ATOMIC_SET, 0) => AtomicOp::Set,
            (abi::ATOMIC_CLEAR, 0) => AtomicOp::Clear,
            (abi::ATOMIC_TEST_AND_SWAP, operand) => AtomicOp::TestAndSwap(operand),
            _ => return Err(EINVAL),
        };
        Ok(Self {
            destid: raw.destid,
            address: raw.address,
            size: raw.size,
            op,
        })
    }
}
