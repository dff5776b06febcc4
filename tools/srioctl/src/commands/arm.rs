// SPDX-License-Identifier: GPL-2.0

//! `arm`.

use super::{Context, switches::Switches};
use crate::{
    device::{Access, mport::Mport},
    fabric::{
        cps,
        node::Node,
        routes::{DEFAULT_PORT, Route, Table},
        topology::{Device, Topology},
    },
};
use anyhow::{Context as _, Result};
use serde::Serialize;
use srioctl::{port_write::Profile, rack_file::Reports};
use std::fmt;

#[derive(clap::Args)]
pub struct Arm {
    #[command(flatten)]
    switches: Switches,
}

#[derive(Serialize)]
struct Armed<'a> {
    switch: &'a str,
    host_id: u16,
    port: u8,
}

impl fmt::Display for Armed<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            switch,
            host_id,
            port,
        } = self;
        write!(
            f,
            "{switch} reports to id {host_id} through its port {port}"
        )
    }
}

/// Routes the reports to the host, unless a route takes them there already.
fn lead_home(switch: &Node, has_profile: bool, is_partner: bool) -> Result<()> {
    let host = switch.mport.host_id();
    let mut table = Table::open_for(switch, has_profile, host)?;
    // In a loop another port can be as good, and answers have been coming by it.
    let leads_on =
        matches!(table.route(host), Route::Port(port) if switch.port_state(port)?.is_up());
    if table.egress(host) == Some(switch.ingress) || (leads_on && !is_partner) {
        return Ok(());
    }
    table.load_direct(switch)?;
    let in_use = table.explicit().map(|(id, _)| id).collect();
    table.set(switch, host, Route::Port(switch.ingress), &in_use)
}

fn arm<'a>(mport: &Mport, topology: &Topology, device: &'a Device) -> Result<Armed<'a>> {
    // Nearest first, since the answers of each pass the others.
    let mut way: Vec<_> = topology
        .path_to(device)
        .map(|at| &topology.devices[at.switch])
        .collect();
    way.reverse();
    for device in way.into_iter().chain([device]) {
        lead_home(
            &device.open(mport)?,
            device.profile.is_some(),
            device.hops == 0,
        )?;
    }
    let switch = device.open(mport)?;
    let target = match topology.rack.reports {
        Some(Reports::Id(id)) => id,
        _ => mport.host_id(),
    };
    let port = Table::open_for(&switch, true, target)?.egress(target);
    let port = port.with_context(|| format!("it has no route to id {target}; run `srioctl up`"))?;
    if device.profile == Some(Profile::Nrs1800) {
        // Its reports follow the default route.
        switch.write(DEFAULT_PORT, port.into())?;
    }
    cps::arm(&switch, device.id, target)?;
    Ok(Armed {
        switch: &device.name,
        host_id: target,
        port,
    })
}

impl Arm {
    pub fn run(self, context: &mut Context) -> Result<()> {
        let port = context.port()?;
        let mport = Mport::open(port, Access::Write)?;
        let topology = Topology::populated(port, context.profile)?;
        for device in self.switches.select_any(&topology)? {
            let turn = mport.take_turn()?;
            let armed = arm(&mport, &topology, device)
                .with_context(|| format!("arming {}", device.name))?;
            drop(turn);
            context.output.report(&armed)?;
        }
        Ok(())
    }
}
