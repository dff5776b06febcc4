// SPDX-License-Identifier: GPL-2.0

//! The log: recording from any context, and waking readers.

use kernel::{
    fs::File,
    new_poll_condvar,
    sync::poll::{
        PollCondVar,
        PollTable, //
    },
    time::ClockSource, //
};
use srio_hal::prelude::*;
use srio_link::{
    Capture,
    Change,
    Reason,
    StuckPort,
    Tampering, //
};
use srio_support::{
    file::{
        Readiness,
        SignalList, //
    },
    lock::IrqSaveGuard, //
};
use srio_uapi::{
    self as abi,
    Event,
    Words, //
};

use super::ring::Ring;

/// The sizes that a log may have, in records.
const CAPACITIES: core::ops::RangeInclusive<u32> = 16..=1 << 20;

/// How the driver found a port-write.
#[derive(Clone, Copy)]
pub(crate) enum Taken {
    /// It raised the interrupt.
    Interrupt,
    /// It arrived while the handler was running.
    Polling,
}

struct State {
    ring: Ring,
    /// Holds the counters. [`EventLog::info`] fills in the ring's extent.
    info: abi::Info,
    ends_in_gap: bool,
    /// Whether a reader has looked at the log since the last wake-up. If none has, waking them
    /// again would only slow a burst down.
    watched: bool,
    closed: bool,
}

type Locked<'a> = IrqSaveGuard<'a, State>;

/// The events of one port. Recording never fails or sleeps, and takes one leaf lock.
#[pin_data]
pub(crate) struct EventLog {
    #[pin]
    state: SpinLockIrqSave<State>,
    #[pin]
    changed: PollCondVar,
    signals: Arc<SignalList>,
}

fn count(counter: &mut u64) {
    *counter = counter.wrapping_add(1);
}

fn gap(cause: u32, missed: u64) -> Words {
    abi::Gap {
        missed,
        cause,
        reserved: 0,
    }
    .to_words()
}

impl EventLog {
    pub(crate) fn new(dev: &Device, capacity: u32) -> Result<Arc<Self>> {
        if !CAPACITIES.contains(&capacity) {
            dev_err!(dev, "event_records={capacity} is not in {CAPACITIES:?}\n");
            return Err(EINVAL);
        }
        let state = State {
            ring: Ring::new(capacity as usize)?,
            info: abi::Info {
                version: abi::ABI_VERSION,
                capacity,
                ..Default::default()
            },
            ends_in_gap: false,
            watched: false,
            closed: false,
        };
        let signals = Arc::new(SignalList::default(), GFP_KERNEL)?;
        let log = pin_init!(Self {
            state <- new_spinlock_irqsave!(state),
            changed <- new_poll_condvar!(),
            signals,
        });
        Arc::pin_init(log, GFP_KERNEL)
    }

    /// Returns the record's time. `is_queued` says whether the queue to the core had room for it.
    #[inline]
    pub(crate) fn port_write(&self, words: &Words, taken: Taken, is_queued: bool) -> i64 {
        let mut state = self.state.lock();
        if !is_queued {
            count(&mut state.info.core_dropped);
        }
        let (counter, flags) = match taken {
            Taken::Interrupt => (&mut state.info.by_interrupt, 0),
            Taken::Polling => (&mut state.info.by_polling, abi::EVENT_POLLED),
        };
        count(counter);
        self.store(state, abi::EVENT_PORT_WRITE, flags, words)
    }

    /// Marks that the controller has discarded port-writes. Adjacent marks merge.
    pub(crate) fn discard(&self) {
        let mut state = self.state.lock();
        if !state.ends_in_gap {
            count(&mut state.info.discards);
            self.store(state, abi::EVENT_GAP, 0, &gap(abi::GAP_DISCARDED, 0));
        }
    }

    /// Counts a logged port-write that would have made the core misbehave.
    pub(crate) fn count_core_rejected(&self) {
        count(&mut self.state.lock().info.core_rejected);
    }

    pub(crate) fn link(&self, change: &Change) {
        self.record(abi::EVENT_LINK, change.to_words());
    }

    pub(crate) fn error(&self, capture: &Capture) {
        self.record(abi::EVENT_ERROR, capture.to_words());
    }

    /// `what` is the kind of thing, and `number` a message's or a doorbell's value.
    pub(crate) fn undelivered(&self, what: u32, id: u16, mailbox: u8, number: u32, reason: Reason) {
        let record = abi::Undelivered {
            what,
            reason: reason as u32,
            destid: id.into(),
            mailbox: mailbox.into(),
            number,
        };
        self.record(abi::EVENT_UNDELIVERED, record.to_words());
    }

    pub(crate) fn tampering(&self, tampering: &Tampering) {
        self.record(abi::EVENT_TAMPERING, tampering.to_words());
    }

    pub(crate) fn stuck_port(&self, stuck: &StuckPort) {
        self.record(abi::EVENT_STUCK_PORT, stuck.to_words());
    }

    fn record(&self, kind: u32, words: Words) {
        self.store(self.state.lock(), kind, 0, &words);
    }

    #[inline]
    fn store(&self, mut state: Locked<'_>, kind: u32, flags: u32, words: &Words) -> i64 {
        // Read under the lock, so that time never runs backwards along the log.
        let time_ns = Monotonic::ktime_get();
        state.ring.push(time_ns as u64, kind, flags, words);
        state.ends_in_gap = kind == abi::EVENT_GAP;
        if core::mem::take(&mut state.watched) {
            drop(state);
            self.wake();
        }
        time_ns
    }

    fn wake(&self) {
        self.changed.notify_all();
        self.signals.notify();
    }

    /// Makes every reader fail with `ENODEV`.
    pub(crate) fn close(&self) {
        self.state.lock().closed = true;
        self.wake();
    }

    /// Locks the state for a reader, and has the next record wake the readers.
    fn watch(&self) -> Result<Locked<'_>> {
        let mut state = self.state.lock();
        state.watched = true;
        if state.closed {
            return Err(ENODEV);
        }
        Ok(state)
    }

    pub(crate) fn info(&self) -> Result<abi::Info> {
        let state = self.watch()?;
        Ok(abi::Info {
            next_seq: state.ring.next_seq(),
            overwritten: state.ring.oldest_seq(),
            ..state.info
        })
    }

    /// Returns what a reader at `position` gets next, and its position after that.
    pub(crate) fn read(&self, position: u64) -> Result<Option<(Event, u64)>> {
        let Some(&event) = self.watch()?.ring.first_from(position) else {
            return Ok(None);
        };
        if event.seq == position {
            return Ok(Some((event, position.wrapping_add(1))));
        }
        let overtaken = Event {
            seq: position,
            time_ns: event.time_ns,
            kind: abi::EVENT_GAP,
            flags: 0,
            words: gap(abi::GAP_OVERWRITTEN, event.seq.wrapping_sub(position)),
        };
        Ok(Some((overtaken, event.seq)))
    }

    /// Sleeps, unless there is a record at `position`. The caller must look again.
    pub(crate) fn wait(&self, position: u64) -> Result {
        let mut state = self.watch()?;
        let no_news = |state: &State| !state.closed && position >= state.ring.next_seq();
        // News outranks a signal, which may be the `SIGIO` that announces it.
        if no_news(&state) && self.changed.wait_interruptible(&mut state) && no_news(&state) {
            return Err(ERESTARTSYS);
        }
        Ok(())
    }

    pub(crate) fn poll(&self, file: &File, table: PollTable<'_>, position: u64) -> Readiness {
        table.register_wait(file, &self.changed);
        let next = self.watch().map(|state| state.ring.next_seq());
        Readiness {
            readable: next.is_ok_and(|next| position < next),
            writable: false,
            gone: next.is_err(),
        }
    }

    pub(crate) fn wake_at_next_record(&self) {
        self.state.lock().watched = true;
    }

    pub(crate) fn signals(&self) -> Arc<SignalList> {
        self.signals.clone()
    }
}
