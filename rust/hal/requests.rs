// SPDX-License-Identifier: GPL-2.0

//! The units for requests that have one answer: maintenance, doorbells and atomics.

use core::ops::Range;

use rapidio::Remote;
use srio_common::{
    LinkState,
    Turn, //
};
use srio_link::Capture;
use srio_support::prelude::*;

/// What an atomic request does to the value that it returns.
#[derive(Clone, Copy)]
#[expect(missing_docs)]
pub enum AtomicOp {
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
#[expect(missing_docs)]
pub struct AtomicRequest {
    pub destid: u16,
    pub address: u64,
    pub size: u8,
    pub op: AtomicOp,
}

/// A request that has one answer.
#[derive(Clone, Copy)]
#[expect(missing_docs)]
pub enum Operation {
    Read(Remote),
    Write(Remote, u32),
    /// A maintenance write whose result does not matter, in exactly one packet.
    Post(Remote, u32),
    Doorbell {
        id: u16,
        info: u16,
    },
    Atomic(AtomicRequest),
}

impl Operation {
    /// Returns the id by which a switch routes it, unless it ends at the link partner.
    #[inline]
    pub fn routed_to(&self) -> Option<u16> {
        match *self {
            Self::Read(at) | Self::Write(at, _) | Self::Post(at, _) => {
                (at.hops != 0).then_some(at.id)
            }
            Self::Doorbell { id, .. } => Some(id),
            Self::Atomic(request) => Some(request.destid),
        }
    }
}

/// Returns the priority of a maintenance request. All data has 0, which keeps a doorbell behind the
/// data that it announces.
///
/// Maintenance is what finds and cures congestion, so it has to get past. Requests for a dead
/// device pile up in a switch too, and those for the switch itself outrank them.
pub fn maintenance_priority(at: Remote) -> u32 {
    if at.hops == 0 {
        2
    } else {
        1
    }
}

/// The logical error registers, which all ports and units share, and which lock on the first error.
pub trait LogicalErrors: Send + Sync {
    /// Runs `request` while nobody else takes them, and only an ERROR response or a time-out can
    /// lock them. Returns what has, which may be the failure of another unit's request.
    fn watch(&self, request: &mut dyn FnMut()) -> Option<Capture>;
}

/// The units that make [`Operation`]s, one at a time each. Calls are serialised, and have
/// interrupts off. Dropping it may sleep.
pub trait Requesters: Send {
    /// Returns the turn that goes with unit `n`, counting from 0.
    fn turn(&self, n: usize) -> Option<Arc<Turn>>;

    /// Returns the unit for `operation`, and those that can make it too if their other users let them.
    ///
    /// Fails with `EOPNOTSUPP` if the hardware has none.
    fn units(&self, operation: &Operation) -> Result<(usize, Range<usize>)>;

    /// Starts `operation`, or returns false if it has to wait. Nothing is sent unless that is true.
    ///
    /// Fails with `ESTALE` if a register that it depends on has been tampered with.
    fn start(
        &mut self,
        unit: usize,
        operation: &Operation,
        link: &LinkState,
        errors: &dyn LogicalErrors,
    ) -> Result<bool>;

    /// Returns the result, once the unit is free again.
    ///
    /// `EAGAIN` means that it was not sent, `EBUSY` that a doorbell was answered with RETRY, and
    /// `EEXIST` that a test-and-swap did not find zero. `EFAULT` is an ERROR response or a time-out,
    /// from a unit that does not say which.
    fn poll(&mut self, unit: usize) -> Option<Result<u32>>;

    /// Notes that nobody waits for the result any more. The unit is still polled.
    fn abandon(&mut self, _unit: usize) {}
}
