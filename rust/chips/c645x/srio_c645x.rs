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

#![forbid(unsafe_code)]

mod chip;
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
mod port_write;
mod queue;
mod receiver;
mod regs;
mod requests;
mod scheduler;
mod transmitter;
mod tree;

use srio_hal::{
    prelude::*,
    Options, //
};

use crate::{
    chip::Controller,
    doorbell::Doorbells,
    hardware::{
        Hardware,
        Unit, //
    },
    interrupts::Interrupts,
    port::Port,
    port_write::PortWrites,
    requests::Requesters,
    scheduler::Scheduler,
    tree::Tree, //
};

/// It never uses the host's bus, so no buffer needs bouncing.
pub const DMA_BITS: u32 = 64;

/// Maps the controller that `dev`'s node describes, and brings it to a known state.
pub fn probe(
    dev: &Device<Bound>,
    options: Options,
    statistics: &Arc<Statistics>,
) -> Result<srio_hal::Hardware> {
    let tree = Tree::read(dev)?;
    let hardware = Hardware::new(
        tree.regs,
        tree.memory,
        tree.board,
        options,
        statistics.clone(),
    )?;
    let scheduler = Scheduler::new(hardware.clone())?;
    let port = Port::new(&hardware, &scheduler)?;
    let interrupts = Interrupts::new(hardware.clone(), tree.line.is_some())?;

    port.bring_up();
    let control = hardware.regs.read(regs::PCR);
    if !control.peren() || control.into_raw() == u32::MAX {
        dev_err!(
            dev,
            "the controller does not answer; is it powered, in PERCFG0?\n"
        );
        return Err(ENODEV);
    }
    // The DSP's boot loader, or the kernel before a kexec, may have left them running.
    for unit in [Unit::LoadStore, Unit::Transmit, Unit::Receive] {
        hardware.reset(unit);
    }

    let controller = Controller {
        doorbells: Doorbells::new(&hardware, &interrupts)?,
        port: port.clone(),
        hardware: hardware.clone(),
        interrupts: interrupts.clone(),
        scheduler,
    };
    controller.program();
    let controller = Arc::new(controller, GFP_KERNEL)?;

    let mut lines = KVec::new();
    if let Some(line) = tree.line {
        lines.push((line, c"srio"), GFP_KERNEL)?;
    }
    Ok(srio_hal::Hardware {
        lines,
        address_bits: 34,
        requesters: KBox::new(Requesters::new(&port)?, GFP_KERNEL)?,
        ports: KVec::from_elem(port as Arc<dyn srio_hal::Port>, 1, GFP_KERNEL)?,
        mailboxes: Some(controller.clone()),
        doorbells: Some(controller.doorbells.clone()),
        port_writes: Some(KBox::new(
            PortWrites {
                hardware,
                interrupts,
            },
            GFP_KERNEL,
        )?),
        chip: controller,
    })
}
