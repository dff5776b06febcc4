// SPDX-License-Identifier: GPL-2.0

//! Inbound port-writes: four capture registers, and a flag.

use rapidio::port_write::PortWrite;
use srio_hal::{
    prelude::*,
    Arrival,
    PortWriteReceiver, //
};

use crate::{
    hardware::Hardware,
    interrupts::{
        Interrupts,
        Source, //
    },
    regs::{
        self,
        Indexed, //
    }, //
};

pub(crate) struct PortWrites {
    pub(crate) hardware: Arc<Hardware>,
    pub(crate) interrupts: Arc<Interrupts>,
}

impl PortWriteReceiver for PortWrites {
    fn take(&mut self, report: &mut PortWrite) -> Arrival {
        let regs = &self.hardware.regs;
        regs.write_reg(regs::ERR_RST_EVNT_ICCR::zeroed().with_port_write(true));
        let mode = regs.read(regs::SP_IP_MODE);
        let taken = mode.pw_irq() && mode.into_raw() != u32::MAX;
        if taken {
            *report = PortWrite::default();
            for (index, word) in report.0.iter_mut().take(4).enumerate() {
                *word = regs.get::<regs::SP_IP_PW_IN_CAPT>(index).into_raw();
            }
            regs.write_reg(self.hardware.port_mode().with_pw_irq(true));
        }
        Arrival { taken, lost: false }
    }

    fn listen(&mut self, listen: bool) {
        self.interrupts.listen(Source::PortWrites, listen);
    }

    fn mask(&mut self, masked: bool) {
        self.listen(!masked);
    }
}
