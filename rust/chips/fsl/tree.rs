// SPDX-License-Identifier: GPL-2.0

//! Mainline's device-tree binding: `fsl,srio`, and the units of the RMU that it points to.

use kernel::{
    device::property::FwNode,
    sync::aref::ARef, //
};
use srio_hal::prelude::*;
use srio_support::{
    io::{
        BigEndian,
        Span, //
    },
    irq::{
        Line,
        Sharing, //
    },
    of::Node, //
};

use crate::{
    dma,
    iommu,
    lanes::Lanes,
    parts::Part,
    regs, //
};

/// The offset of the receiving half, in a message unit and in the doorbell unit.
const INBOUND: usize = 0x60;

const MESSAGE_UNIT: &CStr = c"fsl,srio-msg-unit";

/// The platform clock of an MPC8548E at its highest rating, for a tree that states none.
const DEFAULT_CLOCK_HZ: u32 = 533_333_333;

pub(crate) struct PortNode {
    pub(crate) index: u8,
    /// The addresses that firmware has routed to the port.
    pub(crate) aperture: Span,
    pub(crate) lanes: Lanes,
    /// No register shows the rate, which straps select.
    pub(crate) lane_mbaud: Option<u32>,
    pub(crate) dma_channels: KVec<Arc<dma::Channel>>,
}

pub(crate) struct MessageUnit {
    pub(crate) outbound: regs::OutboundUnit,
    pub(crate) inbound: regs::InboundUnit,
    pub(crate) sent_line: Arc<Line>,
    pub(crate) received_line: Arc<Line>,
}

pub(crate) struct DoorbellUnit {
    pub(crate) outbound: regs::OutboundDoorbell,
    pub(crate) inbound: regs::InboundUnit,
    pub(crate) line: Arc<Line>,
}

/// Everything that the tree describes, mapped.
pub(crate) struct Tree {
    pub(crate) part: &'static Part,
    /// The address of all the SoC's registers.
    pub(crate) soc_base: u64,
    pub(crate) regs: regs::Controller,
    pub(crate) clock_hz: u32,
    pub(crate) error_line: Arc<Line>,
    pub(crate) ports: KVec<PortNode>,
    /// A DMA channel that no port needs for its transfers.
    pub(crate) spare_channel: Option<Arc<dma::Channel>>,
    pub(crate) units: KVec<MessageUnit>,
    pub(crate) doorbell: Option<DoorbellUnit>,
    pub(crate) port_write: Option<(regs::PortWriteUnit, Arc<Line>)>,
}

impl Tree {
    /// Reads the tree, and names whatever is missing from it. A unit that it lacks is left out.
    pub(crate) fn read(dev: &Device<Bound>) -> Result<Self> {
        let node = Node::of(dev).ok_or(ENODEV)?;
        let part = Part::find();
        dev_info!(dev, "SoC: {}\n", part.name);
        let rmu = node.phandle(c"fsl,srio-rmu-handle", 0);
        match &rmu {
            Some(rmu) => iommu::check(dev, rmu, rmu)?,
            None => dev_info!(dev, "{node} has no fsl,srio-rmu-handle\n"),
        }
        let error_line = |node: &Node| {
            let source = part.family.shared_errors;
            let sharing = match source.is_some() && source == node.interrupt_source(0) {
                true => Sharing::Shared,
                false => Sharing::Exclusive,
            };
            line(dev, node, 0, sharing)
        };
        let unit = |compatible: &CStr, feature: &str| {
            let mut units = rmu.iter().flat_map(Node::children);
            let found = units.find(|child| child.is_compatible(compatible));
            if found.is_none() {
                dev_info!(dev, "no {feature}: the tree has no {compatible}\n");
            }
            found
        };
        let doorbell = |node: Node| {
            let regs = map::<0x80>(dev, &node)?;
            Ok::<_, Error>(DoorbellUnit {
                outbound: regs.block(0)?,
                inbound: regs.block(INBOUND)?,
                line: interrupt(dev, &node, 1)?,
            })
        };
        let own_line = error_line(&node)?;
        let port_write = |node: Node| {
            // Masking a line takes the `Line` that has its handler.
            let line = Some(error_line(&node)?).filter(|it| it.number() != own_line.number());
            Ok::<_, Error>((map(dev, &node)?, line.unwrap_or_else(|| own_line.clone())))
        };
        let clock_hz = platform_clock(&node, rmu.as_ref());
        let mut ports = ports(dev, &node, part)?;

        Ok(Self {
            part,
            regs: map(dev, &node)?,
            #[allow(clippy::useless_conversion)]
            soc_base: node.reg(0).map_or(0, |it| {
                u64::from(it.start()) & !(part.family.registers_size - 1)
            }),
            clock_hz: clock_hz.filter(|&hz| hz != 0).unwrap_or(DEFAULT_CLOCK_HZ),
            error_line: own_line.clone(),
            spare_channel: deal_dma_channels(dev, &node, &mut ports)?,
            ports,
            units: match unit(MESSAGE_UNIT, "mailboxes").and(rmu.as_ref()) {
                Some(rmu) => message_units(dev, rmu)?,
                None => KVec::new(),
            },
            doorbell: unit(c"fsl,srio-dbell-unit", "doorbells")
                .map(doorbell)
                .transpose()?,
            port_write: unit(c"fsl,srio-port-write-unit", "port-writes")
                .map(port_write)
                .transpose()?,
        })
    }
}

/// Returns the clock that the SoC's node states. That is above the RMU, and beside the controller.
fn platform_clock(controller: &Node, rmu: Option<&Node>) -> Option<u32> {
    let is_soc = |node: &ARef<FwNode>| node.property_match_string(c"device_type", c"soc").is_ok();
    let soc = match rmu {
        Some(rmu) => rmu.parent()?,
        None => controller.parent()?.children().find(is_soc)?,
    };
    soc.property_read(c"bus-frequency").optional()
}

/// Returns the ports that the board uses: those to which it gives `ranges`.
fn ports(dev: &Device<Bound>, controller: &Node, part: &Part) -> Result<KVec<PortNode>> {
    let lanes = Lanes::find(dev, part)?;
    let mut ports = KVec::<PortNode>::new();
    for node in controller.children() {
        let Some(aperture) = node.range(0) else {
            dev_warn!(dev, "{node} has no usable ranges, so it is left out\n");
            continue;
        };
        let is_free = |index: u8| ports.iter().all(|port| port.index != index);
        let index = match node.property_read::<u32>(c"cell-index").optional() {
            Some(1) if is_free(0) => 0,
            Some(2) if is_free(1) => 1,
            _ => return Err(missing(dev, &node, c"cell-index")),
        };
        iommu::check(dev, controller, &node)?;
        let port = PortNode {
            index,
            aperture,
            lanes: lanes[usize::from(index)].clone(),
            lane_mbaud: node.property_read(c"fsl,lane-mbaud").optional(),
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
    dev: &Device<Bound>,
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
        if let Some(engine) = node.parent() {
            iommu::check(dev, &engine, &engine)?;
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
    let mut units = KVec::new();
    // A unit's address says which mailbox it serves; its place in the tree does not.
    for offset in [0, 0x100] {
        let is_unit = |node: &Node| {
            node.is_compatible(MESSAGE_UNIT)
                && node.reg(0).is_none_or(|reg| reg.start() & 0x100 == offset)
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
        return Err(missing(dev, rmu, MESSAGE_UNIT));
    }
    Ok(units)
}

#[allow(clippy::useless_conversion)]
fn map<const SIZE: usize>(dev: &Device, node: &Node) -> Result<BigEndian<SIZE>> {
    let span = node.reg(0).ok_or_else(|| missing(dev, node, c"reg"))?;
    // Some boards give the controller a `reg` that covers the RMU too.
    let span = span.part(span.start().into(), SIZE);
    span.and_then(BigEndian::map).inspect_err(|error| {
        dev_err!(
            dev,
            "cannot map {SIZE:#x} bytes from the reg of {node}: {error:?}\n"
        );
    })
}

fn interrupt(dev: &Device, node: &Node, index: u8) -> Result<Arc<Line>> {
    line(dev, node, index, Sharing::Exclusive)
}

fn line(dev: &Device, node: &Node, index: u8, sharing: Sharing) -> Result<Arc<Line>> {
    node.interrupt(index, sharing).inspect_err(|&error| {
        if error != EPROBE_DEFER && error != ENOMEM {
            dev_err!(dev, "{node} has no usable entry {index} in interrupts\n");
        }
    })
}

fn missing(dev: &Device, node: &Node, what: &CStr) -> Error {
    dev_err!(dev, "{node} has no usable {what}\n");
    EINVAL
}
