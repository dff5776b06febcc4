// SPDX-License-Identifier: GPL-2.0

//! Maintenance, atomics and doorbells.
//!
//! The first two are accesses to an outbound window. A DMA channel makes them if the tree has one
//! to spare and a check at probe shows that it can. Otherwise the CPU does, with interrupts off.
//!
//! The hardware's time-out then has to be short, so it no longer keeps a late answer apart from a
//! later request's. Each unit rests after a time-out instead, and those whose answers look alike,
//! for doorbells, atomics and transfers, share one turn.

mod check;

use core::ops::Range;

use kernel::{
    device::{
        Bound,
        Device, //
    },
    prelude::*,
    sync::{
        atomic::Relaxed,
        Arc, //
    }, //
};
use rapidio::Remote;
use srio_link::{
    Port as _,
    Registers, //
};
use srio_support::dma::Buffer;

use super::{
    atmu::Target,
    dma::{
        Channel,
        End, //
    },
    doorbell::DoorbellSender,
    port::Port,
    regs, //
};
use crate::{
    deadline::{
        wait_for_stop,
        Deadline, //
    },
    events::{
        AtomicOp,
        AtomicRequest, //
    },
    hal::{
        self,
        Operation, //
    },
    link::Link,
    turn::Turn, //
};

// The units. Those that access the window begin at `ACCESS`: the channels, with the spare one
// first, or else the CPU once for maintenance and once for atomics.
const DOORBELL: usize = 0;
const POST: usize = 1;
const ACCESS: usize = 2;

/// A load from the window, or a store to it.
#[derive(Clone, Copy)]
struct Access {
    target: Target,
    size: u8,
    store: Option<u32>,
}

impl Access {
    fn maintenance(at: Remote, store: Option<u32>) -> Self {
        let target = Target {
            id: at.id,
            address: u64::from(at.hops) << 24 | u64::from(at.offset),
            read_type: regs::MAINTENANCE,
            write_type: regs::MAINTENANCE,
            priority: hal::maintenance_priority(at),
        };
        Self {
            target,
            size: 4,
            store,
        }
    }

    fn atomic(request: AtomicRequest) -> Result<Self> {
        let read_type = match request.op {
            AtomicOp::Increment => regs::ATOMIC_INCREMENT,
            AtomicOp::Decrement => regs::ATOMIC_DECREMENT,
            AtomicOp::Set => regs::ATOMIC_SET,
            AtomicOp::Clear => regs::ATOMIC_CLEAR,
            AtomicOp::Load => regs::NREAD,
            AtomicOp::TestAndSwap(_) => return Err(EOPNOTSUPP),
        };
        Ok(Self {
            target: Target {
                read_type,
                ..Target::memory(request.destid, request.address)
            },
            size: request.size,
            store: None,
        })
    }

    /// Returns the format type of its packet.
    fn format(&self) -> u32 {
        if self.target.read_type == regs::MAINTENANCE {
            8
        } else {
            2
        }
    }

    /// Has the CPU make it. A store is followed by a load, by when an ERROR to it has come back.
    fn by_cpu(&self, port: &Port, link: &Link) -> Result<u32> {
        let window = port.memory.requests.aim(self.target);
        link.judge(
            self.format(),
            self.target.id,
            self.store.is_some(),
            || match self.store {
                Some(value) => window
                    .store(&value.to_be_bytes())
                    .and_then(|()| window.flush()),
                None => window.load(self.size.into()),
            },
        )
    }
}

/// A DMA channel, and the word that it reads or writes.
struct Courier {
    channel: Arc<Channel>,
    word: Buffer,
}

impl Courier {
    fn new(dev: &Device<Bound>, channel: &Arc<Channel>) -> Result<Self> {
        Ok(Self {
            channel: channel.clone(),
            word: Buffer::new(dev, size_of::<u32>())?,
        })
    }

    fn start(&mut self, port: &Port, access: Access) -> Result {
        self.word.write_words(0, [access.store.unwrap_or(0)])?;
        let word = End::memory(self.word.bus_address());
        let window = End::window(port.memory.requests.aim(access.target).address());
        match access.store {
            Some(_) => self.channel.copy(word, window, access.size.into()),
            None => self.channel.copy(window, word, access.size.into()),
        }
        Ok(())
    }

    /// Returns the `size` bytes that were read.
    fn value(&self, size: u8) -> Result<u32> {
        let [word] = self.word.read_words(0)?;
        Ok(word.wrapping_shr(32u32.wrapping_sub(8 * u32::from(size))))
    }
}

impl Drop for Courier {
    fn drop(&mut self) {
        if !wait_for_stop(|| self.channel.stop()) {
            self.word.abandon();
        }
    }
}

enum Job {
    Doorbell,
    /// A failure before `answered_by` is an ERROR response, since a time-out takes longer.
    Dma {
        size: u8,
        answered_by: Deadline,
    },
    /// The channel has been told to stop.
    Abandoned,
    Ended(Result<u32>),
}

struct Unit {
    turn: Arc<Turn>,
    courier: Option<Courier>,
    job: Option<(Arc<Port>, Job)>,
}

pub(super) struct Requesters {
    ports: KVec<Arc<Port>>,
    doorbells: DoorbellSender,
    units: KVec<Unit>,
    by_dma: bool,
}

impl Requesters {
    /// `spare` is a DMA channel for these alone, and the `others` are those of the transfers.
    pub(super) fn new(
        dev: &Device<Bound>,
        ports: &[Arc<Port>],
        doorbells: DoorbellSender,
        io_turn: &Arc<Turn>,
        spare: Option<&Arc<Channel>>,
        others: &[Arc<Channel>],
    ) -> Result<Self> {
        let first = ports.first().ok_or(ENODEV)?;
        let mut spare = spare
            .map(|channel| Courier::new(dev, channel))
            .transpose()?;
        if spare
            .take_if(|courier| !check::dma_makes_requests(first, courier))
            .is_some()
        {
            dev_info!(
                dev,
                "DMA cannot make maintenance requests, so the CPU will\n"
            );
        }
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
            add(spare.channel.turn.clone(), Some(spare))?;
            for channel in others {
                add(channel.turn.clone(), Some(Courier::new(dev, channel)?))?;
            }
        } else {
            add(Turn::new()?, None)?;
            add(io_turn.clone(), None)?;
        }

        let mut own_ports = KVec::new();
        own_ports.extend_from_slice(ports, GFP_KERNEL)?;
        ports
            .iter()
            .for_each(|port| port.requests_by_dma.store(by_dma, Relaxed));
        Ok(Self {
            ports: own_ports,
            doorbells,
            units,
            by_dma,
        })
    }

    /// Returns whether a channel may still have to pass through a window.
    fn window_is_in_use(&self) -> bool {
        self.units
            .iter()
            .any(|unit| matches!(unit.job, Some((_, Job::Dma { .. }))))
    }
}

impl hal::Requesters for Requesters {
    fn turn(&self, n: usize) -> Option<Arc<Turn>> {
        Some(self.units.get(n)?.turn.clone())
    }

    fn units(&self, operation: Operation) -> Result<(usize, Range<usize>)> {
        if let Operation::Atomic(request) = operation {
            Access::atomic(request)?;
        }
        Ok(match operation {
            Operation::Doorbell { .. } => (DOORBELL, 0..0),
            Operation::Post(..) => (POST, 0..0),
            _ if self.by_dma => (ACCESS, ACCESS + 1..self.units.len()),
            Operation::Atomic(_) => (ACCESS + 1, 0..0),
            _ => (ACCESS, 0..0),
        })
    }

    fn start(&mut self, unit: usize, operation: Operation, link: &Link) -> Result<bool> {
        let port = self
            .ports
            .iter()
            .find(|port| port.index == link.index())
            .ok_or(ENODEV)?;
        port.sentinel.check()?;
        let window_is_in_use = self.window_is_in_use();
        let unit = self.units.get_mut(unit).ok_or(EINVAL)?;

        let access = match operation {
            Operation::Doorbell { id, info } => {
                let started = self.doorbells.start(port.index, id, info);
                unit.job = started.then(|| (port.clone(), Job::Doorbell));
                return Ok(started);
            }
            _ if window_is_in_use => return Ok(false),
            Operation::Read(at) => Access::maintenance(at, None),
            Operation::Write(at, value) | Operation::Post(at, value) => {
                Access::maintenance(at, Some(value))
            }
            Operation::Atomic(request) => Access::atomic(request)?,
        };
        let job = match (operation, &mut unit.courier) {
            (Operation::Post(_, value), _) => {
                port.memory
                    .requests
                    .aim(access.target)
                    .store(&value.to_be_bytes())?;
                Job::Ended(Ok(0))
            }
            (_, Some(courier)) => {
                if courier.channel.copied().is_none() {
                    return Ok(false);
                }
                courier.start(port, access)?;
                Job::Dma {
                    size: access.size,
                    answered_by: Deadline::after(link.timing().timeout),
                }
            }
            // Such a load would stall the CPU for nothing.
            _ if port.width().is_none() || port.is_draining() => return Err(ENOLINK),
            _ => Job::Ended(access.by_cpu(port, link)),
        };
        unit.job = Some((port.clone(), job));
        Ok(true)
    }

    fn poll(&mut self, unit: usize) -> Option<Result<u32>> {
        let Unit { courier, job, .. } = self.units.get_mut(unit)?;
        let (port, work) = job.as_ref()?;
        let result = match (work, courier) {
            (Job::Doorbell, _) => self.doorbells.result()?.map(|()| 0),
            (Job::Dma { size, answered_by }, Some(courier)) => match courier.channel.copied()? {
                true => courier.value(*size),
                false if answered_by.has_passed() => Err(ETIMEDOUT),
                false => Err(EIO),
            },
            (Job::Ended(result), _) => *result,
            (_, courier) => courier.as_ref()?.channel.stop().then_some(Err(ETIMEDOUT))?,
        };
        // A unit that has been reset shows no error, and a window may have led elsewhere.
        let is_true = !port.sentinel.mark.is_gone()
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
