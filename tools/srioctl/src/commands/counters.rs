// SPDX-License-Identifier: GPL-2.0

//! `counters`.

use super::Context;
use crate::{
    device::{Access, log::Log, mport::Mport},
    fabric::{error_rate::Errors, survey::SwitchPort, topology::Topology},
    failure::tolerate,
    output::Verdict,
    rack::scene::{Scene, Scope},
};
use anyhow::Result;
use serde::Serialize;
use srio_link::errors;
use srioctl::event::{Body, TAG_DEVICE};
use std::{collections::HashMap, fmt};

/// One end of a link.
#[derive(Serialize)]
pub struct Counters {
    pub device: String,
    pub port: u8,
    pub peer: String,
    pub up: bool,
    pub carries_traffic: bool,
    pub lanes: Option<u8>,
    pub problems: Vec<&'static str>,
    /// The leaky counter and its peak, unless the port counts nothing.
    pub rate: Option<u8>,
    pub peak: Option<u8>,
    /// Its port-writes in the event log.
    pub reports: u64,
    /// The errors that it has had since they were last cleared.
    pub errors: Vec<&'static str>,
}

fn line(
    f: &mut fmt::Formatter<'_>,
    cells: [&dyn fmt::Display; 7],
    last: impl fmt::Display,
) -> fmt::Result {
    let [device, port, peer, link, rate, peak, reports] = cells;
    write!(
        f,
        "{device:14} {port:>4}  {peer:14} {link:4} {rate:>4} {peak:>4} {reports:>7}  {last}"
    )
}

impl fmt::Display for Counters {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let link = self
            .lanes
            .map_or("down".into(), |lanes| format!("{lanes}x"));
        let [rate, peak] =
            [self.rate, self.peak].map(|count| count.map_or("-".into(), |it| it.to_string()));
        let troubles = [&self.problems[..], &self.errors].concat().join(", ");
        let troubles = Verdict(
            troubles.is_empty(),
            if troubles.is_empty() {
                "none"
            } else {
                &troubles
            },
        );
        line(
            f,
            [
                &self.device,
                &self.port,
                &self.peer,
                &link,
                &rate,
                &peak,
                &self.reports,
            ],
            troubles,
        )
    }
}

/// The stored reports, by tag and port.
fn reports(topology: &Topology) -> Result<HashMap<(u32, u8), u64>> {
    let (log, decoder, mut counts) = (
        Log::open(topology.port, Access::Read)?,
        topology.decoder()?,
        HashMap::new(),
    );
    let end = log.info()?.next_seq;
    loop {
        let records = log.read()?;
        for record in &records {
            if let Body::PortWrite { report, .. } = decoder.decode(record).body {
                // A sender with no profile has the port where the standard puts it.
                let port = report
                    .port
                    .or(report.code.is_none().then_some(report.words[2] as u8));
                port.into_iter().for_each(|port| {
                    *counts.entry((report.tag & TAG_DEVICE, port)).or_default() += 1
                });
            }
        }
        if records.last().is_none_or(|last| last.seq + 1 >= end) {
            return Ok(counts);
        }
    }
}

/// Every port that has a link, or had one.
pub fn read(scene: &mut Scene) -> Result<Vec<Counters>> {
    let (reports, mut all) = (reports(&scene.topology)?, Vec::new());
    for switch in 0..scene.survey.devices.len() {
        for port in 0..scene.survey.devices[switch].node.ports {
            let at = SwitchPort { switch, port };
            let state = scene.survey.port(at).state;
            if !state.is_up() && scene.topology.beyond(at).is_none() {
                continue;
            }
            let errors = tolerate(
                scene
                    .survey
                    .reach(switch)
                    .and_then(|node| Errors::read(&node, port)),
            )?;
            let errors = errors.ok().flatten();
            let (rate, peak) = errors.and_then(|errors| errors.rate).unzip();
            let detected =
                errors::kinds(errors::PHYSICAL, errors.map_or(0, |errors| errors.detected));
            all.push(Counters {
                device: scene.name(switch).into(),
                port,
                peer: scene.far_name(at).into(),
                up: state.is_up(),
                carries_traffic: state.carries_traffic(),
                lanes: state.width().map(|width| width.lanes()),
                problems: state.problems(),
                rate,
                peak,
                reports: *reports
                    .get(&(scene.survey.devices[switch].tag & TAG_DEVICE, port))
                    .unwrap_or(&0),
                errors: detected.map(|kind| kind.name).collect(),
            });
        }
    }
    scene.survey.finish().map(|()| all)
}

pub fn run(context: &mut Context) -> Result<()> {
    let port = context.port()?;
    let mport = Mport::open_to_look(port)?;
    let mut scene = Scene::glance(&mport, &context.known()?, Scope::Everything)?;
    scene.survey.require_partner()?;
    let all = read(&mut scene)?;
    let titles: [&dyn fmt::Display; 7] = [
        &"device", &"port", &"peer", &"link", &"rate", &"peak", &"reports",
    ];
    context
        .output
        .heading(fmt::from_fn(|f| line(f, titles, "errors")))?;
    all.iter()
        .try_for_each(|counters| context.output.report(counters))
}
