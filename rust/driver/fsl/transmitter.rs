// SPDX-License-Identifier: GPL-2.0

//! The sending half of a message unit, in chaining mode.
//!
//! The unit sends one message at a time and halts on any failure. It is then restarted with the
//! messages that are left, less those for a peer that has just cost a whole time-out. A dead peer
//! thus delays a message to another by one time-out, however many were queued for it.

mod queue;

use kernel::{
    io::Io,
    prelude::*,
    sync::Arc,
    time::{
        Delta,
        Instant,
        Monotonic, //
    }, //
};
use rapidio::mailbox::MESSAGE_MAX;
use srio_support::dma::Buffer;

use self::queue::{
    Message,
    Queue, //
};
use super::{
    regs::{
        self,
        OMMR,
        OMSR, //
    },
    tree::MessageUnit, //
};
use crate::{
    deadline::wait_for_stop,
    hal::{
        self,
        Failure,
        OpenRequest, //
    },
    statistics::{
        Counter,
        Statistics, //
    }, //
};

const NAME: &str = "outbound message unit";

const DESCRIPTOR_SIZE: usize = 32;
const SNOOP_SOURCE: u32 = 1 << 2;
const INTERRUPT_AT_END: u32 = 1 << 29;
const PRIORITY_2: u32 = 2 << 26;
const PORT_SHIFT: u32 = 20;

/// A busy unit's dequeue pointer may be past the message that it is sending and one more.
const LOOKAHEAD: usize = 2;

/// In a stream, a message asks for an interrupt after this many bytes. A socket's default send
/// buffer holds more, so it is refilled before the unit runs dry.
const BATCH_BYTES: i32 = 96 * 1024;

/// How soon to look again at messages that will raise no interrupt.
const TAIL_POLL: Delta = Delta::from_micros(100);
/// The same, while the unit is making no progress.
const SLOW_POLL: Delta = Delta::from_millis(1);
/// How long a message is offered to a peer that has no room for it.
const PATIENCE: Delta = Delta::from_millis(20);
/// A unit that finishes nothing for this long has hung.
const STALL: Delta = Delta::from_secs(1);

/// Stops a unit that runs in `mode` after its current message, and with it its interrupts.
pub(super) fn stop(regs: &regs::OutboundUnit, mode: OMMR) {
    regs.write_reg(mode.with_mus(false).with_eie(false));
    regs.write_reg(OMSR::EVENTS);
}

type Finished<'a> = &'a mut dyn FnMut(u16, Result<(), Failure>);

pub(super) struct Transmitter {
    regs: regs::OutboundUnit,
    statistics: Arc<Statistics>,
    mode: OMMR,
    mailbox: u32,
    attributes: u32,
    /// Twice as many descriptors as slots, so that equal pointers always mean empty.
    ring: Buffer,
    /// One for each slot.
    payloads: KVec<Buffer>,
    queue: Queue,
    /// Why the unit is stopped, if it is.
    halt: Option<Failure>,
    /// How many more bytes may go without an interrupt. While any may, a reap is sure to come.
    quiet_bytes: i32,
    /// Counts as part of every message, so that a batch leaves a quarter of the ring to be sent.
    overhead: i32,
    /// Since when the oldest message has been seen to stay the oldest.
    stuck_since: Option<Instant<Monotonic>>,
    /// Since when the oldest message has been refused.
    refused_since: Option<Instant<Monotonic>>,
}

impl Transmitter {
    pub(super) fn new(
        request: &OpenRequest<'_>,
        unit: &MessageUnit,
        statistics: Arc<Statistics>,
    ) -> Result<Self> {
        let descriptors = 2 * request.entries;
        let mut payloads = KVec::with_capacity(request.entries, GFP_KERNEL)?;
        for _ in 0..request.entries {
            payloads.push(Buffer::new(request.dev, MESSAGE_MAX)?, GFP_KERNEL)?;
        }
        let batch = (request.entries / 4 * 3).saturating_sub(LOOKAHEAD).max(1);
        let mode = OMMR::zeroed().with_snoop(true).with_eie(true);
        let mut transmitter = Self {
            regs: unit.outbound.clone(),
            statistics,
            mode: mode.try_with_cirq_siz(regs::size_code(descriptors))?,
            mailbox: request.mailbox as u32,
            attributes: PRIORITY_2 | u32::from(request.port) << PORT_SHIFT,
            ring: Buffer::new(request.dev, descriptors * DESCRIPTOR_SIZE)?,
            payloads,
            queue: Queue::new(descriptors)?,
            halt: Some(Failure::Hardware),
            quiet_bytes: 0,
            overhead: (BATCH_BYTES as usize / batch) as i32,
            stuck_since: None,
            refused_since: None,
        };
        if !transmitter.regs.read(OMSR).mub() {
            transmitter.start();
        }
        Ok(transmitter)
    }

    /// Starts the idle unit on the messages in the queue.
    fn start(&mut self) {
        stop(&self.regs, self.mode);
        let (high, low) = regs::split(self.ring.bus_address());
        self.regs.write_reg(regs::EOMDQDPAR::from_raw(high));
        self.regs.write_reg(regs::OMDQDPAR::from_raw(low));
        self.regs.write_reg(regs::EOMDQEPAR::from_raw(high));
        self.regs.write_reg(regs::OMDQEPAR::from_raw(low));
        self.regs
            .write_reg(regs::OMRETCR::from_raw(regs::RETRIES_MAX));
        self.regs.write_reg(self.mode);
        self.regs.write_reg(self.mode.with_mus(true));
        (self.halt, self.quiet_bytes, self.stuck_since) = (None, 0, None);
        self.queue.rewind();

        for n in 0..self.queue.len() {
            if let Some(message) = self.queue.get(n) {
                // The message was described once before.
                let _ = self.describe(n, message);
            }
        }
        if !self.queue.is_empty() {
            self.regs.write_reg(self.end());
        }
    }

    /// Writes descriptor number `index`.
    #[inline(always)]
    fn describe(&mut self, index: usize, message: Message) -> Result {
        // The first message after a pause asks for an interrupt, and then one in each batch.
        let mut attributes = self.attributes;
        if self.quiet_bytes <= 0 {
            attributes |= INTERRUPT_AT_END;
            self.quiet_bytes = BATCH_BYTES;
        }
        self.quiet_bytes -= message.size as i32 + self.overhead;
        let payload = self.payloads.get(usize::from(message.slot)).ok_or(EINVAL)?;
        let (high, low) = regs::split(payload.bus_address());
        let descriptor = [
            high,
            low | SNOOP_SOURCE,
            u32::from(message.destination) << 16 | self.mailbox,
            attributes,
            0,
            0,
            message.size,
        ];
        self.ring
            .write_words(index.wrapping_mul(DESCRIPTOR_SIZE), descriptor)
    }

    /// Returns the enqueue pointer that hands the unit every queued message.
    #[inline]
    fn end(&self) -> regs::OMDQEPAR {
        let end = self.queue.end().wrapping_mul(DESCRIPTOR_SIZE) as u32;
        regs::OMDQEPAR::from_raw(self.ring.bus_address() as u32 | end)
    }

    /// Returns how many of the queued messages the unit has fetched, if its pointer makes sense.
    fn fetched(&self) -> Option<usize> {
        let pointer = self.regs.read(regs::OMDQDPAR).into_raw();
        let offset = pointer.wrapping_sub(self.ring.bus_address() as u32) as usize;
        let fetched = self.queue.place_of(offset / DESCRIPTOR_SIZE);
        if offset % DESCRIPTOR_SIZE == 0 && fetched.is_some_and(|n| n <= self.queue.len()) {
            return fetched;
        }
        self.statistics
            .hardware_fault(NAME, "impossible dequeue pointer", pointer);
        None
    }

    fn finish(&mut self, count: usize, result: Result<(), Failure>, finished: Finished<'_>) {
        self.queue
            .remove(count, |message| finished(message.slot, result));
        if count != 0 {
            (self.stuck_since, self.refused_since) = (None, None);
        }
    }

    fn has_stalled(&mut self) -> bool {
        self.stuck_since.get_or_insert_with(Instant::now).elapsed() > STALL
    }

    /// Finishes what a running unit has sent, or gives the reason why it must be restarted.
    fn collect(&mut self, finished: Finished<'_>) -> Result<Option<Delta>, Failure> {
        // In this order, whatever ends after the pointer is read interrupts again.
        self.regs.write_reg(OMSR::zeroed().with_eomi(true));
        let fetched = self.fetched().ok_or(Failure::Hardware)?;
        let status = self.regs.read(OMSR);
        if status.has_error() {
            return Err(self.cause(status));
        }

        let sent = fetched.saturating_sub(if status.mub() { LOOKAHEAD } else { 0 });
        self.finish(sent, Ok(()), finished);
        // Several at once show a stream, which may only have paused for this interrupt.
        if self.queue.is_empty() && sent < 2 {
            self.quiet_bytes = 0;
            Ok(None)
        } else if sent != 0 || self.stuck_since.is_none() {
            if sent == 0 {
                self.stuck_since = Some(Instant::now());
            }
            Ok(Some(TAIL_POLL))
        } else if self.has_stalled() {
            self.statistics
                .hardware_fault(NAME, "makes no progress", status.into_raw());
            Err(Failure::Hardware)
        } else {
            Ok(Some(SLOW_POLL))
        }
    }

    fn cause(&self, status: OMSR) -> Failure {
        if status.te() || status.qoi() {
            self.statistics
                .hardware_fault(NAME, "local error", status.into_raw());
            Failure::Hardware
        } else if status.prt() {
            Failure::TimedOut
        } else if status.mer() {
            Failure::Rejected
        } else {
            Failure::Refused
        }
    }

    /// Returns the place in the queue of the message on which the idle unit halted.
    ///
    /// The dequeue pointer may be on that message or past it, so the source address decides.
    fn culprit(&self, fetched: usize) -> Option<usize> {
        let source = self.regs.read(regs::OMSAR).into_raw();
        (fetched.saturating_sub(LOOKAHEAD)..=fetched).find(|&n| {
            let payload = self
                .queue
                .get(n)
                .and_then(|m| self.payloads.get(usize::from(m.slot)));
            payload.is_some_and(|payload| {
                source.wrapping_sub(payload.bus_address() as u32) < MESSAGE_MAX as u32
            })
        })
    }

    /// Finishes the messages whose fate the halt has decided. The rest have not been started.
    fn settle(&mut self, cause: Failure, finished: Finished<'_>) {
        let known = cause != Failure::Hardware;
        let Some(culprit) = known.then(|| self.culprit(self.fetched()?)).flatten() else {
            // Any of them may have arrived, so none can be sent again.
            return self.finish(self.queue.len(), Err(Failure::Hardware), finished);
        };
        self.finish(culprit, Ok(()), finished);

        if cause == Failure::Refused
            && self
                .refused_since
                .get_or_insert_with(Instant::now)
                .elapsed()
                < PATIENCE
        {
            return;
        }
        let peer = self.queue.get(0).map(|message| message.destination);
        self.finish(1, Err(cause), finished);
        if cause != Failure::Rejected {
            self.queue.retain(|message| {
                let same_peer = Some(message.destination) == peer;
                if same_peer {
                    finished(message.slot, Err(cause));
                }
                !same_peer
            });
        }
    }
}

impl hal::Transmitter for Transmitter {
    fn send(&mut self, slot: u16, destination: u16, bytes: &[u8]) -> Result {
        if !(2..=MESSAGE_MAX).contains(&bytes.len()) {
            return Err(EINVAL);
        }
        let size = bytes.len().next_power_of_two();
        let message = Message {
            slot,
            destination,
            size: size as u32,
        };
        // The unit sees nothing until its pointer moves, so the copy can come last, when little is
        // left to keep across a call. With the length checked it cannot fail.
        self.describe(self.queue.end(), message)?;
        self.queue.push(message)?;
        let payload = self.payloads.get_mut(usize::from(slot)).ok_or(EINVAL)?;
        payload.write_padded(bytes, size)?;
        if self.halt.is_none() {
            self.regs.write_reg(self.end());
        }
        Ok(())
    }

    fn reap(&mut self, link_is_up: bool, finished: Finished<'_>) -> Option<Delta> {
        let cause = match self.halt {
            Some(cause) => cause,
            None => match self.collect(finished) {
                Ok(again) => return again,
                Err(cause) => {
                    self.stuck_since = None;
                    cause
                }
            },
        };

        // The error holds the shared line, so it is cleared before the unit has come to rest.
        let status = self.regs.read(OMSR);
        let cause = if status.prt() && cause == Failure::Refused {
            Failure::TimedOut
        } else {
            cause
        };
        self.halt = Some(cause);
        stop(&self.regs, self.mode);
        if status.mub() {
            if self.has_stalled() {
                self.halt = Some(Failure::Hardware);
                self.finish(self.queue.len(), Err(Failure::Hardware), finished);
            }
            return Some(SLOW_POLL);
        }

        self.settle(cause, finished);
        if !link_is_up {
            self.finish(self.queue.len(), Err(Failure::LinkDown), finished);
        }
        self.start();
        self.statistics.count(Counter::UnitRestarts);
        None
    }

    fn restore(&mut self) {
        self.halt = Some(Failure::Hardware);
    }

    fn stop(&mut self) {
        stop(&self.regs, self.mode);
    }
}

impl Drop for Transmitter {
    fn drop(&mut self) {
        stop(&self.regs, self.mode);
        if !wait_for_stop(|| !self.regs.read(OMSR).mub()) {
            let status = self.regs.read(OMSR).into_raw();
            self.statistics
                .hardware_fault(NAME, "will not stop; leaking its ring", status);
            self.ring.abandon();
            self.payloads.iter_mut().for_each(Buffer::abandon);
        }
        self.regs.write_reg(OMSR::EVENTS);
    }
}
