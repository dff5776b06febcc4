// SPDX-License-Identifier: GPL-2.0

//! The doorbells that wait for one program, and the gaps among them.
//!
//! All users share the hardware's queue, so a program whose own is full may hold that up only
//! briefly. After that its doorbells are dropped, and the place is marked.

use kernel::time::ClockSource;
use srio_common::Fifo;
use srio_hal::prelude::*;
use srio_uapi as abi;

use crate::wakeup::Wakeup;

/// The longest that it holds the hardware up, and how much of that each doorbell earns back. Any
/// program that reads 20,000 a second thus loses none.
const CREDIT_MAX_NS: i64 = 50_000_000;
const EARNING_NS: i64 = 50_000;

#[derive(Clone, Copy)]
enum Entry {
    Rung {
        time_ns: i64,
        source: Option<u16>,
        info: u16,
    },
    Gap(Gap),
}

// The manual states this.
static_assert!(size_of::<Option<Entry>>() == 16);

#[derive(Clone, Copy)]
#[repr(C, packed(4))]
struct Gap {
    time_ns: i64,
    /// How many are missing, or 0 if that is not known.
    count: u32,
}

struct State {
    entries: Fifo<Entry>,
    /// One that follows the entries.
    gap: Option<Gap>,
    credit_ns: i64,
    /// Up to when its holding the hardware up has been charged.
    holding_ns: Option<i64>,
}

impl State {
    fn is_full(&self) -> bool {
        self.entries.room() <= self.gap.is_some().into()
    }

    fn miss(&mut self, time_ns: i64, count: u32) {
        match &mut self.gap {
            Some(gap) if gap.count != 0 && count != 0 => gap.count = gap.count.wrapping_add(count),
            Some(gap) => gap.count = 0,
            None => self.gap = Some(Gap { time_ns, count }),
        }
    }
}

/// What became of a doorbell, from the least to the most that has to be done about it.
#[derive(Clone, Copy, Eq, Ord, PartialEq, PartialOrd)]
pub(super) enum Fate {
    Taken,
    Dropped,
    /// It was taken, and the next should wait for [`Queue::holds_up`].
    Last,
}

#[pin_data]
pub(crate) struct Queue {
    #[pin]
    state: Mutex<State>,
    wakeup: Arc<Wakeup>,
}

impl Queue {
    pub(crate) fn new(depth: usize, wakeup: Arc<Wakeup>) -> Result<Arc<Self>> {
        let state = State {
            entries: Fifo::new(depth)?,
            gap: None,
            credit_ns: CREDIT_MAX_NS,
            holding_ns: None,
        };
        Arc::pin_init(
            pin_init!(Self { state <- new_mutex!(state), wakeup }),
            GFP_KERNEL_ACCOUNT,
        )
    }

    pub(super) fn push(&self, time_ns: i64, source: Option<u16>, info: u16) -> Fate {
        let mut state = self.state.lock();
        if state.is_full() {
            state.miss(time_ns, 1);
            return Fate::Dropped;
        }
        // There is room for both.
        if let Some(gap) = state.gap.take() {
            let _ = state.entries.push(Entry::Gap(gap));
        }
        let _ = state.entries.push(Entry::Rung {
            time_ns,
            source,
            info,
        });
        state.credit_ns = (state.credit_ns + EARNING_NS).min(CREDIT_MAX_NS);
        state.holding_ns = state.is_full().then_some(time_ns);
        let fate = state.holding_ns.map_or(Fate::Taken, |_| Fate::Last);
        drop(state);
        self.wakeup.wake();
        fate
    }

    /// Returns whether the hardware's doorbells should go on waiting for room here.
    pub(super) fn holds_up(&self) -> bool {
        let (mut state, now_ns) = (self.state.lock(), Monotonic::ktime_get());
        if let Some(since_ns) = state.holding_ns {
            state.credit_ns = state
                .credit_ns
                .saturating_sub(now_ns.saturating_sub(since_ns))
                .max(0);
            state.holding_ns = (state.is_full() && state.credit_ns != 0).then_some(now_ns);
        }
        state.holding_ns.is_some()
    }

    /// Marks that the hardware may have lost some.
    pub(crate) fn mark_unknown_loss(&self) {
        self.state.lock().miss(Monotonic::ktime_get(), 0);
        self.wakeup.wake();
    }

    pub(crate) fn is_empty(&self) -> bool {
        let state = self.state.lock();
        state.entries.is_empty() && state.gap.is_none()
    }

    /// Moves the oldest to `records`, until that has no room left.
    pub(crate) fn take(&self, records: &mut KVec<abi::Doorbell>) {
        let mut state = self.state.lock();
        while records.len() < records.capacity() {
            let record = match state
                .entries
                .pop()
                .or_else(|| state.gap.take().map(Entry::Gap))
            {
                None => break,
                Some(Entry::Rung {
                    time_ns,
                    source,
                    info,
                }) => abi::Doorbell {
                    time_ns: time_ns as u64,
                    id: source.unwrap_or(u16::MAX),
                    info,
                    flags: source.map_or(abi::NO_SOURCE, |_| 0),
                    ..Default::default()
                },
                Some(Entry::Gap(gap)) => abi::Doorbell {
                    time_ns: gap.time_ns as u64,
                    flags: abi::LOST,
                    lost: gap.count.into(),
                    ..Default::default()
                },
            };
            let _ = records.push_within_capacity(record);
        }
    }
}
