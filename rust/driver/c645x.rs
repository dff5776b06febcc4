// SPDX-License-Identifier: GPL-2.0

//! TI C645x controller, driven from outside the DSP. It has run only against a simulated one.
//!
//! Limits of the hardware:
//!
//! - It reaches only the DSP's memory, so the CPU copies every payload, and there are no windows.
//! - A doorbell has one of 64 values and no sender.
//! - It keeps 16 bytes of one port-write, and does not say when it loses another.
//! - Nothing shows whether a flow is stopped.
//! - It has one interrupt line at most, which may not be wired to the host.

mod doorbell;
mod engine;
mod files;
mod flows;
mod guarded;
mod hardware;
mod interrupts;
mod lane;
mod link;
mod lsu;
mod memory;
mod outgoing;
mod port;
mod queue;
mod receiver;
mod regs;
mod requests;
mod scheduler;
mod transmitter;
mod tree;

use kernel::{
    device::{
        Bound,
        Core,
        Device, //
    },
    platform,
    prelude::*,
    sync::{
        atomic::Relaxed,
        Arc, //
    }, //
};
use rapidio::{
    doorbell::Doorbell,
    port_write::PortWrite, //
};
use srio_support::{
    irq::Line,
    Attached, //
};

use self::{
    doorbell::Doorbells,
    files::Files,
    hardware::{
        Hardware,
        Unit, //
    },
    interrupts::{
        Interrupts,
        Source,
        Sources, //
    },
    port::Port,
    receiver::Receiver,
    regs::Indexed,
    requests::Requesters,
    scheduler::Scheduler,
    transmitter::Transmitter,
    tree::Tree, //
};
use crate::{
    hal::{
        self,
        Arrival,
        OpenRequest, //
    },
    hub::Hub,
    statistics::Statistics, //
};

pub(crate) const CHIP: hal::Chip = hal::Chip {
    // It never uses the host's bus, so no buffer needs bouncing.
    address_bits: 64,
    probe,
};

const MAILBOXES: usize = 4;

struct Controller {
    hardware: Arc<Hardware>,
    port: Arc<Port>,
    line: Option<Arc<Line>>,
    interrupts: Arc<Interrupts>,
    scheduler: Arc<Scheduler>,
    doorbells: Doorbells,
}

fn probe(
    pdev: &platform::Device<Core<'_>>,
    statistics: &Arc<Statistics>,
) -> Result<Arc<dyn hal::Controller>> {
    let dev: &Device = pdev.as_ref();
    let tree = Tree::read(dev)?;
    let hardware = Hardware::new(tree.regs, tree.memory, tree.board, statistics.clone())?;
    let scheduler = Scheduler::new(hardware.clone())?;
    let controller = Controller {
        port: Port::new(&hardware, &scheduler)?,
        interrupts: Interrupts::new(hardware.clone(), tree.line.is_some())?,
        doorbells: Doorbells::new(hardware.clone()),
        line: tree.line,
        scheduler,
        hardware,
    };

    controller.port.bring_up();
    let control = controller.hardware.regs.read(regs::PCR);
    if !control.peren() || control.into_raw() == u32::MAX {
        dev_err!(
            dev,
            "the controller does not answer; is it powered, in PERCFG0?\n"
        );
        return Err(ENODEV);
    }
    // The DSP's boot loader, or the kernel before a kexec, may have left them running.
    for unit in [Unit::LoadStore, Unit::Transmit, Unit::Receive] {
        controller.hardware.reset(unit);
    }
    controller.program();
    Ok(Arc::new(controller, GFP_KERNEL)?)
}

impl Controller {
    fn program(&self) {
        receiver::map_mailboxes(&self.hardware);
        self.scheduler.restart();
        self.interrupts.program();
    }

    /// Serves the `wanted` sources that are set, and the mailboxes in `raised`.
    fn serve(&self, hub: &Hub, wanted: Sources, raised: u32) -> bool {
        let regs = &self.hardware.regs;
        // A dead controller seems to have every source set.
        let sources = regs.read(regs::INTDST0_DECODE).into_raw();
        if sources == u32::MAX || sources | raised == 0 {
            return false;
        }

        let events = regs.read(regs::ERR_RST_EVNT_ICSR);
        let mut found = wanted.port_writes && events.port_write() && hub.port_writes.interrupt();
        if events.logical_error() || events.port_error() {
            // These would be set again while their causes last. Recovery polls for any that comes
            // in between.
            found |= hub.link_interrupt();
            self.hardware.clear_port_error();
            let errors = regs::ERR_RST_EVNT_ICCR::zeroed();
            regs.write_reg(errors.with_logical_error(true).with_port_error(true));
        }

        if wanted.doorbells && self.doorbells.are_waiting() {
            found = true;
            hub.doorbells.interrupt();
        }

        // Any queue may hold messages of any mailbox.
        let sent = regs.read(regs::TX_CPPI_ICSR).into_raw();
        found |= sent != 0 && self.scheduler.interrupt(sent);
        let received = (regs.read(regs::RX_CPPI_ICSR).into_raw() | raised) & wanted.mailboxes;
        for (number, mailbox) in hub.mailboxes.iter().enumerate() {
            found |= sent != 0 && mailbox.outbox.service();
            found |= received & (1 << number) != 0 && mailbox.inbox.service();
        }
        found
    }
}

impl hal::Controller for Controller {
    fn port(&self, n: usize) -> Option<Arc<dyn hal::Port>> {
        (n == 0).then(|| self.port.clone() as Arc<dyn hal::Port>)
    }

    fn line(&self, n: usize) -> Option<(Arc<Line>, &'static CStr)> {
        Some((self.line.clone().filter(|_| n == 0)?, c"srio"))
    }

    fn interrupt(&self, _: usize, hub: &Hub) -> bool {
        self.interrupts
            .handle(|wanted, raised| self.serve(hub, wanted, raised))
    }

    fn start_polling(&self, hub: Arc<Hub>) -> Result<Option<Attached>> {
        let poll = move || _ = hub.controller.interrupt(0, &hub);
        self.interrupts.back_up(poll).map(Some)
    }

    fn publish(&self, port: &Device) -> Result<Option<KBox<dyn Send + Sync>>> {
        let files = Files {
            interrupts: self.interrupts.clone(),
            scheduler: self.scheduler.clone(),
        };
        Ok(Some(KBox::new(files.publish(port)?, GFP_KERNEL)?))
    }

    fn requesters(&self, _: &Device<Bound>) -> Result<KBox<dyn hal::Requesters>> {
        Ok(KBox::new(Requesters::new(&self.port)?, GFP_KERNEL)?)
    }

    fn mailboxes(&self) -> u8 {
        MAILBOXES as u8
    }

    fn open_transmitter(&self, request: &OpenRequest<'_>) -> Result<KBox<dyn hal::Transmitter>> {
        let transmitter = Transmitter::new(&self.hardware, self.scheduler.clone(), request)?;
        Ok(KBox::new(transmitter, GFP_KERNEL)?)
    }

    fn open_receiver(&self, request: &OpenRequest<'_>) -> Result<KBox<dyn hal::Receiver>> {
        let receiver = Receiver::new(&self.hardware, self.interrupts.clone(), request)?;
        Ok(KBox::new(receiver, GFP_KERNEL)?)
    }

    fn take_doorbell(&self) -> Option<Doorbell> {
        self.doorbells.take()
    }

    fn listen_for_doorbells(&self, listen: bool) {
        self.interrupts.listen(Source::Doorbells, listen);
    }

    fn take_port_write(&self, report: &mut PortWrite) -> Arrival {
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

    fn listen_for_port_writes(&self, listen: bool) {
        self.interrupts.listen(Source::PortWrites, listen);
    }

    // Recovery has already brought the port up, as it needed the registers.
    fn restore(&self) -> bool {
        let was_reset = self.port.revived.xchg(false, Relaxed);
        if was_reset {
            self.program();
        }
        was_reset
    }
}
