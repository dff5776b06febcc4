// SPDX-License-Identifier: GPL-2.0

//! Devices and cables that differ from what is expected.

use super::list::{Kind, Problems, RUN_UP, place_of};
use crate::fabric::{
    models,
    survey::{Far, SwitchPort},
};
use crate::rack::scene::Scene;
use srioctl::rack_file::{Slot, Socket};

impl Problems {
    /// A device that should be at `at` and was not found. A port with a link speaks for itself.
    fn absent(&mut self, scene: &Scene, place: String, at: Option<SwitchPort>) {
        let port = at.filter(|at| scene.is_present(at.switch));
        let port = port.and_then(|at| {
            scene.survey.devices[at.switch]
                .ports
                .get(usize::from(at.port))
        });
        let (text, advice) = match port.map(|port| port.state) {
            Some(state) if state.is_disabled() => {
                ("it is missing: the port is disabled", "enable the port")
            }
            Some(state) if !state.is_up() => (
                "it is missing: the link is down",
                "check that it is in its slot and has power",
            ),
            Some(_) => return,
            None => (
                "it is missing: there is no way to that port",
                "see to what is in front of it",
            ),
        };
        self.add(Kind::Missing, place, text, advice);
    }

    fn slot(&mut self, scene: &Scene, slot: &Slot, index: usize) {
        let (found, place) = (&scene.survey.devices[index], || place_of(scene, index));
        if !slot.fits(found.is_switch, found.node.identity) {
            let kind = |is_switch| if is_switch { "switch" } else { "card" };
            let identity = slot.identity.map(|it| format!(" of identity {it:#010x}"));
            let text = format!(
                "{} belongs here, a {}{}, and this is a {} of identity {:#010x} ({})",
                slot.name,
                kind(slot.is_switch),
                identity.unwrap_or_default(),
                kind(found.is_switch),
                found.node.identity,
                models::name(found.node.identity, found.profile),
            );
            return self.add(
                Kind::WrongCard,
                place(),
                text,
                "swap it, or correct the rack file",
            );
        }
        if let (Some(wanted), Some(id)) = (slot.id, found.id)
            && wanted != id
        {
            self.add(
                Kind::WrongId,
                place(),
                format!("it has id {id} in place of {wanted}"),
                RUN_UP,
            );
        }
        if slot.uplink.is_some_and(|port| port >= found.node.ports)
            || slot
                .default_port
                .is_some_and(|port| port >= found.node.ports)
        {
            let text = format!("it has only {} ports", found.node.ports);
            self.add(Kind::Cabling, place(), text, "correct the rack file");
        }
    }

    pub(super) fn devices(&mut self, scene: &Scene) {
        let (topology, rack) = (&scene.topology, &scene.topology.rack);
        for (slot, &occupant) in rack.slots.iter().zip(&scene.occupants) {
            match occupant.filter(|&index| scene.is_present(index)) {
                Some(index) => self.slot(scene, slot, index),
                None => {
                    let port = slot
                        .at
                        .map(|at| format!("{} port {}", rack.slots[at.switch].name, at.port));
                    let place = format!(
                        "{} at {}",
                        slot.name,
                        port.as_deref().unwrap_or("the host's port")
                    );
                    self.absent(scene, place, slot.at.and_then(|at| scene.port_at(at)));
                }
            }
        }
        for (index, device) in topology
            .devices
            .iter()
            .enumerate()
            .filter(|(_, it)| it.slot.is_none())
        {
            match (scene.is_present(index), rack.slots.is_empty()) {
                (false, true) => self.absent(scene, place_of(scene, index), device.upstream()),
                (true, false) => {
                    let advice = "add it; `srioctl save` prints its lines";
                    self.add(
                        Kind::Unexpected,
                        place_of(scene, index),
                        "it is not in the rack file",
                        advice,
                    );
                }
                _ => {}
            }
        }
    }

    /// The links between switches, against the rack file.
    pub(super) fn cabling(&mut self, scene: &Scene) {
        let rack = &scene.topology.rack;
        let uplinks = rack.slots.iter().enumerate().filter_map(|(switch, slot)| {
            let port = slot.uplink?;
            Some((slot.at, Socket { switch, port }))
        });
        for (near, far) in uplinks.chain(
            rack.links
                .iter()
                .map(|link| (Some(link.ends[0]), link.ends[1])),
        ) {
            let expected = match near.map(|near| scene.port_at(near)) {
                None => Far::Host,
                Some(Some(near)) => Far::Device(near.switch, near.port),
                Some(None) => continue,
            };
            if let Some(at) = scene
                .port_at(far)
                .filter(|&at| scene.survey.port(at).far != expected)
            {
                let text = format!("it has no working link to {}", rack.place(near));
                self.add(
                    Kind::Cabling,
                    scene.topology.port_name(Some(at)),
                    text,
                    "check the cable",
                );
            }
        }
    }
}
