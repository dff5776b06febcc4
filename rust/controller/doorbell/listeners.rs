// SPDX-License-Identifier: GPL-2.0

//! The ranges of doorbells that programs have. The hardware does not say by which port one came, so
//! they hold for all ports.
//!
//! Two can claim one payload for different sources, which the RapidIO core cannot express. So all
//! that is claimed is reserved there in pieces that do not overlap, to keep its own clients out.

use kernel::time::ClockSource;
use rapidio::{
    doorbell::{
        Doorbell,
        Reservation, //
    },
    Mport, //
};
use srio_hal::prelude::*;
use srio_support::lock::read_once;
use srio_uapi::RANGES_MAX;

use super::queue::{
    Fate,
    Queue, //
};

/// The most in all, since each doorbell is compared with all of them.
const TOTAL_MAX: usize = 512;

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Range {
    pub(crate) first: u16,
    pub(crate) last: u16,
    pub(crate) source: Option<u16>,
    /// If not, it gets only what nobody claims.
    pub(crate) is_claim: bool,
}

impl Range {
    fn overlaps(&self, (first, last): (u16, u16)) -> bool {
        self.first <= last && first <= self.last
    }

    fn admits(&self, source: Option<u16>) -> bool {
        self.source.is_none() || source.is_none() || self.source == source
    }
}

#[derive(Default)]
struct State {
    ranges: KVec<(Range, Arc<Queue>)>,
    ports: KVec<Reserved>,
    /// A queue may be holding the hardware up.
    is_crowded: bool,
}

/// What is reserved on one port.
struct Reserved {
    mport: Arc<Mport>,
    /// In ascending order.
    reservations: KVec<Reservation>,
}

impl Reserved {
    /// Reserves the payloads of `range` that are not reserved yet.
    fn cover(&mut self, range: &Range) -> Result {
        let Self {
            mport,
            reservations,
        } = self;
        let mut place = reservations.partition_point(|it| it.bounds().1 < range.first);
        let mut next = Some(range.first);
        while let Some(first) = next.filter(|&next| next <= range.last) {
            let last = match reservations.get(place).map(Reservation::bounds) {
                Some((start, end)) if start <= first => end,
                later => {
                    let last = later.map_or(range.last, |(start, _)| range.last.min(start - 1));
                    reservations.reserve(1, GFP_KERNEL)?;
                    reservations
                        .insert_within_capacity(place, Reservation::new(mport, first, last)?)?;
                    last
                }
            };
            (place, next) = (place + 1, last.checked_add(1));
        }
        Ok(())
    }

    /// Gives up the payloads of `gone` that none of `ranges` claims.
    fn release(&mut self, gone: &Range, ranges: &[(Range, Arc<Queue>)]) {
        let mut freed = (gone.first, gone.last);
        self.reservations.retain(|it| {
            let (first, last) = it.bounds();
            let is_freed = gone.overlaps((first, last));
            if is_freed {
                freed = (freed.0.min(first), freed.1.max(last));
            }
            !is_freed
        });
        for (range, _) in ranges
            .iter()
            .filter(|(it, _)| it.is_claim && it.overlaps(freed))
        {
            // Should a client of the core get in between, the program's claim still comes first.
            let _ = self.cover(range);
        }
    }
}

impl State {
    fn release(&mut self, gone: &Range) {
        if gone.is_claim {
            self.ports
                .iter_mut()
                .for_each(|port| port.release(gone, &self.ranges));
        }
    }
}

#[pin_data]
pub(crate) struct Listeners {
    /// Whether there is any range.
    is_used: Atomic<bool>,
    #[pin]
    state: Mutex<State>,
}

impl Listeners {
    pub(super) fn new() -> Result<Arc<Self>> {
        let init =
            pin_init!(Self { is_used: Atomic::new(false), state <- new_mutex!(State::default()) });
        Arc::pin_init(init, GFP_KERNEL)
    }

    /// Has later claims reserved on `mport` too.
    pub(crate) fn add_port(&self, mport: Arc<Mport>) -> Result {
        let port = Reserved {
            mport,
            reservations: KVec::new(),
        };
        Ok(self.state.lock().ports.push(port, GFP_KERNEL)?)
    }

    /// Fails with `EBUSY` if a doorbell would then have two claims, or reach `queue` twice.
    pub(crate) fn add(&self, range: Range, queue: &Arc<Queue>) -> Result {
        let state = &mut *self.state.lock();
        let own = state.ranges.iter().filter(|(_, it)| Arc::ptr_eq(it, queue));
        if own.count() >= RANGES_MAX || state.ranges.len() >= TOTAL_MAX {
            return Err(ENOSPC);
        }
        let clashes = |(other, owner): &(Range, Arc<Queue>)| {
            other.is_claim == range.is_claim
                && (range.is_claim || Arc::ptr_eq(owner, queue))
                && other.overlaps((range.first, range.last))
                && other.admits(range.source)
        };
        if state.ranges.iter().any(clashes) {
            return Err(EBUSY);
        }

        state.ranges.reserve(1, GFP_KERNEL)?;
        if range.is_claim {
            let covered = state
                .ports
                .iter_mut()
                .try_for_each(|port| port.cover(&range));
            covered.inspect_err(|_| state.release(&range))?;
        }
        state.ranges.push((range, queue.clone()), GFP_KERNEL)?;
        self.is_used.store(true, Relaxed);
        Ok(())
    }

    /// Removes `range`, or without one any that `queue` has. Fails with `ENOENT` if there is none.
    pub(crate) fn remove(&self, range: Option<Range>, queue: &Arc<Queue>) -> Result {
        let mut state = self.state.lock();
        let is_meant = |(it, owner): &(Range, Arc<Queue>)| {
            Arc::ptr_eq(owner, queue) && range.is_none_or(|range| range == *it)
        };
        let place = state.ranges.iter().position(is_meant).ok_or(ENOENT)?;
        let (gone, _) = state.ranges.remove(place)?;
        state.release(&gone);
        self.is_used.store(!state.ranges.is_empty(), Relaxed);
        Ok(())
    }

    #[inline]
    pub(super) fn are_used(&self) -> bool {
        read_once(&self.is_used)
    }

    /// Hands `doorbell` to the program that claims it, or else to all that take unclaimed ones.
    #[inline(never)]
    pub(super) fn offer(
        &self,
        doorbell: Doorbell,
        has_source: bool,
        by_claim: bool,
    ) -> Option<Fate> {
        let (mut state, source) = (self.state.lock(), has_source.then_some(doorbell.source));
        let fate = (state.ranges.iter())
            .filter(|(it, _)| {
                it.is_claim == by_claim
                    && it.overlaps((doorbell.info, doorbell.info))
                    && it.admits(source)
            })
            .map(|(_, queue)| queue.push(Monotonic::ktime_get(), source, doorbell.info))
            .max();
        state.is_crowded |= fate == Some(Fate::Last);
        fate
    }

    /// Returns whether the hardware's doorbells should go on waiting for a program.
    pub(super) fn hold_up(&self) -> bool {
        let mut state = self.state.lock();
        // Each is asked, so that each is charged.
        state.is_crowded =
            state.is_crowded && state.ranges.iter().filter(|(_, it)| it.holds_up()).count() != 0;
        state.is_crowded
    }

    pub(super) fn mark_reset(&self) {
        self.state
            .lock()
            .ranges
            .iter()
            .for_each(|(_, queue)| queue.mark_unknown_loss());
    }
}
