// SPDX-License-Identifier: GPL-2.0

//! The running rack as a rack file.

use super::{routing::Router, scene::Scene};
use crate::fabric::{
    cps,
    routes::{Route, by_route},
    survey::SwitchPort,
};
use anyhow::Result;
use srioctl::{
    port_write::Profile,
    rack_file::{Group, Link, RackFile, Reports, Slot, Socket, StaticRoute},
};
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

/// Where the switches report to, if they agree.
fn reports(scene: &mut Scene) -> Result<Option<Reports>> {
    let mut targets = BTreeSet::new();
    for index in 0..scene.survey.devices.len() {
        if scene.topology.devices[index].profile.is_some() {
            let switch = scene.survey.reach(index)?;
            let target = cps::report_target(&switch)?;
            // What the scan enables, or another manager, is not what `up` would.
            let is_armed = target
                .map(|target| cps::is_armed(&switch, target))
                .transpose()?;
            targets.insert(target.filter(|_| is_armed == Some(true)));
        }
    }
    Ok(match Vec::from_iter(targets)[..] {
        _ if scene.topology.rack.reports == Some(Reports::Untouched) => Some(Reports::Untouched),
        [Some(id)] if id == scene.survey.mport.host_id() => Some(Reports::Host),
        [Some(id)] => Some(Reports::Id(id)),
        _ => None,
    })
}

/// The routes that `up` would not choose by itself, by switch.
fn static_routes(
    scene: &Scene,
    router: &Router,
    ids: &[Option<u16>],
) -> BTreeMap<usize, BTreeMap<u16, Route>> {
    let (survey, mut routes) = (&scene.survey, BTreeMap::<_, BTreeMap<_, _>>::new());
    let mut destinations = router.destinations(ids);
    destinations.retain(|goal| !scene.is_silent(goal.at));
    for &goal in &destinations {
        let arrives = router.arrivals(goal, |switch| survey.devices[switch].egress(goal.id));
        let towards = router.tree.towards(goal.at);
        for &switch in router.tree.order.iter().filter(|&&switch| arrives[switch]) {
            let port = survey.devices[switch].egress(goal.id);
            if port != towards[switch] {
                routes
                    .entry(switch)
                    .or_default()
                    .insert(goal.id, port.map_or(Route::Drop, Route::Port));
            }
        }
    }
    let mut explained = scene.group_ids();
    explained.extend(survey.ids_in_use());
    explained.extend(scene.topology.switches().map(|(_, switch)| switch.id));
    explained.insert(survey.mport.unassigned_id());
    for (switch, found) in survey.switches() {
        let strays = found
            .table
            .iter()
            .flat_map(|table| table.strays(&explained));
        // The route to a card that has gone would only clog the switch.
        let is_live = |&(_, route): &_| matches!(route, Route::Port(port) if survey.port(SwitchPort { switch, port }).state.is_up());
        let strays = strays.filter(is_live).filter(|&(id, _)| {
            let way = survey.trace(switch, id);
            way.last().is_some_and(|&last| {
                survey.port(last).state.is_up()
                    && survey
                        .beyond(last)
                        .is_none_or(|end| !survey.devices[end].is_switch)
            })
        });
        routes.entry(switch).or_default().extend(strays);
    }
    routes
}

pub fn describe(scene: &mut Scene) -> Result<RackFile> {
    let reports = reports(scene)?;
    let (survey, topology, router) = (&scene.survey, &scene.topology, Router::new(scene));
    let mut cards: Vec<_> = survey.cards().map(|(index, _)| index).collect();
    cards.sort_by_cached_key(|&index| {
        (survey.devices[index].id.is_none(), survey.devices[index].id)
    });
    let order: Vec<_> = router.tree.order.iter().copied().chain(cards).collect();
    let slot_of: HashMap<_, _> = order.iter().copied().zip(0..).collect();
    let socket = |at: SwitchPort| Socket {
        switch: slot_of[&at.switch],
        port: at.port,
    };
    let width = |at: SwitchPort| survey.port(at).state.width().map(|width| width.lanes());

    let mut names: HashSet<_> = topology
        .rack
        .slots
        .iter()
        .map(|slot| slot.name.to_ascii_lowercase())
        .collect();
    let mut taken = scene.group_ids();
    taken.insert(survey.mport.host_id());
    let (mut slots, mut links, mut ids) = (Vec::new(), Vec::new(), vec![None; order.len()]);
    for (&index, number) in order.iter().zip(1..) {
        let (found, device) = (&survey.devices[index], &topology.devices[index]);
        ids[index] = found.id.filter(|&id| taken.insert(id));
        let (kind, number) = match found.is_switch {
            true => ("switch", number),
            false => ("card", ids[index].map_or(0x1_0000 + number, usize::from)),
        };
        let mut fresh = (1..).map(|n| {
            if n == 1 {
                format!("{kind}{number}")
            } else {
                format!("{kind}{number}-{n}")
            }
        });
        let name = topology.slot_of(device).map(|slot| slot.name.clone());
        let (at, port) = router
            .tree
            .uplink(index)
            .map_or((found.parent, found.node.ingress), |(at, port)| {
                (Some(at), port)
            });
        slots.push(Slot {
            name: name
                .or_else(|| fresh.find(|name| names.insert(name.clone())))
                .unwrap_or_default(),
            is_switch: found.is_switch,
            at: at.map(socket),
            id: ids[index],
            identity: Some(found.node.identity),
            width: width(SwitchPort {
                switch: index,
                port,
            }),
            uplink: found.is_switch.then_some(port),
            default_port: found
                .table
                .as_ref()
                .filter(|table| !table.is_blank())
                .and_then(|table| table.default_port()),
            profile: device
                .profile
                .filter(|_| Profile::of(device.identity).is_none()),
        });
        for (port, switch, far_port) in found.neighbours().filter(|_| found.is_switch) {
            let ends = [
                SwitchPort {
                    switch: index,
                    port,
                },
                SwitchPort {
                    switch,
                    port: far_port,
                },
            ];
            let is_uplink =
                |[a, b]: [SwitchPort; 2]| router.tree.uplink(a.switch) == Some((b, a.port));
            if survey.devices[switch].is_switch
                && (slot_of[&index], port) < (slot_of[&switch], far_port)
                && !is_uplink([ends[1], ends[0]])
            {
                links.push(Link {
                    ends: ends.map(socket),
                    width: width(ends[0]),
                });
            }
        }
    }

    let mut routes = Vec::new();
    for (switch, of_switch) in static_routes(scene, &router, &ids) {
        routes.extend(
            by_route(of_switch)
                .into_iter()
                .map(|(route, ids)| StaticRoute {
                    switch: slot_of[&switch],
                    ids,
                    port: if let Route::Port(port) = route {
                        Some(port)
                    } else {
                        None
                    },
                }),
        );
    }
    routes.sort_by_key(|route| route.switch);
    let group = |id| Group {
        id,
        members: router
            .members(id)
            .into_iter()
            .map(|member| member.map(|card| slot_of[&card]))
            .collect(),
    };
    Ok(RackFile {
        id_bits: Some(survey.mport.id_bits()),
        host_id: Some(survey.mport.host_id()).filter(|&id| id != survey.mport.unassigned_id()),
        reports,
        slots,
        links,
        routes,
        groups: scene
            .group_ids()
            .into_iter()
            .map(group)
            .filter(|group| !group.members.is_empty())
            .collect(),
    })
}
