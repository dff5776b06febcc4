// SPDX-License-Identifier: GPL-2.0

//! Maintenance, doorbells and atomics, on the load/store units.

use core::ops::Range;

use srio_common::{
    LinkState,
    Turn, //
};
use srio_hal::{
    maintenance_priority,
    prelude::*,
    AtomicOp,
    LogicalErrors,
    Operation, //
};

use crate::{
    hardware::Hardware,
    lsu::{
        Kind,
        Lsu,
        Request,
        MAINTENANCE_LSU,
        SIGNAL_LSU,
        TRANSFER_LSUS, //
    },
    port::Port, //
};

struct Unit {
    lsu: Lsu,
    turn: Arc<Turn>,
    request: Option<Request>,
}

pub(crate) struct Requesters {
    hardware: Arc<Hardware>,
    units: KVec<Unit>,
}

/// Returns the request for `operation`, and its operand.
fn translate(operation: Operation) -> (Request, u32) {
    let maintenance = |kind, at: rapidio::Remote| Request {
        hops: at.hops,
        priority: maintenance_priority(at),
        ..Request::new(kind, at.id, at.offset.into(), 4)
    };
    match operation {
        Operation::Read(at) => (maintenance(Kind::MaintenanceRead, at), 0),
        Operation::Write(at, value) | Operation::Post(at, value) => {
            (maintenance(Kind::MaintenanceWrite, at), value)
        }
        Operation::Doorbell { id, info } => (
            Request {
                info,
                ..Request::new(Kind::Doorbell, id, 0, 0)
            },
            0,
        ),
        Operation::Atomic(atomic) => {
            let (kind, operand) = match atomic.op {
                AtomicOp::Increment => (Kind::Increment, 0),
                AtomicOp::Decrement => (Kind::Decrement, 0),
                AtomicOp::Set => (Kind::Set, 0),
                AtomicOp::Clear => (Kind::Clear, 0),
                AtomicOp::TestAndSwap(operand) => (Kind::TestAndSwap, operand),
                AtomicOp::Load => (Kind::Read, 0),
            };
            (
                Request::new(kind, atomic.destid, atomic.address, atomic.size.into()),
                operand,
            )
        }
    }
}

/// Returns the bytes of a big-endian word that a value of `size` bytes takes.
fn low_bytes(size: usize) -> Range<usize> {
    size_of::<u32>().saturating_sub(size)..size_of::<u32>()
}

impl Requesters {
    pub(crate) fn new(port: &Port) -> Result<Self> {
        let mut units = KVec::new();
        for (number, turn) in port.turns.iter().enumerate() {
            let unit = Unit {
                lsu: port.lsu(number),
                turn: turn.clone(),
                request: None,
            };
            units.push(unit, GFP_KERNEL)?;
        }
        Ok(Self {
            hardware: port.hardware.clone(),
            units,
        })
    }
}

impl srio_hal::Requesters for Requesters {
    fn turn(&self, n: usize) -> Option<Arc<Turn>> {
        Some(self.units.get(n)?.turn.clone())
    }

    fn units(&self, operation: &Operation) -> Result<(usize, Range<usize>)> {
        Ok(match operation {
            Operation::Doorbell { .. } | Operation::Atomic(_) => (SIGNAL_LSU, TRANSFER_LSUS),
            _ => (MAINTENANCE_LSU, SIGNAL_LSU..TRANSFER_LSUS.end),
        })
    }

    fn start(
        &mut self,
        unit: usize,
        operation: &Operation,
        _: &LinkState,
        _: &dyn LogicalErrors,
    ) -> Result<bool> {
        self.hardware.check_settings()?;
        let unit = self.units.get_mut(unit).ok_or(EINVAL)?;
        if unit.lsu.is_busy() {
            return Ok(false);
        }
        let (request, operand) = translate(*operation);
        unit.lsu.load(
            operand
                .to_be_bytes()
                .get(low_bytes(request.size))
                .ok_or(EINVAL)?,
        )?;
        unit.lsu.start(&request)?;
        unit.request = Some(request);
        Ok(true)
    }

    fn poll(&mut self, unit: usize) -> Option<Result<u32>> {
        let unit = self.units.get_mut(unit)?;
        let result = unit.lsu.result()?;
        let request = unit.request.take()?;
        Some(match (request.kind, result) {
            (Kind::Doorbell, Err(error)) => Err(error),
            (_, Err(EBUSY)) => Err(EEXIST),
            (_, Err(error)) => Err(error),
            (Kind::TestAndSwap | Kind::Doorbell, Ok(())) => Ok(0),
            (_, Ok(())) => {
                let mut word = [0; 4];
                unit.lsu
                    .unload(word.get_mut(low_bytes(request.size))?)
                    .map(|()| u32::from_be_bytes(word))
            }
        })
    }
}
