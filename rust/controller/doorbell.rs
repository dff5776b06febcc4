// SPDX-License-Identifier: GPL-2.0

//! Inbound doorbells.
//!
//! They wait in the hardware until a work item hands them to their clients. With no queue in
//! between, none is ever acknowledged and then lost: a full controller makes the sender retry.

use kernel::workqueue;
use rapidio::{
    doorbell::Doorbell,
    Mport, //
};
use srio_hal::{
    prelude::*,
    DoorbellReceiver, //
};
use srio_support::{
    new_work,
    work::Work, //
};

/// The most doorbells in one run of the work item.
const BUDGET: u32 = 1024;

/// After a run that found several, the next are left to gather for this long.
const GATHER: Delta = Delta::from_micros(50);

/// The hardware is looked at this often even if it never interrupts.
const WATCHDOG: Delta = Delta::from_secs(1);

#[derive(Clone)]
pub(crate) struct Doorbells {
    unit: Arc<dyn DoorbellReceiver>,
    statistics: Arc<Statistics>,
    work: Arc<Work>,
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
        })
    }

    /// Serves the interrupt that says doorbells are waiting.
    pub(crate) fn interrupt(&self) {
        self.unit.listen(false);
        self.work.kick();
    }

    /// Hands each doorbell to the first of `mports` that has a client for it.
    pub(crate) fn deliver_to(&self, mports: KVec<Arc<Mport>>) -> Result<Attached> {
        let this = self.clone();
        self.work.attach(move || this.drain(&mports))
    }

    fn drain(&self, mports: &[Arc<Mport>]) {
        let (mut received, mut unclaimed, mut dropped) = (0, 0, 0);
        while received < BUDGET {
            let Some(doorbell) = self.unit.take() else {
                break;
            };
            received += 1;
            match offer(doorbell, mports) {
                Ok(()) => {}
                Err(error) if error == ENOENT => unclaimed += 1,
                Err(_) => dropped += 1,
            }
        }
        self.statistics.add(Counter::DoorbellsReceived, received);
        self.statistics.add(Counter::DoorbellsUnclaimed, unclaimed);
        self.statistics.add(Counter::DoorbellsDropped, dropped);

        if received > 1 {
            self.work.kick_after(GATHER);
        } else {
            self.unit.listen(true);
            self.work.kick_after(WATCHDOG);
        }
    }
}

fn offer(doorbell: Doorbell, mports: &[Arc<Mport>]) -> Result {
    let mut results = mports.iter().map(|mport| mport.deliver_doorbell(doorbell));
    results
        .find(|result| *result != Err(ENOENT))
        .unwrap_or(Err(ENOENT))
}
