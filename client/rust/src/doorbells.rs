// SPDX-License-Identifier: GPL-2.0

//! Sending doorbells, and receiving ranges of them.

use crate::{
    error::{Error, Result, SendError},
    port::Port,
    sys,
};
use rustix::{event::PollFlags, io::Errno};
use srio_uapi as abi;
use std::{
    ops::RangeInclusive,
    os::fd::{AsFd, BorrowedFd, OwnedFd},
    time::Duration,
};
use zerocopy::IntoBytes;

const NO_QUEUE: Error = Error::new(Errno::BADF, "these doorbells were opened only to send");

/// Sends doorbells, and queues those of its ranges. Threads can share it.
///
/// ```no_run
/// # fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let doorbells = srio::Doorbells::open(&srio::Port::open(0)?)?;
/// doorbells.add(srio::Range::new(0x10..=0x1f))?;
/// doorbells.ring(1, 0x10)?;
/// for record in doorbells.receive(&mut srio::Batch::default())? {
///     println!("{record:?}");
/// }
/// # Ok(()) }
/// ```
#[derive(Debug)]
pub struct Doorbells {
    file: OwnedFd,
    receives: bool,
}

impl Doorbells {
    /// Opens a queue for 16384 doorbells, with no range yet.
    pub fn open(port: &Port) -> Result<Self> {
        Self::open_with(port, 16384)
    }

    /// Opens a queue for `depth` doorbells: a power of two from 16 to 65536, or 0 only to send.
    pub fn open_with(port: &Port, depth: u32) -> Result<Self> {
        const CAUSES: &[(Errno, &str)] = &[
            (
                Errno::INVAL,
                "the depth is not a power of two from 16 to 65536",
            ),
            (Errno::OPNOTSUPP, "the controller has no doorbells"),
        ];
        let reserved = [0; 3];
        let request = abi::Doorbells { depth, reserved };
        // SAFETY: This is the ioctl's type, which holds no address, and it returns a descriptor.
        let file = unsafe { sys::open(port, abi::IOC_OPEN_DOORBELLS, request) };
        Ok(Self {
            file: file.map_err(|errno| Error::explain(errno, CAUSES))?,
            receives: depth != 0,
        })
    }

    /// Starts to receive `range`. There can be 64.
    pub fn add(&self, range: Range) -> Result<()> {
        self.change(abi::IOC_ADD_RANGE, range)
    }

    /// Stops receiving a range that has been added.
    pub fn remove(&self, range: Range) -> Result<()> {
        self.change(abi::IOC_REMOVE_RANGE, range)
    }

    fn change(&self, opcode: u32, Range(mut range): Range) -> Result<()> {
        if !self.receives {
            return Err(NO_QUEUE);
        }
        let unsupported = match range.flags & abi::RANGE_ONE_SOURCE {
            0 => "the controller can receive no doorbell of that range",
            _ => "the controller does not tell who sent a doorbell",
        };
        let causes = [
            (Errno::BUSY, "part of the range is in use"),
            (
                Errno::INVAL,
                "the range is empty, or its source is too large",
            ),
            (Errno::NOENT, "no such range has been added"),
            (Errno::NOSPC, "there are 64 ranges already"),
            (Errno::OPNOTSUPP, unsupported),
        ];
        // SAFETY: This is the type of both ioctls, and holds no address.
        let result = unsafe { sys::ioctl(self, opcode, &mut range) };
        result.map(drop).map_err(|it| Error::explain(it, &causes))
    }

    /// Sends a doorbell with the payload `info` to device `id`, and waits until it has it.
    pub fn ring(&self, id: u16, info: u16) -> Result<(), SendError> {
        let doorbell = abi::Doorbell {
            id,
            info,
            ..Default::default()
        };
        match rustix::io::write(self, doorbell.as_bytes()) {
            Ok(_) => Ok(()),
            Err(Errno::INVAL) => {
                let error = Error::new(Errno::INVAL, "the id is too large for this fabric");
                Err(SendError::not_sent(error))
            }
            Err(errno) => Err(SendError::from_errno(errno)),
        }
    }

    /// Waits for a record, and takes as many as are there and fit `batch`.
    pub fn receive<'a>(
        &self,
        batch: &'a mut Batch,
    ) -> Result<impl ExactSizeIterator<Item = Record> + use<'a>> {
        if !self.receives {
            return Err(NO_QUEUE);
        }
        let length = rustix::io::read(self, batch.0.as_mut_bytes())?;
        let records = &batch.0[..length / size_of::<abi::Doorbell>()];
        Ok(records.iter().map(Record::new))
    }

    /// Waits until a record can be received. Returns `false` if the time ran out.
    pub fn wait(&self, timeout: Option<Duration>) -> Result<bool> {
        if !self.receives {
            return Err(NO_QUEUE);
        }
        sys::wait(self, PollFlags::IN, timeout)
    }

    /// Makes [`receive`](Self::receive) fail with [`Errno::AGAIN`] rather than wait.
    pub fn set_nonblocking(&self, nonblocking: bool) -> Result<()> {
        sys::set_nonblocking(self, nonblocking)
    }
}

impl AsFd for Doorbells {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.file.as_fd()
    }
}

/// Which doorbells to receive.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub struct Range(abi::Range);

impl Range {
    /// Claims these payloads, from any device.
    pub fn new(payloads: RangeInclusive<u16>) -> Self {
        Self(abi::Range {
            first: *payloads.start(),
            last: *payloads.end(),
            ..Default::default()
        })
    }

    /// Only from device `id`. Others can then claim the same payloads from other devices.
    #[must_use]
    pub fn from_source(mut self, id: u16) -> Self {
        self.0.source = id;
        self.0.flags |= abi::RANGE_ONE_SOURCE;
        self
    }

    /// Claims nothing, and gets a copy of what nobody else claims.
    #[must_use]
    pub fn unclaimed(mut self) -> Self {
        self.0.flags |= abi::RANGE_UNCLAIMED;
        self
    }
}

/// Room for the records of one [`Doorbells::receive`]; by default 256.
#[derive(Clone, Debug)]
pub struct Batch(Vec<abi::Doorbell>);

impl Batch {
    /// Room for `records`, and for one at least.
    pub fn new(records: usize) -> Self {
        Self(vec![abi::Doorbell::default(); records.max(1)])
    }
}

impl Default for Batch {
    fn default() -> Self {
        Self::new(256)
    }
}

/// A doorbell that has been received.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub struct Doorbell {
    /// `CLOCK_MONOTONIC` in nanoseconds, when the driver took it from the controller.
    pub time_ns: u64,
    /// The sender's id, if the chip tells.
    pub source: Option<u16>,
    /// The payload.
    pub info: u16,
}

/// One entry of the queue.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Record {
    /// A doorbell.
    Doorbell(Doorbell),
    /// Doorbells are missing here.
    Lost {
        /// `CLOCK_MONOTONIC` in nanoseconds.
        time_ns: u64,
        /// How many, or `None` if a reset of the controller may have lost some.
        count: Option<u64>,
    },
}

impl Record {
    #[inline]
    fn new(raw: &abi::Doorbell) -> Self {
        let time_ns = raw.time_ns;
        if raw.flags & abi::LOST != 0 {
            let count = (raw.lost != 0).then_some(raw.lost);
            return Self::Lost { time_ns, count };
        }
        Self::Doorbell(Doorbell {
            time_ns,
            source: (raw.flags & abi::NO_SOURCE == 0).then_some(raw.id),
            info: raw.info,
        })
    }
}
