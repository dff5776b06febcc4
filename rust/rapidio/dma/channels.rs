// SPDX-License-Identifier: GPL-2.0

//! The queues and the cookies of the virtual channels.

use kernel::{
    list::{
        List,
        ListArc, //
    },
    new_condvar,
    sync::{
        atomic::Acquire,
        CondVar, //
    }, //
};
use srio_support::prelude::*;

use super::descriptor::Descriptor;
use crate::{
    bindings,
    mport::Mport, //
};

/// The number of virtual channels.
pub const CHANNELS: usize = 24;

/// How many of them clients get. Each file of `rio_mport_cdev` takes one while any is free.
pub(super) const OFFERED: usize = 16;

/// A cookie is one more than the low bits of a count, and so always positive.
const COOKIE_MASK: u32 = 0x3fff_ffff;

/// The bit of [`Queue::failures`] that stands for all the older transfers too.
const OLDEST: u32 = u64::BITS - 1;

/// A channel's number.
///
/// # Invariants
///
/// It is less than [`CHANNELS`].
#[derive(Clone, Copy)]
pub(super) struct Index(usize);

impl Index {
    pub(super) fn all() -> impl Iterator<Item = Self> {
        (0..CHANNELS).map(Self)
    }

    /// The remainder changes nothing, but spares the callers a check that could panic.
    #[inline]
    pub(super) fn get(self) -> usize {
        self.0 % CHANNELS
    }
}

fn cookie(count: u32) -> i32 {
    (count & COOKIE_MASK) as i32 + 1
}

#[derive(Default)]
struct Queue {
    allocated: bool,
    /// How many transfers of programs are on their way to it.
    claims: u32,
    submitted: List<Descriptor>,
    issued: List<Descriptor>,
    /// What the driver has taken, until it completes.
    taken: List<Descriptor>,
    /// Counts submissions, and wraps.
    count: u32,
    /// Transfers that have been submitted and not completed.
    pending: u32,
    /// How many of those have been terminated.
    terminated: u32,
    in_callback: bool,
    /// Bit n is set if the transfer n before the last completed one failed.
    failures: u64,
}

struct State {
    queues: [Queue; CHANNELS],
    closed: bool,
}

/// The virtual channels of one port.
#[pin_data]
pub struct Channels {
    /// Clients map their memory for its parent.
    pub(super) mport: Arc<Mport>,
    /// The first RapidIO address that cannot be sent.
    pub(super) address_limit: u64,
    pub(super) wake: KBox<dyn Fn() + Send + Sync>,
    /// A bit for each channel that has issued transfers. Changes only under the lock.
    waiting: Atomic<u32>,
    /// A transfer is aborted once this differs from what it was at its issue.
    epochs: [Atomic<u32>; CHANNELS],
    #[pin]
    state: SpinLockIrq<State>,
    #[pin]
    settled: CondVar,
}

impl Channels {
    pub(super) fn new(
        mport: Arc<Mport>,
        address_limit: u64,
        wake: impl Fn() + Send + Sync + 'static,
    ) -> Result<Arc<Self>> {
        let wake = KBox::new(wake, GFP_KERNEL)?;
        let init = pin_init!(Self {
            mport,
            address_limit,
            wake,
            waiting: Atomic::new(0),
            epochs: [const { Atomic::new(0) }; CHANNELS],
            state <- new_spinlock_irq!(State {
                queues: Default::default(),
                closed: false,
            }),
            settled <- new_condvar!(),
        });
        Arc::pin_init(init, GFP_KERNEL)
    }

    /// Returns a bit for each channel from which there is something to take.
    #[inline]
    pub fn waiting(&self) -> u32 {
        self.waiting.load(Relaxed)
    }

    /// Returns a channel's oldest issued transfer, which nobody else will get.
    pub(super) fn pop(&self, channel: usize) -> Option<(Index, Arc<Descriptor>)> {
        let mut state = self.state.lock();
        let queue = state.queues.get_mut(channel)?;
        let descriptor = queue.issued.pop_front()?;
        if queue.issued.is_empty() {
            self.waiting
                .store(self.waiting() & !(1 << channel), Relaxed);
        }
        let taken = descriptor.clone_arc();
        queue.taken.push_back(descriptor);
        Some((Index(channel), taken))
    }

    /// Makes every transfer fail that has been issued and has not completed. Never sleeps.
    pub fn abort_all(&self) {
        let state = self.state.lock();
        Index::all().for_each(|index| self.end_epoch(index));
        drop(state);
        (self.wake)();
    }

    #[inline]
    pub(super) fn epoch(&self, index: Index) -> u32 {
        self.epochs[index.get()].load(Relaxed)
    }

    fn end_epoch(&self, index: Index) {
        self.epochs[index.get()].store(self.epoch(index).wrapping_add(1), Relaxed);
    }

    /// Gives a channel to a client.
    pub(super) fn allocate(&self, index: Index) -> Result {
        let mut state = self.state.lock();
        if state.closed {
            // Never `ENODEV`, for which the core would unlink the device.
            return Err(EBUSY);
        }
        let queue = &mut state.queues[index.get()];
        queue.allocated = true;
        queue.failures = 0;
        Ok(())
    }

    /// Takes a channel back, and waits for all of its callbacks.
    pub(super) fn free(&self, index: Index) {
        self.terminate(index);
        self.synchronize(index);
        self.state.lock().queues[index.get()].allocated = false;
        self.settled.notify_all();
    }

    /// Picks the least busy channel for a program's transfer. A close waits for [`Channels::unclaim`].
    pub(super) fn claim(&self) -> Result<Index> {
        let state = &mut *self.state.lock();
        let queues = Index::all().zip(&mut state.queues).skip(OFFERED);
        let least = queues.min_by_key(|(_, it)| it.pending.saturating_add(it.claims));
        let (index, queue) = least.filter(|_| !state.closed).ok_or(ENODEV)?;
        queue.claims += 1;
        Ok(index)
    }

    pub(super) fn unclaim(&self, index: Index) {
        self.state.lock().queues[index.get()].claims -= 1;
        self.settled.notify_all();
    }

    /// Ends all transfers, and waits until every client has given its channel back.
    pub(super) fn close(&self) {
        self.state.lock().closed = true;
        // All at once, or one channel's end could wait behind the parts of another.
        self.abort_all();
        for index in Index::all() {
            self.terminate(index);
            self.wait_until(index, |queue| !queue.allocated && queue.claims == 0);
            // `rio_mport_cdev` can submit to a channel that it has released.
            self.free(index);
        }
    }

    pub(super) fn submit(&self, index: Index, descriptor: ListArc<Descriptor>) -> i32 {
        let mut state = self.state.lock();
        let queue = &mut state.queues[index.get()];
        queue.count = queue.count.wrapping_add(1);
        queue.pending = queue.pending.saturating_add(1);
        // SAFETY: The client has handed the descriptor over, and it is not yet on a queue.
        unsafe { (*descriptor.raw.get()).cookie = cookie(queue.count) };
        queue.submitted.push_back(descriptor);
        cookie(queue.count)
    }

    /// Returns whether the channel has any transfer that has not completed.
    fn issue_locked(&self, index: Index, queue: &mut Queue) -> bool {
        while let Some(descriptor) = queue.submitted.pop_front() {
            descriptor.epoch.store(self.epoch(index), Relaxed);
            queue.issued.push_back(descriptor);
            self.waiting
                .store(self.waiting() | 1 << index.get(), Relaxed);
        }
        queue.pending != 0
    }

    pub(super) fn issue(&self, index: Index) {
        let busy = self.issue_locked(index, &mut self.state.lock().queues[index.get()]);
        if busy {
            (self.wake)();
        }
    }

    /// Makes every transfer of a channel fail. Their callbacks follow.
    pub(super) fn terminate(&self, index: Index) {
        let mut state = self.state.lock();
        let queue = &mut state.queues[index.get()];
        let busy = self.issue_locked(index, queue);
        queue.terminated = queue.pending;
        self.end_epoch(index);
        drop(state);
        if busy {
            (self.wake)();
        }
    }

    /// Waits for the callbacks of terminated transfers, and for one that is running.
    pub(super) fn synchronize(&self, index: Index) {
        self.wait_until(index, |queue| queue.terminated == 0 && !queue.in_callback);
    }

    fn wait_until(&self, index: Index, done: impl Fn(&Queue) -> bool) {
        let mut state = self.state.lock();
        while !done(&state.queues[index.get()]) {
            self.settled.wait(&mut state);
        }
    }

    /// Completes, in order, the transfers of a channel that have no parts left.
    pub(super) fn complete(&self, index: Index) {
        let is_over = |it: &Descriptor| it.held.load(Acquire) == 0;
        let mut state = self.state.lock();
        loop {
            let aborted = if state.closed { ENODEV } else { ENOLINK };
            let queue = &mut state.queues[index.get()];
            // Whoever is in a callback looks again afterwards.
            if queue.in_callback || !queue.taken.iter().next().is_some_and(|it| is_over(&it)) {
                break;
            }
            let Some(descriptor) = queue.taken.pop_front() else {
                break;
            };
            let result = descriptor.result(self.epoch(index));
            let failed = result.result != bindings::dmaengine_tx_result_DMA_TRANS_NOERROR;
            // The cookie comes first, since the callback may ask after it.
            queue.pending = queue.pending.saturating_sub(1);
            queue.terminated = queue.terminated.saturating_sub(1);
            queue.failures = queue.failures << 1 | queue.failures & 1 << OLDEST | u64::from(failed);
            queue.in_callback = true;
            drop(state);

            // SAFETY: It has no parts, and has just left the queue for good.
            unsafe { descriptor.call_back(&result, aborted) };
            drop(descriptor);
            state = self.state.lock();
            state.queues[index.get()].in_callback = false;
        }
        drop(state);
        self.settled.notify_all();
    }

    /// A cookie too old to be remembered has failed if any so old has.
    pub(super) fn status(
        &self,
        index: Index,
        asked: i32,
    ) -> (bindings::dma_status, bindings::dma_tx_state) {
        let state = self.state.lock();
        let queue = &state.queues[index.get()];
        let age = cookie(queue.count).wrapping_sub(asked) as u32 & COOKIE_MASK;
        let has_failed = |age: u32| queue.failures >> age.min(OLDEST) & 1 != 0;
        let status = match age.checked_sub(queue.pending).map(has_failed) {
            None => bindings::dma_status_DMA_IN_PROGRESS,
            Some(true) => bindings::dma_status_DMA_ERROR,
            Some(false) => bindings::dma_status_DMA_COMPLETE,
        };
        let cookies = bindings::dma_tx_state {
            last: cookie(queue.count.wrapping_sub(queue.pending)),
            used: cookie(queue.count),
            residue: 0,
            in_flight_bytes: 0,
        };
        (status, cookies)
    }
}
