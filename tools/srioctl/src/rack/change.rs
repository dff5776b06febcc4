// SPDX-License-Identifier: GPL-2.0

//! One change to one device.

use crate::{
    device::mport::Target,
    fabric::{
        changes::{Setting, apply_all, temporarily},
        cps,
        multicast::Writes,
        node::{BASE_ID, HOST_LOCK, Node, PortRecord},
        resync::{Partner, is_mute, resync},
        routes::Edits,
        survey::{Far, Survey, SwitchPort},
        topology::TO_ENDPOINT,
    },
};
use anyhow::Result;
use serde::Serialize;
use srio_link::regs::{self, control, status};
use std::fmt;

pub enum Action {
    /// Clears the lock of the host with this id.
    Unlock(u16),
    /// Brings the link of this port back into step. A device that is on record, with its id, is
    /// restarted too.
    Repair(u8, Option<(u16, PortRecord)>),
    Tag(u32),
    Id(u16),
    Settings(Vec<Setting>),
    /// Settings for a card, which has this id and routes to it by then.
    Start(u16, Vec<Setting>),
    Masks(Writes),
    Routes(Edits),
    /// Makes it report to this id.
    Arm(u16),
    /// Nothing is written to the device.
    None,
}

#[derive(Serialize)]
pub struct Change {
    pub device: String,
    /// What kind of thing changes.
    pub change: &'static str,
    pub text: String,
    /// The device's index in the survey.
    #[serde(skip)]
    pub index: usize,
    #[serde(skip)]
    pub action: Action,
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.device, self.text)
    }
}

fn repair(survey: &mut Survey, at: SwitchPort, known: Option<(u16, PortRecord)>) -> Result<()> {
    let (switch, mport) = (survey.claim(at.switch)?, survey.mport);
    // Port Error alone may be left from a fault that is over, and a repair discards packets.
    let is_stopped =
        switch.get(regs::STATUS, at.port)? & (status::INPUT_STOPPED | status::OUTPUT_STOPPED) != 0;
    if !is_stopped && survey.port(at).far == Far::Unknown {
        return switch.clear_status(at.port, status::PORT_ERROR);
    }
    let target = survey.open_way_through(at, known.map_or(mport.unassigned_id(), |(id, _)| id))?;
    let switch = survey.reach(at.switch)?;
    if !is_stopped && survey.port(at).far != Far::OutOfStep && !is_mute(&switch, at.port, target)? {
        return Ok(());
    }
    if let Some((_, record)) = known {
        let partner = Node::recall(mport, target, record).map(|node| Partner {
            node,
            status: record.status,
        });
        return resync(&switch, at.port, partner);
    }
    resync(&switch, at.port, None)?;
    // Nothing tells which ackID the partner sends next. Most ports learn it if they take any.
    let unchecked = Setting::on(
        switch.offset(regs::CONTROL, at.port)?,
        control::CHECKING_OFF,
    );
    temporarily(&switch, &[unchecked], || {
        let _ = mport.read(target, BASE_ID);
        Ok(())
    })
}

impl Change {
    /// A change that is not made through a survey.
    pub fn other(device: &str, change: &'static str, text: String) -> Self {
        Self {
            device: device.into(),
            change,
            text,
            index: 0,
            action: Action::None,
        }
    }

    pub fn make(&self, survey: &mut Survey) -> Result<()> {
        let (index, mport) = (self.index, survey.mport);
        match &self.action {
            &Action::Unlock(holder) => {
                // A lock is released by writing its holder's id again.
                let node = survey.reach(index)?;
                if node.lock_holder()? == Some(holder) {
                    node.write(HOST_LOCK, holder.into())?;
                }
                survey.devices[index].lock = None;
                Ok(())
            }
            &Action::Repair(port, known) => repair(
                survey,
                SwitchPort {
                    switch: index,
                    port,
                },
                known,
            ),
            &Action::Tag(tag) => survey.set_tag(index, tag),
            &Action::Id(id) => {
                let field = mport.id_field();
                survey.claim(index)?.modify(
                    BASE_ID,
                    field,
                    u32::from(id) << field.trailing_zeros(),
                )?;
                survey.devices[index].via = id;
                Ok(())
            }
            Action::Settings(settings) => apply_all(&survey.claim(index)?, settings),
            &Action::Start(id, ref settings) => {
                let hops = TO_ENDPOINT;
                apply_all(
                    &survey.devices[index].node.at(Target::Remote { id, hops }),
                    settings,
                )
            }
            Action::Masks(writes) => survey.claim(index)?.write_all(writes),
            Action::Routes(edits) => survey.edit_routes(index, edits),
            &Action::Arm(target) => cps::arm(&survey.claim(index)?, mport.unassigned_id(), target),
            Action::None => Ok(()),
        }
    }
}
