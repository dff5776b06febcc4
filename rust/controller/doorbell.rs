// SPDX-License-Identifier: GPL-2.0

//! Inbound doorbells.
//!
//! They wait in the hardware until a work item hands them to their clients, and a full controller
//! makes the sender retry. So none is acknowledged and then lost, unless a program's queue overflows.

mod listeners;
mod queue;

use kernel::workqueue;
use rapidio::doorbell::Doorbell;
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

    /// Hands each doorbell to the first of `ports` that has a taker for it.
    pub(crate) fn deliver_to(&self, ports: KVec<Arc<Listeners>>) -> Result<Attached> {
        let this = self.clone();
        self.work.attach(move || this.drain(&ports))
    }

    fn drain(&self, ports: &[Arc<Listeners>]) {
        if self.was_reset.xchg(false, Relaxed) {
            ports.iter().for_each(|port| port.mark_reset());
        }
        if ports.iter().any(|port| port.hold_up()) {
            return self.work.kick_after(HOLD);
        }

        let (mut received, mut unclaimed, mut dropped) = (0, 0, 0);
        let (has_source, mut fate) = (self.traits().has_queue, None);
        while received < BUDGET && fate != Some(Fate::Last) {
            let Some(doorbell) = self.unit.take() else {
                break;
            };
            received += 1;
            fate = offer(doorbell, has_source, ports);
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
}

/// The hardware does not say by which port a doorbell came.
fn offer(doorbell: Doorbell, has_source: bool, ports: &[Arc<Listeners>]) -> Option<Fate> {
    let by_claim = |port: &Arc<Listeners>| {
        port.offer(doorbell, has_source, true).or_else(|| {
            match port.mport.deliver_doorbell(doorbell) {
                Ok(()) => Some(Fate::Taken),
                Err(ENOENT) => None,
                Err(_) => Some(Fate::Dropped),
            }
        })
    };
    let unclaimed = |port: &Arc<Listeners>| port.offer(doorbell, has_source, false);
    ports
        .iter()
        .find_map(by_claim)
        .or_else(|| ports.iter().filter_map(unclaimed).max())
}
