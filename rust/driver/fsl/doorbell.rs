// SPDX-License-Identifier: GPL-2.0

//! The doorbell unit.

use kernel::{
    device::{
        Bound,
        Device, //
    },
    io::Io,
    prelude::*,
    sync::Arc, //
};
use rapidio::doorbell::Doorbell;
use srio_support::{
    irq::Line,
    lock::SpinLockIrqSave,
    new_spinlock_irqsave, //
};

use super::{
    inbound::{
        Ring,
        Shape, //
    },
    regs::{
        self,
        IMMR,
        ODDATR,
        ODDPR,
        ODMR,
        ODSR, //
    }, //
};
use crate::{
    deadline::spin_for_response,
    link::Link,
    statistics::Statistics, //
};

/// The RETRY responses that the hardware absorbs before the driver gets to check the time.
const RETRIES: u32 = 32;

/// Sends one doorbell at a time, for both ports.
#[pin_data]
pub(super) struct DoorbellSender {
    #[pin]
    regs: SpinLockIrqSave<regs::OutboundDoorbell>,
    statistics: Arc<Statistics>,
}

impl DoorbellSender {
    pub(super) fn new(
        regs: regs::OutboundDoorbell,
        statistics: Arc<Statistics>,
    ) -> Result<Arc<Self>> {
        let init = pin_init!(Self {
            regs <- new_spinlock_irqsave!(regs),
            statistics,
        });
        Arc::pin_init(init, GFP_KERNEL)
    }

    pub(super) fn send(&self, port: u8, destination: u16, info: u16, link: &Link) -> Result {
        let regs = self.regs.lock();
        // A doorbell cannot be aborted, so one that outlasted its deadline may still be there.
        if regs.read(ODSR).dub() {
            return Err(EBUSY);
        }
        regs.write_reg(ODMR::zeroed());
        regs.write_reg(ODSR::EVENTS);
        regs.write_reg(regs::ODRETCR::from_raw(RETRIES));
        regs.write_reg(ODDPR::zeroed().with_id(destination));
        regs.write_reg(ODDATR::zeroed().with_second_port(port != 0).with_info(info));
        regs.write_reg(ODMR::zeroed().with_dus(true));

        let status = spin_for_response(link, || regs.read(ODSR), |status| !status.dub());
        if status.dub() {
            self.statistics
                .hardware_fault("doorbell unit", "still busy", status.into_raw());
            Err(ETIMEDOUT)
        } else if status.prt() {
            Err(ETIMEDOUT)
        } else if status.mer() {
            Err(EIO)
        } else if status.rete() {
            Err(EAGAIN)
        } else {
            Ok(())
        }
    }
}

#[pin_data]
pub(super) struct DoorbellReceiver {
    #[pin]
    ring: SpinLockIrqSave<Ring>,
}

impl DoorbellReceiver {
    pub(super) fn new(
        dev: &Device<Bound>,
        regs: regs::InboundUnit,
        line: Arc<Line>,
        statistics: &Arc<Statistics>,
    ) -> Result<Pin<KBox<Self>>> {
        let shape = Shape {
            name: "inbound doorbell unit",
            entries: 2048,
            entry_size: 8,
            mode: IMMR::zeroed(),
        };
        let ring = Ring::new(dev, regs, line, statistics.clone(), shape)?;
        KBox::pin_init(
            pin_init!(Self { ring <- new_spinlock_irqsave!(ring) }),
            GFP_KERNEL,
        )
    }

    pub(super) fn has_doorbell(&self) -> bool {
        self.ring.lock().has_entry()
    }

    pub(super) fn take(&self) -> Option<Doorbell> {
        let mut ring = self.ring.lock();
        if !ring.has_entry() {
            return None;
        }
        let (memory, entry) = ring.pop().ok()?;
        let [target, source_and_info] = memory.read_words(entry).ok()?;
        ring.release_one();
        Some(Doorbell {
            source: (source_and_info >> 16) as u16,
            destination: target as u16,
            info: source_and_info as u16,
        })
    }

    /// Acknowledges an error, and returns whether there was one.
    pub(super) fn take_error(&self) -> bool {
        self.ring.lock().note_error().has_error()
    }

    pub(super) fn listen(&self, listen: bool) {
        self.ring.lock().listen(listen);
    }

    pub(super) fn restore(&self) {
        self.ring.lock().restore();
    }
}
