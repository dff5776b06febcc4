// SPDX-License-Identifier: GPL-2.0

//! `route`.

use super::{Context, recipient::Recipient};
use crate::{
    device::{Access, mport::Mport},
    fabric::{
        routes::{Route, by_route, ranges},
        survey::{Far, SwitchPort},
    },
    failure::{usage, warn},
    number,
    output::Output,
    rack::{
        plan::Plan,
        routing::{Router, Routes},
        scene::{Scene, Scope},
    },
};
use anyhow::{Context as _, Result, bail, ensure};
use serde::Serialize;
use std::{collections::BTreeSet, fmt};

#[derive(clap::Args)]
pub struct Routing {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Show the routes and multicast groups; the default
    Show {
        /// Only this switch
        switch: Option<String>,
    },
    /// Follow the routes to a card; succeed only if they reach it
    Trace {
        /// An id, a card's name, or "host"
        #[arg(value_parser = Party::parse)]
        to: Party,
        /// Where the packet starts
        #[arg(long, default_value = "host", value_name = "CARD", value_parser = Party::parse)]
        from: Party,
    },
    /// Change one route of one switch
    Set {
        /// The switch's name
        switch: String,
        /// An id, a card's name, or "host"
        #[arg(value_parser = Party::parse)]
        to: Party,
        /// A port, "drop" or "default"
        #[arg(value_name = "PORT", value_parser = parse_route)]
        route: Route,
    },
    /// Make the switches copy the packets for an id to just these cards; with none, end the group
    Group {
        /// The group's id
        #[arg(value_parser = number::parse::<u16>)]
        id: u16,
        /// Ids or names of cards, or "host"
        #[arg(value_parser = Party::parse)]
        members: Vec<Party>,
    },
}

fn parse_route(text: &str) -> Result<Route, String> {
    match &*text.to_ascii_lowercase() {
        "drop" => Ok(Route::Drop),
        "default" => Ok(Route::Default),
        _ => number::parse(text).map(Route::Port),
    }
}

#[derive(Clone)]
enum Party {
    Host,
    Card(Recipient),
}

impl Party {
    fn parse(text: &str) -> Result<Self, String> {
        match text.eq_ignore_ascii_case("host") {
            true => Ok(Self::Host),
            false => Recipient::parse(text).map(Self::Card),
        }
    }

    fn id(&self, scene: &Scene) -> Result<u16> {
        match self {
            Self::Host => Ok(scene.survey.mport.host_id()),
            Self::Card(Recipient::Id(id)) => scene.survey.mport.check_id(*id).map(|()| *id),
            Self::Card(Recipient::Name(name)) => {
                let (index, device) = (scene.topology.index_of(name)?, scene.topology.named(name)?);
                ensure!(
                    !device.is_switch(),
                    usage(format!("{name} is a switch, not a card"))
                );
                let id = scene
                    .survey
                    .devices
                    .get(index)
                    .map_or(Some(device.id), |found| found.id);
                id.with_context(|| format!("{name} has no id; run `srioctl up`"))
            }
        }
    }

    /// The port of the switch that it is plugged into.
    fn port(&self, scene: &Scene) -> Result<SwitchPort> {
        let id = self.id(scene)?;
        let at = match id == scene.survey.mport.host_id() {
            true => Router::new(scene).host_port(),
            false => scene
                .card_with(id)
                .with_context(|| format!("no card has id {id}"))
                .map(|card| scene.survey.devices[card].parent)?,
        };
        at.context("the fabric has no switch")
    }
}

/// The ids that one switch treats alike.
#[derive(Serialize)]
struct Row<'a> {
    switch: &'a str,
    /// `null` for all that have no route of their own.
    ids: Option<Vec<u16>>,
    /// None if they are dropped, and several for a multicast group.
    ports: Vec<u8>,
    /// What is plugged into each of those.
    next: Vec<&'a str>,
    /// Unused ids that go the same way, since the table cannot tell them from `ids`.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    aliases: BTreeSet<u16>,
}

impl fmt::Display for Row<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ids = self.ids.as_ref().map_or("other ids".into(), |ids| {
            format!("id {}", ranges(ids.iter().copied()))
        });
        let ways = self
            .ports
            .iter()
            .zip(&self.next)
            .map(|(port, next)| format!("port {port} ({next})"));
        match Vec::from_iter(ways).join(", ") {
            ways if ways.is_empty() => write!(f, "{}: {ids} dropped", self.switch),
            ways => write!(f, "{}: {ids} to {ways}", self.switch),
        }?;
        if !self.aliases.is_empty() {
            let aliases = ranges(self.aliases.iter().copied());
            write!(f, "; by shared entries also id {aliases}")?;
        }
        Ok(())
    }
}

fn row<'a>(
    scene: &'a Scene,
    switch: usize,
    ids: Option<Vec<u16>>,
    ports: impl IntoIterator<Item = u8>,
) -> Row<'a> {
    let ports = Vec::from_iter(ports);
    let next = ports
        .iter()
        .map(|&port| scene.far_name(SwitchPort { switch, port }));
    Row {
        switch: scene.name(switch),
        ids,
        next: next.collect(),
        ports,
        aliases: BTreeSet::new(),
    }
}

fn show(scene: &Scene, only: Option<usize>, output: &mut Output) -> Result<()> {
    let (in_use, groups) = (scene.ids_in_use(), scene.group_ids());
    for (switch, found) in scene
        .survey
        .switches()
        .filter(|&(index, _)| only.is_none_or(|only| only == index))
    {
        let name = scene.name(switch);
        let table = found
            .table
            .as_ref()
            .with_context(|| format!("the routes of {name} cannot be read"))?;
        let masks = scene.groups.get(&switch);
        let has_mask =
            |id| groups.contains(&id) && masks.is_some_and(|masks| masks.ports(id).is_some());
        let mut routes = Vec::from_iter(
            in_use
                .iter()
                .map(|&id| (id, table.route(id)))
                .chain(table.strays(&in_use)),
        );
        routes.retain(|&(id, route)| route != Route::Default && !has_mask(id));
        routes.sort();
        let known = &in_use | &groups;
        let shared = |ids: Vec<u16>, ports: Vec<u8>| Row {
            aliases: table.aliases(&ids, &known),
            ..row(scene, switch, Some(ids), ports)
        };
        for (route, ids) in by_route(routes) {
            let port = table.egress(ids[0]).filter(|_| route != Route::Drop);
            output.report(&shared(ids, Vec::from_iter(port)))?;
        }
        for (id, ports) in masks.into_iter().flat_map(|masks| masks.all()) {
            output.report(&shared(vec![id], ports.iter().copied().collect()))?;
        }
        output.report(&row(scene, switch, None, table.default_port()))?;
    }
    Ok(())
}

fn trace(scene: &Scene, from: &Party, to: &Party, output: &mut Output) -> Result<()> {
    let (survey, id) = (&scene.survey, to.id(scene)?);
    let way = match survey.switches().next() {
        Some(_) => survey.trace(from.port(scene)?.switch, id),
        None if id == survey.mport.host_id() || survey.devices[0].id == Some(id) => return Ok(()),
        None => bail!("the link partner does not have id {id}"),
    };
    for at in &way {
        output.report(&row(scene, at.switch, Some(vec![id]), [at.port]))?;
    }
    let end = match way.last() {
        Some(&last) => survey.port(last).far.clone(),
        None => Far::Device(from.port(scene)?.switch, 0),
    };
    match end {
        Far::Host if id == survey.mport.host_id() => Ok(()),
        Far::Host => bail!("id {id} is sent to the host, which does not have it"),
        Far::Device(end, _) if survey.devices[end].id == Some(id) => Ok(()),
        Far::Device(end, _) if way.iter().any(|at| at.switch == end) => {
            bail!("id {id} goes round in a circle")
        }
        Far::Device(end, _)
            if scene
                .groups
                .get(&end)
                .is_some_and(|it| it.ports(id).is_some()) =>
        {
            bail!(
                "id {id} is a multicast group at {}; `srioctl route` shows it",
                scene.name(end)
            )
        }
        Far::Device(end, _) if survey.devices[end].is_switch => {
            bail!("{} drops id {id}", scene.name(end))
        }
        Far::Device(end, _) => bail!(
            "id {id} is sent to {}, which does not have it",
            scene.name(end)
        ),
        _ => {
            bail!("id {id} is sent to a port at which nothing answers")
        }
    }
}

fn switch_named(scene: &Scene, name: &str) -> Result<usize> {
    let index = scene.topology.index_of(name)?;
    ensure!(
        scene.topology.devices[index].is_switch(),
        usage(format!("{name} is not a switch"))
    );
    ensure!(scene.is_present(index), "{name} does not answer");
    Ok(index)
}

/// Makes all of `plan` and `routes`, or if something stands in the way, nothing.
fn edit(scene: &mut Scene, mut plan: Plan, routes: &Routes, output: &mut Output) -> Result<()> {
    let in_use = scene.ids_in_use();
    for &switch in routes.keys() {
        plan.route(scene, switch, routes, None, &in_use);
    }
    ensure!(plan.obstacles.is_empty(), "{}", plan.obstacles.join("; "));
    for change in &plan.changes {
        change
            .make(&mut scene.survey)
            .with_context(|| format!("cannot change {}", change.device))?;
    }
    scene.survey.give_back()?;
    // For `watch` to restore the routes as they are now.
    scene.note_replays();
    scene.topology.record().unwrap_or_else(warn);
    plan.changes
        .iter()
        .try_for_each(|change| output.report(change))
}

fn set(scene: &mut Scene, name: &str, to: &Party, route: Route, output: &mut Output) -> Result<()> {
    let (switch, id) = (switch_named(scene, name)?, to.id(scene)?);
    let ports = scene.survey.devices[switch].node.ports;
    if matches!(route, Route::Port(port) if port >= ports) {
        return Err(usage(format!("the last port of {name} is {}", ports - 1)));
    }
    ensure!(
        !scene.group_ids().contains(&id),
        usage(format!("id {id} is a group; use `route group`"))
    );
    scene.survey.load_routes(switch, [id].into_iter())?;
    edit(
        scene,
        Plan::default(),
        &[(switch, [(id, route)].into())].into(),
        output,
    )
}

fn group(scene: &mut Scene, id: u16, members: &[Party], output: &mut Output) -> Result<()> {
    let mport = scene.survey.mport;
    mport.check_id(id)?;
    if scene.survey.ids_in_use().contains(&id) || id == mport.unassigned_id() {
        return Err(usage(format!(
            "id {id} is a card's, the host's or the unassigned one, and cannot be a group's"
        )));
    }
    scene.learn_of(id)?;
    let members = members
        .iter()
        .map(|member| member.port(scene))
        .collect::<Result<Vec<_>>>()?;
    let branches = Router::new(scene).missing_branches(id, &members);
    let (mut plan, mut routes) = (Plan::default(), Routes::new());
    plan.branch(scene, id, branches, &mut routes)?;
    edit(scene, plan, &routes, output)
}

impl Routing {
    pub fn run(self, context: &mut Context) -> Result<()> {
        let (port, action) = (
            context.port()?,
            self.action.unwrap_or(Action::Show { switch: None }),
        );
        let mport = match action {
            Action::Show { .. } | Action::Trace { .. } => Mport::open_to_look(port),
            Action::Set { .. } | Action::Group { .. } => Mport::open(port, Access::Write),
        }?;
        let scene = &mut Scene::look(&mport, &context.known()?, Scope::Everything)?;
        scene.survey.require_partner()?;
        let output = &mut context.output;
        match action {
            Action::Show { switch } => {
                scene.survey.finish()?;
                show(
                    scene,
                    switch.map(|name| switch_named(scene, &name)).transpose()?,
                    output,
                )
            }
            Action::Trace { to, from } => {
                scene.learn_of(to.id(scene)?)?;
                scene.survey.finish()?;
                trace(scene, &from, &to, output)
            }
            Action::Set { switch, to, route } => set(scene, &switch, &to, route, output),
            Action::Group { id, members } => group(scene, id, &members, output),
        }
    }
}
