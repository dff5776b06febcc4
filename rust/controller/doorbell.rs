// SPDX-License-Identifier: GPL-2.0

//! Inbound doorbells.
//!
//! They wait in the hardware until a work item hands them to their clients, and a full controller
//! makes the sender retry. So none is acknowledged and then lost, unless a program's queue overflows.

mod listeners;
mod queue;

use kernel::workqueue;
use rapidio::{
    doorbell::Doorbell,
    Mport, //
};
use srio_hal::{
    prelude::*,
    DoorbellReceiver,
    DoorbellTraits, //
};
use srio_support::{
    new_work,
    work::Work, //
};

use self::queue::Fate;
pub(crate) use self::{
    listeners::{
        Listeners,
        Range, //
    },
    queue::Queue, //
};

/// The most doorbells in one run of the work item.
const BUDGET: u32 = 1024;

/// After a run that found several, the next are left to gather for this long.
const GATHER: Delta = Delta::from_micros(50);

/// How often a program whose queue is full is looked at.
const HOLD: Delta = Delta::from_micros(200);
/// The hardware is looked at this often even if it never interrupts.
const WATCHDOG: Delta = Delta::from_secs(1);

#[derive(Clone)]
pub(crate) struct Doorbells {
    unit: Arc<dyn DoorbellReceiver>,
    statistics: Arc<Statistics>,
    work: Arc<Work>,
    was_reset: Arc<Atomic<bool>>,
    pub(crate) listeners: Arc<Listeners>,
}

impl Doorbells {
    pub(crate) fn new(
        unit: Arc<dyn DoorbellReceiver>,
        statistics: &Arc<Statistics>,
    ) -> Result<Self> {
        Ok(Self {
            unit,
            statistics: statistics.clone(),
            work: new_work!(workqueue::system_highpri(), "srio::doorbells")?,
            listeners: Listeners::new()?,
            was_reset: Arc::new(Atomic::new(false), GFP_KERNEL)?,
        })
    }

    /// Serves the interrupt that says doorbells are waiting.
    pub(crate) fn interrupt(&self) {
        self.unit.listen(false);
        self.work.kick();
    }

    pub(crate) fn traits(&self) -> DoorbellTraits {
        self.unit.traits()
    }

    /// Has programs told that the controller was reset.
    pub(crate) fn note_reset(&self) {
        self.was_reset.store(true, Relaxed);
    }

    /// Hands each doorbell to the program that claims it, or to the first of `mports` with a client for it.
    pub(crate) fn deliver_to(&self, mports: KVec<Arc<Mport>>) -> Result<Attached> {
        let this = self.clone();
        self.work.attach(move || this.drain(&mports))
    }

    fn drain(&self, mports: &[Arc<Mport>]) {
        if self.was_reset.xchg(false, Relaxed) {
            self.listeners.mark_reset();
        }
        if self.listeners.hold_up() {
            return self.work.kick_after(HOLD);
        }

        let (mut received, mut unclaimed, mut dropped) = (0, 0, 0);
        let (has_source, mut fate) = (self.traits().has_queue, None);
        while received < BUDGET && fate != Some(Fate::Last) {
            let Some(doorbell) = self.unit.take() else {
                break;
            };
            received += 1;
            fate = self.offer(doorbell, has_source, mports);
            unclaimed += u32::from(fate.is_none());
            dropped += u32::from(fate == Some(Fate::Dropped));
        }
        self.statistics.add(Counter::DoorbellsReceived, received);
        self.statistics.add(Counter::DoorbellsUnclaimed, unclaimed);
        self.statistics.add(Counter::DoorbellsDropped, dropped);

        if received > 1 || fate == Some(Fate::Last) {
            self.work.kick_after(GATHER);
        } else {
            self.unit.listen(true);
            self.work.kick_after(WATCHDOG);
        }
    }

    #[inline]
    fn offer(&self, doorbell: Doorbell, has_source: bool, mports: &[Arc<Mport>]) -> Option<Fate> {
        let to_a_client = |mport: &Arc<Mport>| match mport.deliver_doorbell(doorbell) {
            Ok(()) => Some(Fate::Taken),
            Err(ENOENT) => None,
            Err(_) => Some(Fate::Dropped),
        };
        let to_programs = |by_claim| self.listeners.offer(doorbell, has_source, by_claim);
        to_programs(true)
            .or_else(|| mports.iter().find_map(to_a_client))
            .or_else(|| to_programs(false))
    }
}
