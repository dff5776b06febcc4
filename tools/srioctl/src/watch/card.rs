// SPDX-License-Identifier: GPL-2.0

//! What a device loses in a reset, read while it works so that an operator's changes are kept.

use crate::fabric::{
    changes::{Setting, apply_all},
    cps, error_rate,
    multicast::Writes,
    node::{self, Node},
    port_state::PORT_ENABLES,
    routes::{self, Cell, DEFAULT_PORT, Route, Table},
    survey::SwitchPort,
    topology::Topology,
};
use anyhow::{Result, ensure};
use srio_link::regs::{self, control};
use srioctl::rack_file::Reports;
use std::collections::BTreeSet;

#[derive(Clone)]
pub struct Card<'a> {
    pub node: Node<'a>,
    /// The status register of its port towards the host, as last read.
    pub status: u32,
    pub tag: u32,
    registers: Vec<Setting>,
    /// An endpoint's Base Device ID CSR.
    id: Option<u32>,
    /// A switch's routes, if they can be read without upsetting another user.
    routes: Option<Writes>,
}

/// Whether the device at `node`, whose tag reads 0, has been reset. Routes that have to be
/// selected count only if it `may_select`.
pub fn was_reset(node: &Node, topology: &Topology, index: usize, may_select: bool) -> Result<bool> {
    let (device, host) = (&topology.devices[index], node.mport.host_id());
    let (mut id, mut table, has_profile) = (None, None, device.profile.is_some());
    if !device.is_switch() {
        id = node.own_id()?;
    } else if device.tag.unwrap_or(0) == 0 && (may_select || routes::is_direct(node, has_profile)) {
        let table = table.insert(Table::open(node, has_profile)?);
        table.load(node, topology.ids_beyond(index).chain([host]))?;
    }
    Ok(topology.was_reset(index, host, id, table.as_ref()))
}

impl<'a> Card<'a> {
    pub fn learn(node: Node<'a>, topology: &Topology, index: usize, had_tag: bool) -> Result<Self> {
        let device = &topology.devices[index];
        let whole = |offset| Setting::on(offset, u32::MAX);
        let mut registers = vec![
            whole(node.offset(regs::LINK_TIMEOUT, 0)?),
            whole(node.offset(regs::GENERAL_CONTROL, 0)?),
        ];
        for port in 0..node.ports {
            registers.push(whole(node.offset(regs::CONTROL, port)?));
            if device.is_switch() && node.captures_errors() {
                registers.extend(error_rate::counting(&node, port)?);
            }
        }
        let (mut id, mut routes, has_profile) = (None, None, device.profile.is_some());
        if device.is_switch() {
            registers.push(whole(DEFAULT_PORT));
            if routes::is_direct(&node, has_profile) {
                let mut table = Table::open(&node, has_profile)?;
                table.load_direct(&node)?;
                routes = Some(table.replay());
            }
        } else {
            registers.push(whole(node.offset(regs::RESPONSE_TIMEOUT, 0)?));
            id = Some(node.read(node::BASE_ID)?);
        }
        if has_profile {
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
            tag != 0 || !(had_tag || was_reset(&node, topology, index, false)?),
            "it was reset while its settings were being read"
        );
        Ok(Self {
            node,
            status,
            tag,
            registers,
            id,
            routes,
        })
    }

    pub fn has_tag(&self) -> bool {
        self.tag != 0
    }

    /// Leaves out the lockout of `port`, which is not an operator's.
    pub fn forget_lockout(&mut self, port: u8) -> Result<()> {
        let offset = self.node.offset(regs::CONTROL, port)?;
        let registers = self.registers.iter_mut().filter(|it| it.offset == offset);
        registers.for_each(|register| register.bits &= !control::LOCKOUT);
        Ok(())
    }

    /// What is on record for a device that has not been seen working.
    pub fn as_listed(node: Node<'a>, topology: &Topology, index: usize) -> Result<Self> {
        let device = &topology.devices[index];
        let ports = (0..node.ports).filter(|&port| device.is_switch() || port == node.ingress);
        let enables =
            ports.map(|port| Ok(Setting::on(node.offset(regs::CONTROL, port)?, PORT_ENABLES)));
        let mut registers = enables.collect::<Result<Vec<_>>>()?;
        if !device.is_switch() {
            registers.push(Setting::started(&node)?);
        } else if device.profile.is_some() {
            registers.extend(cps::first_settings(&node)?);
            if matches!(topology.rack.reports, None | Some(Reports::Host)) {
                registers.extend(cps::report_settings(&node, device.id)?);
            }
        }
        let id = u32::from(device.id) << node.mport.id_field().trailing_zeros();
        Ok(Self {
            node,
            status: node.get(regs::STATUS, node.ingress)?,
            tag: device.tag.unwrap_or(0),
            registers,
            id: (!device.is_switch()).then_some(id),
            routes: None,
        })
    }

    fn restore_routes(&self, fresh: &Node, topology: &Topology, index: usize) -> Result<()> {
        let device = &topology.devices[index];
        if let Some(routes) = &self.routes {
            return fresh.write_all(&[&device.replay[..], routes].concat());
        }
        // The tree of the topology stands in for what could not be read, and the record improves on it.
        let wanted = topology.tree_routes(index, fresh.ingress, fresh.mport.host_id());
        let mut table = Table::open(fresh, device.profile.is_some())?;
        table.load_direct(fresh)?;
        let is_trunk = |&port: &u8| match topology.beyond(SwitchPort {
            switch: index,
            port,
        }) {
            Some(next) => topology.devices[next].is_switch(),
            None => port == fresh.ingress,
        };
        let trunks: Vec<_> = (0..fresh.ports).filter(is_trunk).collect();
        let (mut edits, _) = table.plan(&wanted, &BTreeSet::new(), &trunks);
        edits.push((Cell::Default, table.encode(Route::Drop)));
        table.write(fresh, &edits, None)?;
        fresh.write_all(&device.replay)
    }

    /// Writes everything to `fresh`, and returns the names of what that was.
    pub fn restore(
        &self,
        fresh: &Node,
        topology: &Topology,
        index: usize,
    ) -> Result<Vec<&'static str>> {
        if self.id.is_none() {
            self.restore_routes(fresh, topology, index)?;
        }
        apply_all(fresh, &self.registers)?;
        // Late, so that a device that is only partly restored still looks reset.
        fresh.write(node::TAG, self.tag)?;
        // Last, since from here on it may take only that id.
        self.id
            .map(|id| fresh.write(node::BASE_ID, id))
            .transpose()?;
        let mut restored = vec![if self.id.is_some() { "id" } else { "routes" }, "settings"];
        restored.extend(self.has_tag().then_some("tag"));
        Ok(restored)
    }
}
