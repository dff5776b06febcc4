// SPDX-License-Identifier: GPL-2.0

//! `save`.

use super::Context;
use crate::{
    device::{Access, mport::Mport},
    failure::warn,
    rack::{
        describe::describe,
        problems,
        scene::{Scene, Scope},
    },
};
use anyhow::Result;

pub fn run(context: &mut Context) -> Result<()> {
    let port = context.port()?;
    let mport = Mport::open(port, Access::Write)?;
    mport.require_id()?;
    let mut scene = Scene::look(&mport, &context.known()?, Scope::Everything)?;
    scene.survey.require_partner()?;
    let rack = describe(&mut scene)?;
    // The file has the rack as it is, so a fault would become the rule unseen.
    let problems = problems::find(&mut scene, false)?;
    drop(scene);
    problems
        .iter()
        .filter(|it| it.problem != problems::Kind::Unexpected)
        .for_each(warn);
    context.output.text(rack.to_string().trim_end())
}
