// SPDX-License-Identifier: GPL-2.0

//! The controller of Freescale's PowerQUICC III and QorIQ SoCs, with whichever units of its RMU
//! the tree describes. `parts` has how they differ.
//!
//! Limits of the hardware:
//!
//! - The ports share two message units, one doorbell unit and one port-write buffer, and nothing
//!   says by which port a packet came.
//! - Mailboxes 1, 2 and 3 all arrive in the second unit. A received message has no length or source.
//! - Messages travel in sizes that are powers of two, one at a time for each unit.
//! - A load that the fabric does not answer stalls the CPU, and then is a machine check.

#![forbid(unsafe_code)]

mod access;
mod atmu;
mod chip;
mod direct;
mod dma;
mod doorbell;
mod findings;
mod firmware;
mod inbound;
mod iommu;
mod lanes;
mod link;
mod mailboxes;
mod memory;
mod parts;
mod port;
mod port_write;
mod receiver;
mod regs;
mod requests;
mod sender;
mod sentinel;
mod soc;
mod transmitter;
mod tree;
mod trial;
mod window;

use srio_common::Turn;
use srio_hal::{
    prelude::*,
    Hardware,
    Options,
    PortWriteReceiver, //
};

use crate::{
    chip::Controller,
    doorbell::DoorbellReceiver,
    firmware::Firmware,
    mailboxes::Mailboxes,
    port::Port,
    port_write::PortWriteUnit,
    requests::Requesters,
    sentinel::Sentinel,
    tree::Tree, //
};

/// The width of the addresses that the controller can put on the host's bus.
pub const DMA_BITS: u32 = 36;

/// Maps the controller that `dev`'s node describes, and brings it to a known state.
pub fn probe(
    dev: &Device<Bound>,
    options: Options,
    statistics: &Arc<Statistics>,
) -> Result<Hardware> {
    let tree = Tree::read(dev)?;
    if tree.regs.read(regs::PEFCAR).into_raw() == u32::MAX {
        dev_err!(
            dev,
            "the controller reads as all ones; is it disabled in DEVDISR?\n"
        );
        return Err(ENODEV);
    }

    // Firmware, or the kernel before a kexec, may have left units running.
    for unit in &tree.units {
        inbound::stop(&unit.inbound, unit.inbound.read(regs::IMMR));
    }
    let mut channels = KVec::new();
    for port in &tree.ports {
        channels.extend_from_slice(&port.dma_channels, GFP_KERNEL)?;
    }
    for channel in Iterator::chain(channels.iter(), &tree.spare_channel) {
        wait_for_stop(|| channel.stop());
    }

    let firmware = Firmware::find(dev, &tree, options);
    let sentinel = Sentinel::new(&tree.regs, tree.ports.first().ok_or(ENODEV)?.index)?;
    let io_turn = Turn::new()?;
    let (mut ports, mut any_ports) = (KVec::new(), KVec::<Arc<dyn srio_hal::Port>>::new());
    for node in &tree.ports {
        let port = Port::new(
            &tree, node, &firmware, options, &sentinel, &io_turn, statistics,
        )?;
        any_ports.push(port.clone(), GFP_KERNEL)?;
        ports.push(port, GFP_KERNEL)?;
    }

    let findings = trial::find_out(
        dev,
        &ports,
        &tree.error_line,
        tree.spare_channel.as_ref(),
        &channels,
    )?;

    let (mut lines, mut sources) = (KVec::new(), KVec::new());
    chip::each_line(&tree, &mut |line, name, source| {
        lines.push((line.clone(), name), GFP_KERNEL)?;
        Ok(sources.push(source, GFP_KERNEL)?)
    })?;

    let mailboxes = Mailboxes::new(
        dev,
        tree.units,
        options.messages_by_port,
        &sentinel,
        statistics,
    )?;
    let doorbell_sender = tree.doorbell.as_ref().map(|unit| unit.outbound.clone());
    let doorbells = tree
        .doorbell
        .map(|unit| DoorbellReceiver::new(dev, unit, statistics))
        .transpose()?;
    let port_writes = tree
        .port_write
        .map(|(regs, line)| PortWriteUnit::new(dev, regs, line, statistics));
    let spare = tree.spare_channel;
    let requesters = Requesters::new(
        dev,
        &ports,
        doorbell_sender,
        &io_turn,
        spare.as_ref().filter(|_| findings.requests_by_dma),
        &channels,
    )?;
    let chip = Controller {
        regs: tree.regs,
        sentinel,
        sources,
        mailboxes: mailboxes.clone(),
        doorbells: doorbells.clone(),
        channels,
        spare,
        ports,
    };
    Ok(Hardware {
        chip: Arc::new(chip, GFP_KERNEL)?,
        ports: any_ports,
        lines,
        address_bits: regs::ADDRESS_BITS,
        requesters: KBox::new(requesters, GFP_KERNEL)?,
        mailboxes: mailboxes.map(|unit| unit as Arc<dyn srio_hal::Mailboxes>),
        doorbells: doorbells.map(|unit| unit as Arc<dyn srio_hal::DoorbellReceiver>),
        port_writes: port_writes
            .transpose()?
            .map(|unit| unit as KBox<dyn PortWriteReceiver>),
    })
}
