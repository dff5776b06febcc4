// SPDX-License-Identifier: GPL-2.0

//! Maintenance, atomics and doorbells.
//!
//! The first two are accesses to an outbound window. A DMA channel makes them if the tree has one
//! to spare and a trial at probe shows that it can. Otherwise the CPU does, with interrupts off.
//!
//! The hardware's time-out then has to be short, so it no longer keeps a late answer apart from a
//! later request's. Each unit rests after a time-out instead, and those whose answers look alike,
//! for doorbells, atomics and transfers, share one turn.

use core::ops::Range;

use srio_common::{
    LinkState,
    Turn, //
};
use srio_hal::{
    prelude::*,
    LogicalErrors,
    Operation, //
};
use srio_link::{
    Port as _,
    Registers, //
};

use crate::{
    access::{
        Access,
        Courier, //
    },
    dma::Channel,
    doorbell::DoorbellSender,
    port::Port,
    regs, //
};

// The units. Those that access the window begin at `ACCESS`: the channels, with the spare one
// first, or else the CPU once for maintenance and once for atomics.
const DOORBELL: usize = 0;
const POST: usize = 1;
const ACCESS: usize = 2;

enum Job {
    Doorbell,
    Dma {
        size: u8,
    },
    /// The channel has been told to stop.
    Abandoned,
    Ended(Result<u32>),
}

struct Unit {
    turn: Arc<Turn>,
    courier: Option<Courier>,
    /// With the place of its port in [`Requesters::ports`].
    job: Option<(usize, Job)>,
}

pub(crate) struct Requesters {
    ports: KVec<Arc<Port>>,
    doorbells: Option<DoorbellSender>,
    units: KVec<Unit>,
    by_dma: bool,
    /// The spare channel has been found busy with a request that was given up.
    spare_was_hung: bool,
}

impl Requesters {
    /// `spare` is a DMA channel that can make these and has nothing else to do. The `others` are
    /// those of the transfers.
    pub(crate) fn new(
        dev: &Device<Bound>,
        ports: &[Arc<Port>],
        doorbells: Option<regs::OutboundDoorbell>,
        io_turn: &Arc<Turn>,
        spare: Option<&Arc<Channel>>,
        others: &[Arc<Channel>],
    ) -> Result<Self> {
        let by_dma = spare.is_some();

        let mut units = KVec::new();
        let mut add = |turn, courier| {
            units.push(
                Unit {
                    turn,
                    courier,
                    job: None,
                },
                GFP_KERNEL,
            )
        };
        add(io_turn.clone(), None)?;
        add(Turn::new()?, None)?;
        if let Some(spare) = spare {
            for channel in Iterator::chain(core::iter::once(spare), others) {
                add(channel.turn.clone(), Some(Courier::new(dev, channel)?))?;
            }
        } else {
            add(Turn::new()?, None)?;
            add(io_turn.clone(), None)?;
        }

        let mut own_ports = KVec::new();
        own_ports.extend_from_slice(ports, GFP_KERNEL)?;
        Ok(Self {
            ports: own_ports,
            doorbells: doorbells.map(DoorbellSender),
            units,
            by_dma,
            spare_was_hung: false,
        })
    }

    /// Returns the channel that makes requests: the spare one, unless it is left with one that does
    /// not end. A reset just as a request begins gives it a time-out of seconds, or none.
    fn own_channel(&self) -> usize {
        let spare = || self.units.get(ACCESS)?.courier.as_ref();
        let is_hung = self.spare_was_hung
            && self.units.len() > ACCESS + 1
            && spare().is_some_and(|it| it.channel.copied().is_none());
        ACCESS + usize::from(is_hung)
    }

    /// Returns whether a channel may still have to pass through a window.
    fn window_is_in_use(&self) -> bool {
        self.units
            .iter()
            .any(|unit| matches!(unit.job, Some((_, Job::Dma { .. }))))
    }
}

impl srio_hal::Requesters for Requesters {
    fn turn(&self, n: usize) -> Option<Arc<Turn>> {
        Some(self.units.get(n)?.turn.clone())
    }

    fn units(&self, operation: &Operation) -> Result<(usize, Range<usize>)> {
        if let Operation::Atomic(request) = *operation {
            Access::atomic(request)?;
        }
        Ok(match operation {
            Operation::Doorbell { .. } => (DOORBELL, 0..0),
            Operation::Post(..) => (POST, 0..0),
            _ if self.by_dma => {
                let own = self.own_channel();
                (own, own + 1..self.units.len())
            }
            Operation::Atomic(_) => (ACCESS + 1, 0..0),
            _ => (ACCESS, 0..0),
        })
    }

    fn start(
        &mut self,
        unit: usize,
        operation: &Operation,
        link: &LinkState,
        errors: &dyn LogicalErrors,
    ) -> Result<bool> {
        let mut ports = self.ports.iter().enumerate();
        let (place, port) = ports.find(|(_, it)| it.index == link.index).ok_or(ENODEV)?;
        port.sentinel.check(port.index)?;
        let window_is_in_use = self.window_is_in_use();
        let is_spare = unit == ACCESS;
        let unit = self.units.get_mut(unit).ok_or(EINVAL)?;

        let access = match *operation {
            Operation::Doorbell { id, info } => {
                let sender = self.doorbells.as_ref().ok_or(EOPNOTSUPP)?;
                let started = sender.start(port.index, id, info);
                unit.job = started.then_some((place, Job::Doorbell));
                return Ok(started);
            }
            _ if window_is_in_use => return Ok(false),
            Operation::Read(at) => Access::maintenance(at, None),
            Operation::Write(at, value) | Operation::Post(at, value) => {
                Access::maintenance(at, Some(value))
            }
            Operation::Atomic(request) => Access::atomic(request)?,
        };
        let job = match (*operation, &mut unit.courier) {
            (Operation::Post(_, value), _) => {
                port.memory
                    .requests
                    .aim(access.target)
                    .store(&value.to_be_bytes())?;
                Job::Ended(Ok(0))
            }
            (_, Some(courier)) => {
                let is_hung = courier.channel.copied().is_none();
                if is_spare {
                    self.spare_was_hung = is_hung;
                }
                if is_hung {
                    return Ok(false);
                }
                courier.start(port, access)?;
                Job::Dma { size: access.size }
            }
            // Such a load would stall the CPU for nothing.
            _ if port.width().is_none() || port.is_draining() => return Err(ENOLINK),
            _ => Job::Ended(access.by_cpu(port, errors)),
        };
        unit.job = Some((place, job));
        Ok(true)
    }

    fn poll(&mut self, unit: usize) -> Option<Result<u32>> {
        let Unit { courier, job, .. } = self.units.get_mut(unit)?;
        let (place, work) = job.as_ref()?;
        let result = match (work, courier) {
            (Job::Doorbell, _) => self.doorbells.as_ref()?.result()?.map(|()| 0),
            (Job::Dma { size }, Some(courier)) => match courier.channel.copied()? {
                true => courier.value(*size),
                false => Err(EFAULT),
            },
            (Job::Ended(result), _) => *result,
            (_, courier) => courier.as_ref()?.channel.stop().then_some(Err(ETIMEDOUT))?,
        };
        let port = self.ports.get(*place)?;
        // A unit that has been reset shows no error, and a window may have led elsewhere.
        let is_true = !port.sentinel.was_reset()
            && (matches!(work, Job::Doorbell) || port.memory.requests.has_held());
        *job = None;
        Some(if is_true { result } else { Err(ETIMEDOUT) })
    }

    fn abandon(&mut self, unit: usize) {
        // A channel that has yet to send it must not do so once the window leads elsewhere.
        if let Some(Unit {
            courier: Some(courier),
            job: Some((_, job)),
            ..
        }) = self.units.get_mut(unit)
        {
            courier.channel.stop();
            *job = Job::Abandoned;
        }
    }
}
