// SPDX-License-Identifier: GPL-2.0

//! Looks, plans and changes until the rack is as it should be. A change can open a way, so the
//! next look may find more.

use super::{
    change::{Action, Change},
    ids,
    plan::{Plan, rival},
    register::Kernel,
    scene::{Scene, Scope},
};
use crate::{
    device::mport::Mport,
    fabric::{survey::SwitchPort, topology::Topology},
    failure::tolerate,
    progress::Progress,
};
use anyhow::{Result, ensure};
use srioctl::event::TAG_DEVICE;
use std::collections::{BTreeSet, HashMap, HashSet};

/// A rack whose every link is out of step takes two rounds for each level of switches.
const MOST_ROUNDS: usize = 64;

#[derive(Clone, Copy)]
pub struct Orders {
    pub scope: Scope,
    pub dry_run: bool,
    /// Whether to clear a lock although its holder is in the fabric.
    pub break_locks: bool,
}

pub struct Outcome<'a> {
    /// The last look. Its topology is the one that was recorded.
    pub scene: Scene<'a>,
    /// Why the fabric was left alone, if it was.
    pub veto: Option<String>,
    /// What could not be done.
    pub obstacles: BTreeSet<String>,
}

/// Gives the devices that have been looked after the address and tag that they have now.
fn settle(scene: &mut Scene) {
    let mut holders = HashMap::<_, usize>::new();
    for found in &scene.survey.devices {
        *holders.entry(found.tag & TAG_DEVICE).or_default() += 1;
    }
    for (index, found) in scene.survey.devices.iter().enumerate() {
        if !scene.is_settled(index) {
            let (device, tag) = (&mut scene.topology.devices[index], found.tag & TAG_DEVICE);
            device.refresh(&scene.survey, index);
            device.has_own_tag = tag != 0 && holders[&tag] == 1;
        }
    }
    scene.note_replays();
}

/// Gives them what `plan` would.
fn foresee(scene: &mut Scene, plan: &Plan) {
    for (index, found) in scene.survey.devices.iter().enumerate() {
        let device = &mut scene.topology.devices[index];
        device.id = plan.ids[index].unwrap_or(device.id);
        device.is_routed = found.is_switch || plan.ids[index].is_some();
    }
    for change in &plan.changes {
        if let Action::Tag(tag) = change.action {
            scene.topology.devices[change.index].tag = Some(tag & TAG_DEVICE);
        }
    }
}

/// Fails while a switch in service is reset or out of step. A look sees it, or what is behind it,
/// by other ways than the routes that it is about to get back.
fn await_healing(scene: &Scene, known: &Topology) -> Result<()> {
    let recorded = |index: usize| {
        let name = scene.topology.devices[index].listed_as.first()?;
        known
            .devices
            .iter()
            .find(|device| device.listed_as.first() == Some(name))
    };
    for (index, found) in scene.survey.switches() {
        let Some(switch) = recorded(index) else {
            continue;
        };
        let old_port = switch.upstream().and_then(|at| {
            let parent = scene
                .topology
                .index_of(known.devices[at.switch].listed_as.first()?)
                .ok()?;
            Some(SwitchPort {
                switch: parent,
                ..at
            })
        });
        ensure!(
            !(found.tag == 0 && switch.has_own_tag)
                && !old_port.is_some_and(|at| scene.is_silent(at)),
            "{} has to be healed first",
            scene.name(index)
        );
    }
    Ok(())
}

/// Why the fabric must be left alone, if it must.
pub fn veto(scene: &Scene, orders: Orders) -> Option<String> {
    let at = scene
        .survey
        .rival_for_id()
        .or_else(|| ids::holder_of_host_id(scene));
    let for_id = at.map(|at| {
        format!(
            "{}: the host's id {} is routed there, so the fabric is left alone; give the host \
             another id, or if no card has this one, say so with host_id in the rack file",
            scene.topology.port_name(Some(at)),
            scene.host
        )
    });
    let for_lock = rival(scene).filter(|_| !orders.break_locks).map(|(holder, name)| {
        format!(
            "{name}: the host with id {holder} holds its lock, so the fabric is left alone; if that \
             host has crashed, give --break-locks"
        )
    });
    for_id.or(for_lock)
}

/// `tell` hears of each change that is made, or in a dry run would be.
pub fn bring_up<'a>(
    mport: &'a Mport,
    known: &Topology,
    orders: Orders,
    mut tell: impl FnMut(Change),
) -> Result<Outcome<'a>> {
    let (mut tried, mut obstacles) = (HashSet::new(), BTreeSet::new());
    let (mut rounds, mut known) = (1..MOST_ROUNDS, known.clone());
    let (mut scene, veto) = loop {
        let mut scene = Scene::look(mport, &known, orders.scope)?;
        scene.survey.require_partner()?;
        if orders.scope == Scope::Newcomers {
            await_healing(&scene, &known)?;
        }
        scene.host = known
            .rack
            .host_id
            .filter(|_| orders.dry_run)
            .unwrap_or(scene.host);
        let mut plan = Plan::new(&mut scene)?;
        if let Some(why) = veto(&scene, orders) {
            // The kernel may be told of a rack that the other host has finished.
            ensure!(
                plan.changes
                    .iter()
                    .all(|it| !matches!(it.action, Action::Id(_) | Action::Routes(_))),
                why
            );
            break (scene, Some(why));
        }
        if orders.dry_run {
            foresee(&mut scene, &plan);
            obstacles.extend(plan.obstacles);
            plan.changes.into_iter().for_each(&mut tell);
            break (scene, None);
        }
        // A register that does not keep what it is given must not be written for ever.
        plan.changes.retain(|change| {
            tried.insert((
                scene
                    .topology
                    .ports_to(&scene.topology.devices[change.index]),
                change.text.clone(),
            ))
        });
        if plan.changes.is_empty() || rounds.next().is_none() {
            obstacles.extend(plan.obstacles);
            break (scene, None);
        }
        known.promised = plan.promised;
        let mut progress = Progress::new("changes made");
        for (done, change) in plan.changes.into_iter().enumerate() {
            progress.count(done);
            match tolerate(change.make(&mut scene.survey))? {
                Ok(()) => tell(change),
                // Another host has come between the look and this.
                Err(_) if scene.survey.is_contested => {
                    tried.clear();
                    break;
                }
                Err(why) => {
                    scene.survey.confirm(change.index)?;
                    obstacles.insert(format!("{}: cannot {}: {why}", change.device, change.text));
                }
            }
        }
        obstacles.extend(tolerate(scene.survey.finish())?.err());
    };

    if !orders.dry_run {
        settle(&mut scene);
    }
    let present = scene.survey.devices.len();
    let mut topology = scene.topology.clone();
    if orders.scope == Scope::Everything {
        topology.forget(|index| index >= present && !scene.may_be_there(index));
    }
    // Before the turn ends, so that `watch` never acts on the old map.
    obstacles.extend(tolerate(scene.survey.give_back())?.err());
    obstacles.extend(Kernel::open(mport, orders.dry_run)?.reconcile(
        &mut topology,
        present,
        tell,
    )?);
    if !orders.dry_run {
        topology.record()?;
    }
    topology.christen();
    (scene.occupants, scene.topology) = (topology.occupants(), topology);
    Ok(Outcome {
        scene,
        veto,
        obstacles,
    })
}
