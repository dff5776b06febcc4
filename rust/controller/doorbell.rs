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
    lock::read_once,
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
use crate::budget::{
    Budget,
    Server, //
};

/// The most doorbells in one run of the work item.
const BATCH: u32 = 1024;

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
    budget: Arc<Budget>,
    work: Arc<Work>,
    was_reset: Arc<Atomic<bool>>,
    pub(crate) listeners: Arc<Listeners>,
}

impl Doorbells {
    pub(crate) fn new(
        unit: Arc<dyn DoorbellReceiver>,
        statistics: &Arc<Statistics>,
        budget: &Arc<Budget>,
    ) -> Result<Self> {
        Ok(Self {
            unit,
            statistics: statistics.clone(),
            budget: budget.clone(),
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
        let listeners = &*self.listeners;
        if read_once(&self.was_reset) && self.was_reset.xchg(false, Relaxed) {
            listeners.mark_reset();
        }
        if listeners.are_used() && listeners.hold_up() {
            return self.work.kick_after(HOLD);
        }

        let shift = self.budget.begin(Server::Work);
        let (mut received, mut unclaimed, mut dropped, mut is_crowded) = (0, 0, 0, false);
        while received < BATCH {
            let Some(doorbell) = self.unit.take() else {
                break;
            };
            received += 1;
            let fate = match listeners.are_used() {
                true => self.offer_to_all(doorbell, mports),
                false => offer_to_clients(doorbell, mports),
            };
            match fate {
                Some(Fate::Taken) => {}
                None => unclaimed += 1,
                Some(Fate::Dropped) => dropped += 1,
                Some(Fate::Last) => {
                    is_crowded = true;
                    break;
                }
            }
        }
        self.statistics.add(Counter::DoorbellsReceived, received);
        self.statistics.add(Counter::DoorbellsUnclaimed, unclaimed);
        self.statistics.add(Counter::DoorbellsDropped, dropped);

        if let Some(rest) = shift.and_then(|it| self.budget.end(it).rest) {
            self.work.kick_after(rest);
        } else if received > 1 || is_crowded {
            self.work.kick_after(GATHER);
        } else {
            self.unit.listen(true);
            self.work.kick_after(WATCHDOG);
        }
    }

    #[inline(never)]
    fn offer_to_all(&self, doorbell: Doorbell, mports: &[Arc<Mport>]) -> Option<Fate> {
        let has_source = self.traits().has_queue;
        let to_programs = |by_claim| self.listeners.offer(doorbell, has_source, by_claim);
        to_programs(true)
            .or_else(|| offer_to_clients(doorbell, mports))
            .or_else(|| to_programs(false))
    }
}

#[inline(always)]
fn offer_to_clients(doorbell: Doorbell, mports: &[Arc<Mport>]) -> Option<Fate> {
    for mport in mports {
        match mport.deliver_doorbell(doorbell) {
            Ok(()) => return Some(Fate::Taken),
            Err(ENOENT) => {}
            Err(_) => return Some(Fate::Dropped),
        }
    }
    None
}
