// SPDX-License-Identifier: GPL-2.0

//! The file of doorbells.

use kernel::{
    fs::File,
    sync::poll::PollTable,
    time::delay::fsleep,
    uaccess::{
        UserSlice,
        UserSliceWriter, //
    }, //
};
use srio_hal::prelude::*;
use srio_support::file::{
    self,
    read_argument,
    Readiness, //
};
use srio_uapi::{
    self as abi,
    Reason, //
};

use super::{
    outcome,
    tenancy::{
        Lease,
        Tenancy,
        Tenant, //
    }, //
};
use crate::{
    doorbell::{
        Doorbells,
        Listeners,
        Queue,
        Range, //
    },
    port::Port,
    wakeup::{
        Wait,
        Wakeup, //
    }, //
};

const RECORD: usize = size_of::<abi::Doorbell>();
/// How many records are taken from the queue at once.
const CHUNK: usize = 128;
/// Bounds the time that one `read` spends in the kernel.
const MOST_PER_READ: usize = 4096 * RECORD;

#[pin_data]
struct Occupant {
    queue: Option<Arc<Queue>>,
    wakeup: Arc<Wakeup>,
    #[pin]
    listeners: Mutex<Option<Arc<Listeners>>>,
}

impl Tenant for Occupant {
    fn vacate(&self) {
        let mut listeners = self.listeners.lock();
        if let Some((listeners, queue)) = listeners.take().zip(self.queue.as_ref()) {
            // The hardware may have acknowledged some that will now never be taken.
            while listeners.remove(None, queue).is_ok() {
                queue.mark_unknown_loss();
            }
        }
        self.wakeup.end();
    }
}

/// Records on their way from the queue to the program, whose memory must not be touched under the
/// queue's lock. They stay here if a copy fails.
struct Unread {
    records: KVec<abi::Doorbell>,
    copied: usize,
}

impl Unread {
    fn records(&self) -> &[abi::Doorbell] {
        self.records.get(self.copied..).unwrap_or_default()
    }

    /// Returns how many bytes it has copied, if any. Progress takes precedence over an error.
    fn copy(&mut self, queue: &Queue, to: &mut UserSliceWriter) -> Result<Option<usize>> {
        let mut size = 0;
        loop {
            if self.records().is_empty() {
                self.records.clear();
                self.copied = 0;
                queue.take(&mut self.records);
            }
            let count = self.records().len().min(to.len() / RECORD);
            let records = self.records().get(..count).unwrap_or_default();
            match to.write_slice(records.as_bytes()) {
                Ok(()) if count != 0 => {
                    (self.copied, size) = (self.copied + count, size + count * RECORD)
                }
                Err(error) if size == 0 => return Err(error),
                _ => return Ok((size != 0).then_some(size)),
            }
        }
    }
}

#[pin_data]
struct DoorbellFile {
    occupant: Arc<Occupant>,
    #[pin]
    unread: Mutex<Unread>,
    lease: Lease,
}

pub(super) fn open(tenancy: &Arc<Tenancy>, request: abi::Doorbells) -> Result<file::State> {
    let (depth, limits) = (
        request.depth,
        abi::DOORBELL_DEPTH_MIN..=abi::DOORBELL_DEPTH_MAX,
    );
    if request.reserved != [0; 3]
        || !(depth == 0 || depth.is_power_of_two() && limits.contains(&depth))
    {
        return Err(EINVAL);
    }
    let wakeup = Wakeup::new()?;
    let queue = (depth != 0)
        .then(|| Queue::new(depth as usize, wakeup.clone()))
        .transpose()?;
    let init = pin_init!(Occupant { queue, wakeup, listeners <- new_mutex!(None) });
    let occupant = Arc::pin_init(init, GFP_KERNEL_ACCOUNT)?;
    let lease = tenancy.admit(occupant.clone(), |port| {
        *occupant.listeners.lock() = Some(unit(port)?.listeners.clone());
        Ok(())
    })?;

    let unread = Unread {
        records: KVec::with_capacity(CHUNK, GFP_KERNEL_ACCOUNT)?,
        copied: 0,
    };
    let init = pin_init!(DoorbellFile { occupant, unread <- new_mutex!(unread), lease });
    Ok(Arc::pin_init(init, GFP_KERNEL_ACCOUNT)?)
}

fn unit(port: &Port) -> Result<&Doorbells> {
    port.hub.doorbells.as_ref().ok_or(EOPNOTSUPP)
}

/// Refuses a range that the port could never serve.
fn parse_range(port: &Port, raw: abi::Range) -> Result<Range> {
    let source = (raw.flags & abi::RANGE_ONE_SOURCE != 0).then_some(raw.source);
    if raw.first > raw.last
        || raw.flags & !(abi::RANGE_ONE_SOURCE | abi::RANGE_UNCLAIMED) != 0
        || port.mport.check_id(raw.source)? != source.unwrap_or(0)
    {
        return Err(EINVAL);
    }
    let traits = unit(port)?.traits();
    let can_arrive =
        (raw.first..=raw.last.min(traits.payload_bits)).any(|it| it & !traits.payload_bits == 0);
    if !can_arrive || (source.is_some() && !traits.has_queue) {
        return Err(EOPNOTSUPP);
    }
    Ok(Range {
        first: raw.first,
        last: raw.last,
        source,
        is_claim: raw.flags & abi::RANGE_UNCLAIMED == 0,
    })
}

fn ring(port: &Port, id: u16, info: u16) -> Result {
    let (link, id) = (&port.link, port.mport.check_id(id)?);
    // As a message does, it waits for a link that is being recovered.
    let patience = Deadline::after(PATIENCE);
    while !link.is_up() && link.outage() < PATIENCE && !patience.has_passed() {
        fsleep(Delta::from_micros(500));
    }
    let reason = match port.hub.requests.ring_and_wait(link, id, info) {
        Ok(()) => return Ok(()),
        Err(ENOLINK) => Reason::LinkDown,
        Err(EINVAL) => Reason::Invalid,
        Err(EIO) => Reason::Rejected,
        Err(EAGAIN | EBUSY | ENOBUFS) => Reason::Refused,
        Err(_) => Reason::TimedOut,
    };
    Err(outcome::error(reason))
}

impl file::Operations for DoorbellFile {
    fn read(&self, file: &File, buffer: UserPtr, size: usize) -> Result<usize> {
        let queue = self.occupant.queue.as_ref().ok_or(EBADF)?;
        if size < RECORD {
            return Err(EINVAL);
        }
        let mut to = UserSlice::new(buffer, size.min(MOST_PER_READ)).writer();
        self.occupant
            .wakeup
            .wait_for(Wait::of(file), || self.unread.lock().copy(queue, &mut to))
    }

    fn write(&self, _: &File, buffer: UserPtr, size: usize) -> Result<usize> {
        // Of several, a short count could not say whether the next had arrived.
        if size != RECORD {
            return Err(EINVAL);
        }
        let doorbell: abi::Doorbell = read_argument(buffer)?;
        self.lease
            .tenancy
            .with_port(|port| ring(port, doorbell.id, doorbell.info))?;
        Ok(size)
    }

    fn poll(&self, file: &File, table: PollTable<'_>) -> Readiness {
        let gone = self.occupant.wakeup.poll(file, &table).is_gone;
        let unread = self.unread.lock();
        let has_queued = self
            .occupant
            .queue
            .as_ref()
            .is_some_and(|it| !it.is_empty());
        Readiness {
            readable: has_queued || !unread.records().is_empty(),
            writable: !gone,
            gone,
        }
    }

    fn ioctl(&self, _: &File, command: u32, argument: UserPtr) -> Result<c_int> {
        if ![abi::IOC_ADD_RANGE, abi::IOC_REMOVE_RANGE].contains(&command) {
            return Err(ENOTTY);
        }
        let (raw, queue) = (
            read_argument(argument)?,
            self.occupant.queue.as_ref().ok_or(EBADF)?,
        );
        self.lease
            .tenancy
            .with_port(|port| match (command, parse_range(port, raw)?) {
                (abi::IOC_ADD_RANGE, range) => unit(port)?.listeners.add(range, queue),
                (_, range) => unit(port)?.listeners.remove(Some(range), queue),
            })?;
        Ok(0)
    }
}
