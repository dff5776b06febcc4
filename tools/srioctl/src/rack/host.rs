// SPDX-License-Identifier: GPL-2.0

//! What the local port needs before its rack can be brought up.

use crate::{
    device::{self, mport::Mport},
    fabric::topology::Topology,
    rack::{
        bring_up::{Orders, veto},
        scene::{Scene, Scope},
    },
};
use anyhow::{Result, bail, ensure};
use std::{
    fs, thread,
    time::{Duration, Instant},
};

/// Several of the driver's longest pauses between attempts.
const RECOVERY: Duration = Duration::from_secs(2);

/// A link partner that takes only its own id looks dead to the driver until it is told that id.
pub fn name_partner(known: &Topology) -> Result<()> {
    let link = device::folder(known.port)?.join("link");
    let is_stuck = || {
        anyhow::Ok(!matches!(
            &*device::read_attribute(&link.join("state"))?,
            "up" | "down"
        ))
    };
    if let Some(id) = known
        .rack
        .partner()
        .and_then(|slot| known.rack.slots[slot].id)
        && is_stuck()?
    {
        fs::write(link.join("partner_record"), format!("id={id}"))?;
        let start = Instant::now();
        while is_stuck()? && start.elapsed() < RECOVERY {
            thread::sleep(RECOVERY / 100);
        }
    }
    Ok(())
}

/// Gives the port `id`, unless that would cut off another port's rack or take a card's id.
pub fn set_id(mport: &Mport, known: &Topology, id: u16, orders: Orders) -> Result<()> {
    let has_id = mport.require_id().is_ok();
    ensure!(
        !has_id || !device::has_linked_sibling(known.port)?,
        "the ports of this controller share one id, and another is in use; load the driver with \
         hdid= instead"
    );
    if orders.dry_run {
        return Ok(());
    }
    if has_id {
        let scene = Scene::glance(mport, known, Scope::Everything)?;
        if let Some(why) = veto(&Scene { host: id, ..scene }, orders) {
            bail!(why);
        }
    }
    mport.set_host_id(id)
}
