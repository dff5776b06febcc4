// SPDX-License-Identifier: GPL-2.0

//! Mainline's device-tree binding: `fsl,srio`, and the units of the RMU that it points to.

use kernel::{
    device::Device,
    prelude::*,
    sync::Arc, //
};
use srio_support::{
    io::{
        BigEndian,
        Span, //
    },
    irq::Line,
    of::Node, //
};

use super::{
    dma,
    regs, //
};

/// The offset of the receiving half, in a message unit and in the doorbell unit.
const INBOUND: usize = 0x60;

/// The platform clock of an MPC8548E at its highest rating, for a tree that states none.
const DEFAULT_CLOCK_HZ: u32 = 533_333_333;

pub(super) struct PortNode {
    pub(super) index: u8,
    /// The addresses that firmware has routed to the port.
    pub(super) aperture: Span,
    /// No register shows the rate, which straps select.
    pub(super) lane_mbaud: Option<u32>,
    pub(super) dma_channels: KVec<Arc<dma::Channel>>,
}

pub(super) struct MessageUnit {
    pub(super) outbound: regs::OutboundUnit,
    pub(super) inbound: regs::InboundUnit,
    pub(super) sent_line: Arc<Line>,
    pub(super) received_line: Arc<Line>,
}

/// Everything that the tree describes, mapped.
pub(super) struct Tree {
    pub(super) regs: regs::Controller,
    pub(super) clock_hz: u32,
    pub(super) error_line: Arc<Line>,
    pub(super) ports: KVec<PortNode>,
    /// A DMA channel that no port needs for its transfers.
    pub(super) spare_channel: Option<Arc<dma::Channel>>,
    pub(super) units: KVec<MessageUnit>,
    pub(super) doorbell_out: regs::OutboundDoorbell,
    pub(super) doorbell_in: regs::InboundUnit,
    pub(super) doorbell_line: Arc<Line>,
    pub(super) port_write: regs::PortWriteUnit,
    pub(super) port_write_line: Arc<Line>,
}

impl Tree {
    /// Reads the tree, and names whatever is missing from it.
    pub(super) fn read(dev: &Device) -> Result<Self> {
        let node = Node::of(dev).ok_or(ENODEV)?;
        let handle = c"fsl,srio-rmu-handle";
        let rmu = node
            .phandle(handle, 0)
            .ok_or_else(|| missing(dev, &node, handle))?;
        let unit = |compatible: &CStr| {
            let found = rmu.children().find(|child| child.is_compatible(compatible));
            found.ok_or_else(|| missing(dev, &rmu, compatible))
        };
        let doorbell = unit(c"fsl,srio-dbell-unit")?;
        let doorbell_regs = map::<0x80>(dev, &doorbell)?;
        let port_write = unit(c"fsl,srio-port-write-unit")?;
        let clock_hz = rmu.parent().and_then(|soc| soc.cell(c"bus-frequency", 0));
        let mut ports = ports(dev, &node)?;

        Ok(Self {
            regs: map(dev, &node)?,
            clock_hz: clock_hz.filter(|&hz| hz != 0).unwrap_or(DEFAULT_CLOCK_HZ),
            error_line: interrupt(dev, &node, 0)?,
            spare_channel: deal_dma_channels(dev, &node, &mut ports)?,
            ports,
            units: message_units(dev, &rmu)?,
            doorbell_out: doorbell_regs.block(0)?,
            doorbell_in: doorbell_regs.block(INBOUND)?,
            doorbell_line: interrupt(dev, &doorbell, 1)?,
            port_write: map(dev, &port_write)?,
            port_write_line: interrupt(dev, &port_write, 0)?,
        })
    }
}

/// Returns the ports that the board uses: those to which it gives `ranges`.
fn ports(dev: &Device, controller: &Node) -> Result<KVec<PortNode>> {
    let mut ports = KVec::<PortNode>::new();
    for node in controller.children() {
        let Some(aperture) = node.range(0) else {
            dev_warn!(dev, "{node} has no usable ranges, so it is left out\n");
            continue;
        };
        let is_free = |index: u8| ports.iter().all(|port| port.index != index);
        let index = match node.cell(c"cell-index", 0) {
            Some(1) if is_free(0) => 0,
            Some(2) if is_free(1) => 1,
            _ => return Err(missing(dev, &node, c"cell-index")),
        };
        let port = PortNode {
            index,
            aperture,
            lane_mbaud: node.cell(c"fsl,lane-mbaud", 0),
            dma_channels: KVec::new(),
        };
        ports.push(port, GFP_KERNEL)?;
    }
    if ports.is_empty() {
        return Err(missing(dev, controller, c"port node with ranges"));
    }
    Ok(ports)
}

/// Gives the channels in `fsl,dma-channels` to the ports in turn, but returns the last if each port
/// has one without it.
fn deal_dma_channels(
    dev: &Device,
    controller: &Node,
    ports: &mut [PortNode],
) -> Result<Option<Arc<dma::Channel>>> {
    // Any other kind of channel is `fsldma`'s.
    let compatible = c"fsl,srio-dma-channel";
    let mut channels = KVec::new();
    for node in (0..u8::MAX).map_while(|index| controller.phandle(c"fsl,dma-channels", index)) {
        if !node.is_compatible(compatible) {
            return Err(missing(dev, &node, compatible));
        }
        let channel = dma::Channel::new(map(dev, &node)?, interrupt(dev, &node, 0)?)?;
        channels.push(channel, GFP_KERNEL)?;
    }

    let needed = if rapidio::dma::CONFIGURED {
        ports.len()
    } else {
        0
    };
    let spare = (channels.len() > needed).then(|| channels.pop()).flatten();
    for (channel, turn) in channels.into_iter().zip((0..ports.len()).cycle()) {
        ports
            .get_mut(turn)
            .ok_or(EINVAL)?
            .dma_channels
            .push(channel, GFP_KERNEL)?;
    }
    Ok(spare)
}

/// Returns the message units, in the order of their mailboxes.
fn message_units(dev: &Device, rmu: &Node) -> Result<KVec<MessageUnit>> {
    let compatible = c"fsl,srio-msg-unit";
    let mut units = KVec::new();
    // A unit's address says which mailbox it serves; its place in the tree does not.
    for offset in [0, 0x100] {
        let is_unit = |node: &Node| {
            node.is_compatible(compatible)
                && node.reg(0).is_none_or(|reg| reg.start & 0x100 == offset)
        };
        let Some(node) = rmu.children().find(is_unit) else {
            break;
        };
        let regs = map::<0x80>(dev, &node)?;
        let unit = MessageUnit {
            outbound: regs.block(0)?,
            inbound: regs.block(INBOUND)?,
            sent_line: interrupt(dev, &node, 0)?,
            received_line: interrupt(dev, &node, 1)?,
        };
        units.push(unit, GFP_KERNEL)?;
    }
    if units.is_empty() {
        return Err(missing(dev, rmu, compatible));
    }
    Ok(units)
}

fn map<const SIZE: usize>(dev: &Device, node: &Node) -> Result<BigEndian<SIZE>> {
    let mut span = node.reg(0).ok_or_else(|| missing(dev, node, c"reg"))?;
    // Some boards give the controller a `reg` that covers the RMU too.
    span.size = span.size.min((SIZE as u32).into());
    BigEndian::map(span).inspect_err(|error| {
        dev_err!(
            dev,
            "cannot map {SIZE:#x} bytes from the reg of {node}: {error:?}\n"
        );
    })
}

fn interrupt(dev: &Device, node: &Node, index: u8) -> Result<Arc<Line>> {
    node.interrupt(index).inspect_err(|&error| {
        if error != EPROBE_DEFER && error != ENOMEM {
            dev_err!(dev, "{node} has no usable entry {index} in interrupts\n");
        }
    })
}

fn missing(dev: &Device, node: &Node, what: &CStr) -> Error {
    dev_err!(dev, "{node} has no usable {what}\n");
    EINVAL
}
