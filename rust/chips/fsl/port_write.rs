// SPDX-License-Identifier: GPL-2.0

//! The port-write unit: one buffer, and one flag for whatever arrived while that was full.

use kernel::io::poll::read_poll_timeout_atomic;
use rapidio::port_write::PortWrite;
use srio_hal::{
    prelude::*,
    Arrival,
    PortWriteReceiver, //
};
use srio_support::irq::{
    Line,
    Reason, //
};

use crate::regs::{
    self,
    Buffer,
    IPWMR,
    IPWSR, //
};

pub(crate) struct PortWriteUnit {
    regs: regs::PortWriteUnit,
    line: Arc<Line>,
    buffer: Buffer,
    listening: bool,
    /// A loss may have come after the port-write that is still on its way to memory.
    loss_pending: bool,
    statistics: Arc<Statistics>,
}

fn running() -> IPWMR {
    IPWMR::zeroed()
        .with_snoop(true)
        .with_qfie(true)
        .with_eie(true)
        .with_pwe(true)
}

impl PortWriteUnit {
    /// Prepares the unit, not yet listening.
    pub(crate) fn new(
        dev: &Device<Bound>,
        regs: regs::PortWriteUnit,
        line: Arc<Line>,
        statistics: &Arc<Statistics>,
    ) -> Result<KBox<Self>> {
        let mut unit = Self {
            buffer: Buffer::new(dev, size_of::<PortWrite>())?,
            regs,
            line,
            listening: false,
            loss_pending: false,
            statistics: statistics.clone(),
        };
        unit.reset();
        Ok(KBox::new(unit, GFP_KERNEL)?)
    }

    /// Also zeroes it, since a short port-write leaves the rest as it was.
    #[inline(always)]
    fn free_buffer(&mut self, report: &mut PortWrite) {
        self.buffer.take_words(&mut report.0);
        self.regs.write_reg(running().with_cq(true));
    }

    #[inline(never)]
    fn take_with_care(&mut self, mut status: IPWSR, report: &mut PortWrite) -> Arrival {
        // A dead controller seems to have everything.
        if status.into_raw() == u32::MAX {
            return Arrival {
                taken: false,
                lost: false,
            };
        }
        // The interrupt is acknowledged only with the buffer empty, and the buffer is then checked
        // again. So a port-write is never left waiting without an interrupt.
        if status.qfi() && !status.qf() {
            self.regs.write_reg(IPWSR::zeroed().with_qfi(true));
            status = self.regs.read(IPWSR);
        }
        let lost = status.pwd() || self.loss_pending;
        if status.pwd() {
            // Clearing the flag also erases any loss behind a port-write that has just arrived.
            // So it is cleared before the buffer is freed, and an empty buffer is checked again.
            self.regs.write_reg(IPWSR::zeroed().with_pwd(true));
            if !status.qf() {
                status = self.regs.read(IPWSR);
            }
        }
        self.loss_pending = lost && status.pwb();

        if status.te() {
            self.reset();
            self.statistics.count(Counter::UnitRestarts);
            return Arrival {
                taken: false,
                lost: true,
            };
        }

        if status.qf() {
            self.free_buffer(report);
        }
        Arrival {
            taken: status.qf(),
            lost,
        }
    }

    /// Empties the unit, and starts it if it should be listening. Its interrupt cannot be turned
    /// off by itself: the line is shared, and the mode may not change while the unit runs.
    #[cold]
    fn reset(&mut self) {
        self.loss_pending = false;
        self.regs.write_reg(IPWMR::zeroed());
        // The last port-write takes far less than this to reach memory.
        let idle = |status: &IPWSR| !status.pwb();
        let _ = read_poll_timeout_atomic(
            || Ok(self.regs.read(IPWSR)),
            idle,
            Delta::from_micros(1),
            10,
        );
        self.regs.write_reg(IPWMR::zeroed().with_cq(true));
        self.regs.write_reg(IPWSR::EVENTS);
        if !self.listening {
            return;
        }
        let (high, low) = regs::split(self.buffer.bus_address());
        self.regs.write_reg(regs::EIPWQBAR::from_raw(high));
        self.regs.write_reg(regs::IPWQBAR::from_raw(low));
        self.regs.write_reg(running());
    }
}

impl PortWriteReceiver for PortWriteUnit {
    fn take(&mut self, report: &mut PortWrite) -> Arrival {
        let status = self.regs.read(IPWSR);
        let usual = IPWSR::zeroed().with_qf(true).with_qfi(true);
        if status.into_raw() != usual.into_raw() || self.loss_pending {
            return self.take_with_care(status, report);
        }
        self.free_buffer(report);
        Arrival {
            taken: true,
            lost: false,
        }
    }

    fn listen(&mut self, listen: bool) {
        self.listening = listen;
        self.reset();
    }

    fn mask(&mut self, masked: bool) {
        self.line.set_masked(Reason::Burst, masked);
    }

    fn audit(&self, audit: &mut Audit) {
        const OFFSET: u32 = 0x134e0;
        if self.listening {
            let mode = self.regs.read(IPWMR).into_raw();
            audit.check(OFFSET, mode, !IPWMR::CQ_MASK, running().into_raw());
            let (found, buffer) = (self.regs.read(regs::IPWQBAR), self.buffer.bus_address());
            audit.check(OFFSET + 0xc, found.into_raw(), u32::MAX, buffer as u32);
        }
    }

    fn is_idle(&self) -> bool {
        !self.regs.read(IPWSR).pwb()
    }
}

impl Drop for PortWriteUnit {
    fn drop(&mut self) {
        self.regs.write_reg(IPWMR::zeroed());
        if !wait_for_stop(|| self.is_idle()) {
            let status = self.regs.read(IPWSR).into_raw();
            self.statistics
                .hardware_fault("port-write unit", "will not stop", status);
            self.buffer.abandon();
        }
        self.regs.write_reg(IPWSR::EVENTS);
    }
}
