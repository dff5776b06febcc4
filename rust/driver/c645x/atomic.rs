// SPDX-License-Identifier: GPL-2.0

//! Atomic operations on another device's memory.

use kernel::{
    prelude::*,
    sync::SpinLockIrq,
    time::{
        delay::fsleep,
        Delta,
        Instant,
        Monotonic, //
    }, //
};

use super::lsu::{
    Kind,
    Lsu,
    Request, //
};
use crate::{
    events::{
        AtomicOp,
        AtomicRequest, //
    },
    hal::ADDRESS_LIMIT, //
};

/// How long an operation that is known to have had no effect is tried again.
const PATIENCE: Delta = Delta::from_secs(1);
const PAUSE: Delta = Delta::from_micros(100);

/// Performs `request` at most once, and returns the old value. May sleep.
pub(super) fn perform(lsu: &SpinLockIrq<Lsu>, request: AtomicRequest) -> Result<u32> {
    if request.address >= ADDRESS_LIMIT {
        return Err(EINVAL);
    }
    let started = Instant::<Monotonic>::now();
    loop {
        let result = attempt(lsu, request);
        if result != Err(EAGAIN) || started.elapsed() > PATIENCE {
            return result;
        }
        fsleep(PAUSE);
    }
}

fn attempt(lsu: &SpinLockIrq<Lsu>, request: AtomicRequest) -> Result<u32> {
    let exchange = |kind, operand: u32| {
        let size = usize::from(request.size);
        let mut word = [0; 4];
        let (operand, padding) = (operand.to_be_bytes(), word.len().saturating_sub(size));
        let mut lsu = lsu.lock();
        let request = Request::new(kind, request.destid, request.address, size);
        lsu.perform(&request, operand.get(padding..).ok_or(EINVAL)?)?;
        lsu.unload(word.get_mut(padding..).ok_or(EINVAL)?)?;
        Ok(u32::from_be_bytes(word))
    };

    match request.op {
        AtomicOp::Increment => exchange(Kind::Increment, 0),
        AtomicOp::Decrement => exchange(Kind::Decrement, 0),
        AtomicOp::Set => exchange(Kind::Set, 0),
        AtomicOp::Clear => exchange(Kind::Clear, 0),
        // The unit says only whether it found zero. A swap that fails is just a read, so a later
        // read can take its place, unless that finds zero.
        AtomicOp::TestAndSwap(operand) => match exchange(Kind::TestAndSwap, operand) {
            Err(error) if error == EBUSY => match exchange(Kind::Read, 0)? {
                0 => Err(EAGAIN),
                holder => Ok(holder),
            },
            result => result.map(|_| 0),
        },
    }
}
