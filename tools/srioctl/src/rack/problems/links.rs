// SPDX-License-Identifier: GPL-2.0

//! Links that are stopped, narrow or noisy.

use super::list::{Kind, Problems, RUN_UP};
use crate::rack::scene::Scene;
use crate::{
    fabric::{
        error_rate::Errors,
        port_state::PortState,
        survey::{Far, SwitchPort},
    },
    failure::tolerate,
};
use anyhow::Result;
use srio_link::regs::status;
use std::{collections::HashMap, thread, time::Duration};

/// The time between two readings of the error counters.
const SAMPLE: Duration = Duration::from_millis(250);
/// A counter that loses one each second stands this high only after a burst, or a long bad spell.
const MANY_ERRORS: u8 = 8;

const RESEAT: &str = "reseat the card, and check its connector";

/// A port and what is plugged into it.
fn link_at(scene: &Scene, at: SwitchPort) -> String {
    let far = match scene.topology.beyond(at) {
        Some(next) => format!(" to {}", scene.name(next)),
        None if scene.survey.port(at).far == Far::Host => " to the host".into(),
        None => String::new(),
    };
    scene.topology.port_name(Some(at)) + &far
}

/// Every port of a switch that has a link, and a card's if there is no switch.
fn live_ports(scene: &Scene) -> Vec<SwitchPort> {
    let devices = scene.survey.devices.iter().enumerate();
    let devices = devices.filter(|(index, found)| found.is_switch || *index == 0);
    let ports = devices.flat_map(|(switch, found)| {
        (0..found.node.ports).map(move |port| SwitchPort { switch, port })
    });
    ports
        .filter(|&at| scene.survey.port(at).state.is_up())
        .collect()
}

/// The state of the port of the card at `at`. A switch's has a turn of its own.
fn far_end(scene: &Scene, at: SwitchPort) -> Option<PortState> {
    match scene.survey.port(at).far {
        Far::Device(switch, port) if !scene.survey.devices[switch].is_switch => {
            Some(scene.survey.port(SwitchPort { switch, port }).state)
        }
        _ => None,
    }
}

impl Problems {
    pub(super) fn ports(&mut self, scene: &Scene) {
        let rack = &scene.topology.rack;
        let mut names = HashMap::new();
        for slot in &rack.slots {
            names.extend(
                slot.at
                    .and_then(|at| scene.port_at(at))
                    .map(|at| ((at.switch, at.port), &slot.name)),
            );
        }
        for at in live_ports(scene) {
            let port = scene.survey.port(at);
            let place = || match names.get(&(at.switch, at.port)) {
                Some(name) if scene.topology.beyond(at).is_none() => {
                    format!("{} to {name}", link_at(scene, at))
                }
                _ => link_at(scene, at),
            };
            if !port.state.carries_traffic() && port.far != Far::Host {
                let text = format!("the port is {}", port.state.problems().join(", "));
                self.add(
                    Kind::Stopped,
                    place(),
                    text,
                    "run `srioctl up`; if that does not help, reset the card",
                );
            } else if !port.state.is_enabled()
                || far_end(scene, at).is_some_and(|far| !far.is_enabled())
            {
                self.add(
                    Kind::Stopped,
                    place(),
                    "an end of the link is not enabled, and passes only maintenance",
                    RUN_UP,
                );
            } else if port.far == Far::OutOfStep {
                let text = "the port is as good as stopped, since the ackIDs are out of step";
                self.add(Kind::Stopped, place(), text, RUN_UP);
            } else if port.far == Far::Stalled {
                self.add(
                    Kind::Silent,
                    place(),
                    "the link is up, but the device takes no packets",
                    "reset it",
                );
            } else if let Far::Silent(why) = &port.far {
                let text = format!("the link is up, but the device is silent ({why})");
                let advice = "reset it, or if it takes only its own id, put that in the rack file";
                self.add(Kind::Silent, place(), text, advice);
            } else if port.state.status & (status::DEGRADED | status::FAILED) != 0 {
                let text = format!("the port is {}", port.state.problems().join(", "));
                self.add(Kind::Errors, place(), text, RESEAT);
            }
        }
    }

    pub(super) fn widths(&mut self, scene: &Scene, host_lanes: u8) {
        let (rack, survey) = (&scene.topology.rack, &scene.survey);
        let slots = rack.slots.iter().map(|slot| (slot.at, slot.width));
        let links = rack
            .links
            .iter()
            .map(|link| (Some(link.ends[0]), link.width));
        let mut filed = HashMap::new();
        for (socket, width) in slots.chain(links) {
            let at = match socket {
                Some(socket) => scene.port_at(socket),
                None => survey.devices.first().map(|it| SwitchPort {
                    switch: 0,
                    port: it.node.ingress,
                }),
            };
            filed.extend(at.map(|at| (at.switch, at.port)).zip(width));
        }
        for at in live_ports(scene) {
            let port = survey.port(at);
            let (mut wanted, mut usable) =
                (filed.get(&(at.switch, at.port)), port.state.usable_lanes());
            match port.far {
                // The other end speaks for this link.
                Far::Device(next, far_port)
                    if (next, far_port) < (at.switch, at.port)
                        && survey.devices[next].is_switch =>
                {
                    continue;
                }
                Far::Device(switch, port) => {
                    usable = usable.min(
                        survey
                            .port(SwitchPort { switch, port })
                            .state
                            .usable_lanes(),
                    );
                    wanted = wanted.or(filed.get(&(switch, port)));
                }
                Far::Host => usable = usable.min(host_lanes),
                _ => usable = 1,
            }
            if let Some(width) = port.state.width()
                && wanted.map_or(width.lanes() < usable, |&lanes| width.lanes() != lanes)
            {
                let text = format!(
                    "the link is {}, and should be {}x",
                    width.name(),
                    wanted.unwrap_or(&usable)
                );
                self.add(Kind::Width, link_at(scene, at), text, RESEAT);
            }
        }
    }

    fn counts(scene: &mut Scene, ports: &[SwitchPort]) -> Result<Vec<u8>> {
        let count = |&at: &SwitchPort| {
            let errors = scene
                .survey
                .reach(at.switch)
                .and_then(|node| Errors::read(&node, at.port));
            let rate = tolerate(errors)?
                .ok()
                .flatten()
                .and_then(|errors| errors.rate);
            Ok(rate.map_or(0, |(count, _)| count))
        };
        ports.iter().map(count).collect()
    }

    pub(super) fn errors(&mut self, scene: &mut Scene) -> Result<()> {
        let ports = live_ports(scene);
        let before = Self::counts(scene, &ports)?;
        thread::sleep(SAMPLE);
        let after = Self::counts(scene, &ports)?;
        for ((at, before), after) in ports.into_iter().zip(before).zip(after) {
            if after > before || after >= MANY_ERRORS {
                let text = format!("errors are growing: its counter is at {after}");
                self.add(Kind::Errors, link_at(scene, at), text, RESEAT);
            }
        }
        Ok(())
    }
}
