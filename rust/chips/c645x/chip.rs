// SPDX-License-Identifier: GPL-2.0

//! The causes of the one interrupt, and what is programmed again after a reset.

use srio_hal::{
    prelude::*,
    Causes,
    Chip,
    Mailboxes,
    OpenRequest, //
};
use srio_support::sysfs::Directory;

use crate::{
    doorbell::Doorbells,
    files::Files,
    hardware::{
        Hardware,
        MAILBOXES, //
    },
    interrupts::Interrupts,
    port::Port,
    receiver::{
        self,
        Receiver, //
    },
    regs,
    scheduler::Scheduler,
    transmitter::Transmitter, //
};

pub(crate) struct Controller {
    pub(crate) hardware: Arc<Hardware>,
    pub(crate) port: Arc<Port>,
    pub(crate) interrupts: Arc<Interrupts>,
    pub(crate) scheduler: Arc<Scheduler>,
    pub(crate) doorbells: Arc<Doorbells>,
}

impl Controller {
    pub(crate) fn program(&self) {
        receiver::map_mailboxes(&self.hardware);
        self.scheduler.restart();
        self.interrupts.program();
    }
}

impl Chip for Controller {
    fn begin_interrupt(&self, _: usize) -> Causes {
        let (regs, (wanted, raised)) = (&self.hardware.regs, self.interrupts.begin());
        // A dead controller seems to have every source set.
        let sources = regs.read(regs::INTDST0_DECODE).into_raw();
        if sources == u32::MAX || sources | raised == 0 {
            return Causes::default();
        }

        let events = regs.read(regs::ERR_RST_EVNT_ICSR);
        let doorbells = wanted.doorbells && self.doorbells.are_waiting();
        let queues = regs.read(regs::TX_CPPI_ICSR).into_raw();
        Causes {
            // Any queue may hold messages of any mailbox.
            sent: if queues == 0 { 0 } else { u8::MAX },
            received: ((regs.read(regs::RX_CPPI_ICSR).into_raw() | raised) & wanted.mailboxes)
                as u8,
            doorbells,
            port_writes: wanted.port_writes && events.port_write(),
            errors: events.logical_error() || events.port_error(),
            transfers: false,
            progress: (queues != 0 && self.scheduler.interrupt(queues)) || doorbells,
        }
    }

    fn end_interrupt(&self, _: usize, causes: Causes, found: bool) -> bool {
        // These would be set again while their causes last. Recovery polls for any that has come
        // in between.
        if causes.errors {
            self.hardware.clear_port_error();
            let errors = regs::ERR_RST_EVNT_ICCR::zeroed().with_logical_error(true);
            self.hardware.regs.write_reg(errors.with_port_error(true));
        }
        self.interrupts.end(found);
        found
    }

    fn start_polling(&self, serve: KBox<dyn Fn() + Send + Sync>) -> Result<Option<Attached>> {
        self.interrupts.back_up(serve).map(Some)
    }

    fn publish(&self, port: &Directory) -> Result {
        let files = Files {
            interrupts: self.interrupts.clone(),
            scheduler: self.scheduler.clone(),
        };
        files.publish(port)
    }

    fn was_reset(&self) -> bool {
        !self.hardware.regs.is_running()
    }

    fn restore(&self) {
        self.port.bring_up();
        self.program();
    }
}

impl Mailboxes for Controller {
    fn count(&self) -> u8 {
        MAILBOXES as u8
    }

    fn traits(&self) -> srio_hal::MessageTraits {
        srio_hal::MessageTraits {
            describes_arrivals: true,
            is_direct: false,
            needs_power_of_two: false,
        }
    }

    fn open_transmitter(
        &self,
        request: &OpenRequest<'_>,
    ) -> Result<KBox<dyn srio_hal::Transmitter>> {
        let transmitter = Transmitter::new(&self.hardware, self.scheduler.clone(), request)?;
        Ok(KBox::new(transmitter, GFP_KERNEL)?)
    }

    fn open_receiver(&self, request: &OpenRequest<'_>) -> Result<KBox<dyn srio_hal::Receiver>> {
        let receiver = Receiver::new(&self.hardware, self.interrupts.clone(), request)?;
        Ok(KBox::new(receiver, GFP_KERNEL)?)
    }
}
