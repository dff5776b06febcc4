// SPDX-License-Identifier: GPL-2.0

//! What a device needs besides its id and its routes.

use super::{change::Action, scene::Scene};
use crate::fabric::{
    changes::Setting, cps, error_rate, port_state::PORT_ENABLES, routes::ranges, survey::Far,
};
use anyhow::Result;
use srio_link::regs::{self};
use srioctl::rack_file::Reports;

/// The kind of a change, its words and its action.
pub type Need = (&'static str, String, Action);

/// What keeps the ports of a device from carrying traffic, if it can be undone.
pub fn ports(scene: &Scene, index: usize) -> Result<Vec<Need>> {
    let (found, mut needs) = (&scene.survey.devices[index], Vec::new());
    for (number, port) in (0..=u8::MAX).zip(&found.ports) {
        let (state, offset) = (port.state, found.node.offset(regs::CONTROL, number)?);
        // A settled switch has its ports to known devices looked after by `watch`.
        let is_known = scene.topology.devices[index]
            .links
            .get(usize::from(number))
            .copied()
            .flatten();
        if !state.is_up()
            || (scene.is_settled(index) && is_known.is_some_and(|next| scene.is_settled(next)))
            || (!found.is_switch && (number != found.node.ingress || scene.is_settled(index)))
        {
            continue;
        }
        let mut need = |what, action| needs.push(("port", format!("{what} port {number}"), action));
        if state.is_locked_out() && !scene.is_settled(index) {
            need(
                "unlock",
                Action::Settings(vec![Setting::lockout(&found.node, number)?.cleared()]),
            );
        }
        if !state.is_enabled() {
            need(
                "enable",
                Action::Settings(vec![Setting::on(offset, PORT_ENABLES)]),
            );
        }
        if !found.is_switch || number == found.node.ingress {
            continue;
        }
        let absent = is_known.filter(|&next| !scene.is_present(next));
        let absent = absent
            .map(|next| &scene.topology.devices[next])
            .filter(|device| device.is_routed);
        let known = absent.and_then(|device| Some((device.id, device.port_record?)));
        let may_be_mute = matches!(port.far, Far::Silent(_)) && known.is_some();
        if state.is_stopped() || port.far == Far::OutOfStep || may_be_mute {
            need("repair the link of", Action::Repair(number, known));
        }
    }
    Ok(needs)
}

pub fn start(scene: &mut Scene, index: usize, id: u16) -> Result<Vec<Need>> {
    let card = scene.survey.reach(index)?;
    let started = Setting::started(&card)?;
    let need = (
        "start",
        "let it send".into(),
        Action::Start(id, vec![started]),
    );
    Ok(Vec::from_iter((!started.holds(&card)?).then_some(need)))
}

/// The id that a switch should report to and does not. With no word in the rack file that is the
/// host's, unless the reports are another's.
pub fn new_report_target(scene: &mut Scene, index: usize) -> Result<Option<u16>> {
    if scene.topology.devices[index].profile.is_none() {
        return Ok(None);
    }
    let (switch, host) = (scene.survey.reach(index)?, scene.host);
    let target = match scene.topology.rack.reports {
        Some(Reports::Untouched) => return Ok(None),
        Some(Reports::Id(id)) => id,
        None if cps::report_target(&switch)?.is_some_and(|id| id != host) => return Ok(None),
        Some(Reports::Host) | None => host,
    };
    Ok((!cps::is_armed(&switch, target)?).then_some(target))
}

pub fn switch(scene: &mut Scene, index: usize) -> Result<Vec<Need>> {
    let (switch, mut needs) = (scene.survey.reach(index)?, Vec::new());
    let table = scene.survey.devices[index].table.as_ref();
    if scene.topology.devices[index].profile.is_some()
        && table.is_some_and(|table| table.is_blank())
    {
        let settings = cps::first_settings(&switch)?;
        if !settings[0].holds(&switch)? {
            let text = "shorten the link time-out, and keep a card from resetting the switch";
            needs.push(("settings", text.into(), Action::Settings(settings.into())));
        }
    }
    let (mut ports, mut settings) = (Vec::new(), Vec::new());
    for port in (0..switch.ports).filter(|_| switch.captures_errors()) {
        if !error_rate::is_counting(&switch, port)? {
            ports.push(port.into());
            settings.extend(error_rate::counting(&switch, port)?);
        }
    }
    if !ports.is_empty() {
        let text = format!("count the errors of ports {}", ranges(ports));
        needs.push(("settings", text, Action::Settings(settings)));
    }
    if let Some(target) = new_report_target(scene, index)? {
        needs.push((
            "reports",
            format!("report to id {target}"),
            Action::Arm(target),
        ));
    }
    Ok(needs)
}
