// SPDX-License-Identifier: GPL-2.0

//! The doorbell unit.

use rapidio::doorbell::Doorbell;
use srio_hal::{
    prelude::*,
    DoorbellTraits, //
};

use crate::{
    inbound::{
        Ring,
        Shape, //
    },
    regs::{
        self,
        Buffer,
        IMMR,
        ODDATR,
        ODDPR,
        ODMR,
        ODSR, //
    },
    tree::DoorbellUnit, //
};

/// Sends one doorbell at a time, for both ports.
pub(crate) struct DoorbellSender(pub(crate) regs::OutboundDoorbell);

impl DoorbellSender {
    /// Returns false if the unit still has a doorbell, which cannot be aborted.
    pub(crate) fn start(&self, port: u8, id: u16, info: u16) -> bool {
        let regs = &self.0;
        if regs.read(ODSR).dub() {
            return false;
        }
        regs.write_reg(ODMR::zeroed());
        regs.write_reg(ODSR::EVENTS);
        // While the unit resends to one peer, no other gets a doorbell.
        regs.write_reg(regs::ODRETCR::from_raw(regs::RETRY_NO_MORE));
        regs.write_reg(ODDPR::zeroed().with_id(id));
        regs.write_reg(ODDATR::zeroed().with_second_port(port != 0).with_info(info));
        regs.write_reg(ODMR::zeroed().with_dus(true));
        true
    }

    pub(crate) fn result(&self) -> Option<Result> {
        match self.0.read(ODSR) {
            status if status.dub() => None,
            status if status.prt() => Some(Err(ETIMEDOUT)),
            status if status.mer() => Some(Err(EIO)),
            status if status.rete() => Some(Err(EBUSY)),
            _ => Some(Ok(())),
        }
    }
}

#[pin_data]
pub(crate) struct DoorbellReceiver {
    #[pin]
    ring: SpinLockIrqSave<Ring>,
}

impl DoorbellReceiver {
    pub(crate) fn new(
        dev: &Device<Bound>,
        unit: DoorbellUnit,
        statistics: &Arc<Statistics>,
    ) -> Result<Arc<Self>> {
        let shape = Shape {
            name: "inbound doorbell unit",
            offset: 0x13460,
            entry_size: 8,
            mode: IMMR::zeroed(),
        };
        let memory = Buffer::new(dev, 2048 * shape.entry_size)?;
        let ring = Ring::new(memory, unit.inbound, unit.line, statistics.clone(), shape)?;
        Arc::pin_init(
            pin_init!(Self { ring <- new_spinlock_irqsave!(ring) }),
            GFP_KERNEL,
        )
    }

    pub(crate) fn has_doorbell(&self) -> bool {
        self.ring.lock().has_entry()
    }

    /// Acknowledges an error, and returns whether there was one.
    pub(crate) fn take_error(&self) -> bool {
        self.ring.lock().note_error().has_error()
    }

    pub(crate) fn halt(&self) {
        self.ring.lock().stop();
        wait_for_stop(|| self.ring.lock().is_idle());
    }

    pub(crate) fn restore(&self) {
        self.ring.lock().restore();
    }

    pub(crate) fn audit(&self, audit: &mut Audit) {
        self.ring.lock().audit(audit);
    }
}

impl srio_hal::DoorbellReceiver for DoorbellReceiver {
    fn traits(&self) -> DoorbellTraits {
        DoorbellTraits {
            has_queue: true,
            payload_bits: u16::MAX,
        }
    }

    fn take(&self) -> Option<Doorbell> {
        let mut ring = self.ring.lock();
        if !ring.has_entry() {
            return None;
        }
        let (memory, entry) = ring.pop().ok()?;
        let [target, source_and_info] = memory.read_words(entry).ok()?;
        memory.write_words(entry, [0; 2]).ok()?;
        ring.release_one();
        Some(Doorbell {
            source: (source_and_info >> 16) as u16,
            destination: target as u16,
            info: source_and_info as u16,
        })
    }

    fn listen(&self, listen: bool) {
        self.ring.lock().listen(listen);
    }
}
