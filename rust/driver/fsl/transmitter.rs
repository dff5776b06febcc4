// SPDX-License-Identifier: GPL-2.0

//! The sending half of a message unit, in chaining mode.
//!
//! The unit sends one message at a time and halts on any failure. It is then restarted with the
//! messages that are left, less those for a peer that has just cost a whole time-out. A dead peer
//! thus delays a message to another by one time-out, however many were queued for it.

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
    fifo::Fifo,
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

/// How soon to look again at messages that will raise no interrupt.
const TAIL_POLL: Delta = Delta::from_micros(100);
/// The same, while the unit is making no progress.
const SLOW_POLL: Delta = Delta::from_millis(1);
/// How long a message is offered to a peer that has no room for it.
const PATIENCE: Delta = Delta::from_millis(20);
/// A unit that finishes nothing for this long has hung.
const STALL: Delta = Delta::from_secs(1);

/// Stops a unit after its current message, and with it its interrupts.
pub(super) fn stop(regs: &regs::OutboundUnit) {
    regs.write_reg(regs.read(OMMR).with_mus(false).with_eie(false));
    regs.write_reg(OMSR::EVENTS);
}

#[derive(Clone, Copy)]
struct Message {
    slot: u16,
    destination: u16,
    size: u16,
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
    ring_mask: usize,
    /// One for each slot.
    payloads: KVec<Buffer>,
    queue: Fifo<Message>,
    /// The descriptor of the oldest message in `queue`.
    oldest: usize,
    /// Why the unit is stopped, if it is.
    halt: Option<Failure>,
    /// How many more messages may go without an interrupt.
    quiet_messages: usize,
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
        let mode = OMMR::zeroed().with_snoop(true).with_eie(true);
        let mut transmitter = Self {
            regs: unit.outbound.clone(),
            statistics,
            mode: mode.try_with_cirq_siz(regs::size_code(descriptors))?,
            mailbox: request.mailbox as u32,
            attributes: PRIORITY_2 | u32::from(request.port) << PORT_SHIFT,
            ring: Buffer::new(request.dev, descriptors * DESCRIPTOR_SIZE)?,
            ring_mask: descriptors - 1,
            payloads,
            queue: Fifo::new(request.entries)?,
            oldest: 0,
            halt: Some(Failure::Hardware),
            quiet_messages: 0,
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
        stop(&self.regs);
        let (high, low) = regs::split(self.ring.bus_address());
        self.regs.write_reg(regs::EOMDQDPAR::from_raw(high));
        self.regs.write_reg(regs::OMDQDPAR::from_raw(low));
        self.regs.write_reg(regs::EOMDQEPAR::from_raw(high));
        self.regs.write_reg(regs::OMDQEPAR::from_raw(low));
        self.regs
            .write_reg(regs::OMRETCR::from_raw(regs::RETRIES_MAX));
        self.regs.write_reg(self.mode);
        self.regs.write_reg(self.mode.with_mus(true));
        (
            self.oldest,
            self.halt,
            self.quiet_messages,
            self.stuck_since,
        ) = (0, None, 0, None);

        for n in 0..self.queue.len() {
            if let Some(&message) = self.queue.get(n) {
                // The message was described once before.
                let _ = self.describe(n, message);
            }
        }
        if !self.queue.is_empty() {
            self.submit();
        }
    }

    /// Writes the descriptor for the message that has `n` older ones before it.
    #[inline]
    fn describe(&mut self, n: usize, message: Message) -> Result {
        // The first message asks for an interrupt, and then four in each ring's worth.
        let interrupt = if self.quiet_messages == 0 {
            self.quiet_messages = self.payloads.len() / 4;
            INTERRUPT_AT_END
        } else {
            self.quiet_messages = self.quiet_messages.wrapping_sub(1);
            0
        };
        let payload = self.payloads.get(usize::from(message.slot)).ok_or(EINVAL)?;
        let (high, low) = regs::split(payload.bus_address());
        let descriptor = [
            high,
            low | SNOOP_SOURCE,
            u32::from(message.destination) << 16 | self.mailbox,
            self.attributes | interrupt,
            0,
            0,
            message.size.into(),
        ];
        self.ring.write_words(self.offset(n), descriptor)
    }

    /// Returns the offset of the descriptor that is `n` past the oldest.
    #[inline]
    fn offset(&self, n: usize) -> usize {
        (self.oldest.wrapping_add(n) & self.ring_mask).wrapping_mul(DESCRIPTOR_SIZE)
    }

    #[inline]
    fn submit(&self) {
        let end = self.offset(self.queue.len()) as u32;
        self.regs.write_reg(regs::OMDQEPAR::from_raw(
            self.ring.bus_address() as u32 | end,
        ));
    }

    /// Returns how many of the queued messages the unit has fetched, if its pointer makes sense.
    fn fetched(&self) -> Option<usize> {
        let pointer = self.regs.read(regs::OMDQDPAR).into_raw();
        let offset = pointer.wrapping_sub(self.ring.bus_address() as u32) as usize;
        let fetched = (offset / DESCRIPTOR_SIZE).wrapping_sub(self.oldest) & self.ring_mask;
        if offset == self.offset(fetched) && fetched <= self.queue.len() {
            return Some(fetched);
        }
        self.statistics
            .hardware_fault(NAME, "impossible dequeue pointer", pointer);
        None
    }

    fn finish(&mut self, count: usize, result: Result<(), Failure>, finished: Finished<'_>) {
        for _ in 0..count {
            if let Some(message) = self.queue.pop() {
                finished(message.slot, result);
            }
        }
        if count != 0 {
            self.oldest = self.oldest.wrapping_add(count) & self.ring_mask;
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
        if self.queue.is_empty() {
            self.quiet_messages = 0;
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
        let size = bytes.len().checked_next_power_of_two().ok_or(EINVAL)?;
        let payload = self.payloads.get_mut(usize::from(slot)).ok_or(EINVAL)?;
        payload.write(0, bytes)?;
        if size != bytes.len() {
            payload.clear(bytes.len(), size.wrapping_sub(bytes.len()))?;
        }

        let message = Message {
            slot,
            destination,
            size: size as u16,
        };
        if self.halt.is_some() {
            return self.queue.push(message);
        }
        self.describe(self.queue.len(), message)?;
        self.queue.push(message)?;
        self.submit();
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
        stop(&self.regs);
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
        stop(&self.regs);
    }
}

impl Drop for Transmitter {
    fn drop(&mut self) {
        stop(&self.regs);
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
