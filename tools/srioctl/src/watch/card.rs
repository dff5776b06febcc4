// SPDX-License-Identifier: GPL-2.0

//! What a device loses in a reset, read while it works so that an operator's changes are kept.

use crate::fabric::{
    changes::Setting,
    cps,
    node::{self, Node},
    routes::DEFAULT_PORT,
    topology::{Device, Topology},
};
use anyhow::{Result, ensure};
use srio_link::regs::{self, control};

const MASTER_ENABLE: u32 = 0x4000_0000;
const DISCOVERED: u32 = 0x2000_0000;
const PORT_ENABLES: u32 = control::INPUT_ENABLE | control::OUTPUT_ENABLE;

pub struct Card<'a> {
    pub node: Node<'a>,
    /// The status register of its port towards the host, as last read.
    pub status: u32,
    identity: u32,
    tag: u32,
    registers: Vec<Setting>,
    route_setup: Vec<(u32, u32)>,
    /// For a switch, the route of each id in use.
    routes: Vec<(u16, u32)>,
}

impl<'a> Card<'a> {
    pub fn learn(
        node: Node<'a>,
        device: &Device,
        topology: &Topology,
        had_tag: bool,
    ) -> Result<Self> {
        let whole = |offset| Setting::on(offset, u32::MAX);
        let mut registers = vec![
            whole(node.offset(regs::LINK_TIMEOUT, 0)?),
            whole(node.offset(regs::GENERAL_CONTROL, 0)?),
        ];
        for port in 0..node.ports {
            registers.push(whole(node.offset(regs::CONTROL, port)?));
        }
        let (mut route_setup, mut routes) = (Vec::new(), Vec::new());
        if device.is_switch() {
            registers.push(whole(DEFAULT_PORT));
            let ids = topology.devices.iter().map(|device| device.id);
            let ids: Vec<_> = ids.chain([node.mport.host_id()]).collect();
            route_setup = node.route_setup(&ids)?;
            for id in ids {
                routes.push((id, node.route(id)?));
            }
        } else {
            registers.push(whole(node.offset(regs::RESPONSE_TIMEOUT, 0)?));
            registers.push(whole(node::BASE_ID));
        }
        if device.profile.is_some() {
            registers.extend(cps::report_settings(&node, device.id)?);
            registers.push(cps::RESET_ONLY_THE_PORT);
        }
        for register in &mut registers {
            register.bits = node.read(register.offset)? & register.mask;
        }
        let status = node.get(regs::STATUS, node.ingress)?;
        // Last: if it is still there, no reset came between the other reads, here or on the way.
        let tag = topology.read_tag(node.mport, device)?;
        ensure!(
            tag != 0 || !(had_tag || topology.was_reset(node.mport, device, node.target)?),
            "it was reset while its settings were being read"
        );
        Ok(Self {
            node,
            status,
            identity: node.identity,
            tag,
            registers,
            route_setup,
            routes,
        })
    }

    pub fn has_tag(&self) -> bool {
        self.tag != 0
    }

    /// What the kernel knows of an endpoint that has not been seen working.
    pub fn as_listed(node: Node<'a>, device: &Device) -> Result<Self> {
        ensure!(
            !device.is_switch(),
            "it was reset before its settings could be read; reload the driver and scan"
        );
        let id = u32::from(device.id);
        let registers = vec![
            Setting::on(
                node.offset(regs::GENERAL_CONTROL, 0)?,
                MASTER_ENABLE | DISCOVERED,
            ),
            Setting::on(node.offset(regs::CONTROL, node.ingress)?, PORT_ENABLES),
            Setting {
                offset: node::BASE_ID,
                mask: u32::MAX,
                bits: if node.mport.large_ids() { id } else { id << 16 },
            },
        ];
        Ok(Self {
            node,
            status: node.get(regs::STATUS, node.ingress)?,
            identity: device.identity,
            tag: device.tag.unwrap_or(0),
            registers,
            route_setup: Vec::new(),
            routes: Vec::new(),
        })
    }

    /// Writes everything to `fresh`, and returns the names of what that was.
    pub fn restore(&self, fresh: &Node) -> Result<Vec<&'static str>> {
        let identity = fresh.identity;
        ensure!(
            identity == self.identity,
            "another kind of device, {identity:#010x}, is in its place; reload the driver and scan"
        );
        for &(offset, value) in &self.route_setup {
            fresh.write(offset, value)?;
        }
        for &(id, route) in &self.routes {
            fresh.set_route(id, route)?;
        }
        for register in &self.registers {
            register.apply(fresh)?;
        }
        // Last, so that a device that is only partly restored still looks reset.
        fresh.write(node::TAG, self.tag)?;
        let addressing = if self.routes.is_empty() {
            "id"
        } else {
            "routes"
        };
        let mut restored = vec![addressing, "settings"];
        restored.extend(self.has_tag().then_some("tag"));
        Ok(restored)
    }
}
