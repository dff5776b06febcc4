// SPDX-License-Identifier: GPL-2.0

//! `fabric`.

use super::Context;
use crate::{
    device::mport::Mport,
    fabric::{
        models,
        survey::{Far, Survey, SwitchPort},
        topology::{Place, Topology},
    },
    output::Verdict,
};
use anyhow::Result;
use serde::Serialize;
use srioctl::event::TAG_DEVICE;
use std::{
    collections::HashMap,
    fmt::{self, Write},
};

#[derive(clap::Args)]
pub struct Fabric {
    /// Print a Graphviz graph
    #[arg(long, conflicts_with = "json")]
    dot: bool,
}

#[derive(Serialize)]
pub struct Tree {
    port: u8,
    id: u16,
    devices: Vec<Branch>,
}

#[derive(Serialize)]
struct Branch {
    name: String,
    aliases: Vec<String>,
    kind: &'static str,
    model: String,
    id: u16,
    hops: u8,
    problems: Vec<&'static str>,
    ports: Vec<Port>,
}

#[derive(Serialize)]
struct Port {
    port: u8,
    width: Option<&'static str>,
    problems: Vec<&'static str>,
    towards_host: bool,
    /// The name of the device beyond it, if the host reaches that another way.
    redundant_to: Option<String>,
    device: Option<Branch>,
}

struct Sketch<'a> {
    survey: &'a Survey<'a>,
    topology: &'a Topology,
    senders: HashMap<u32, Option<usize>>,
    /// The devices at each port of each switch. Several can be routed through one.
    children: HashMap<(usize, u8), Vec<usize>>,
}

impl Sketch<'_> {
    fn problems(&self, index: usize) -> Vec<&'static str> {
        let (survey, device) = (self.survey, &self.topology.devices[index]);
        let Some(found) = survey.devices.get(index) else {
            let port = device.upstream().and_then(|at| {
                survey
                    .devices
                    .get(at.switch)?
                    .ports
                    .get(usize::from(at.port))
            });
            return vec![match device.place {
                Place::Unrouted(_) => "no-route",
                Place::At(_) | Place::Beyond(_)
                    if !port.is_some_and(|port| port.state.carries_traffic()) =>
                {
                    "unreachable"
                }
                _ => "silent",
            }];
        };
        let (tag, host, mut problems) =
            (found.tag & TAG_DEVICE, survey.mport.host_id(), Vec::new());
        if tag == 0
            && device.is_routed
            && self
                .topology
                .was_reset(index, host, found.id, found.table.as_ref())
        {
            return vec!["reset"];
        }
        if device.tag.is_some_and(|known| known != tag) {
            problems.push("tag-changed");
        }
        if found.is_switch && self.senders.get(&tag) == Some(&None) {
            problems.push("tag-shared");
        }
        match found.id {
            _ if found.is_switch => {}
            None => problems.push("no-id"),
            Some(id) if survey.end_of(id) != Some(index) => problems.push("no-route"),
            Some(_) => {}
        }
        problems
    }

    fn ports(&self, switch: usize) -> Vec<Port> {
        let (found, mut ports) = (self.survey.devices.get(switch), Vec::new());
        for (&link, port) in self.topology.devices[switch].links.iter().zip(0..=u8::MAX) {
            let state = found
                .and_then(|found| found.ports.get(usize::from(port)))
                .map(|port| port.state);
            let children = self.children.get(&(switch, port)).into_iter().flatten();
            let mut children: Vec<_> = children.copied().map(Some).collect();
            if children.is_empty() && (link.is_some() || state.is_some_and(|state| state.is_up())) {
                children.push(None);
            }
            let towards_host = found.is_some_and(|found| found.node.ingress == port);
            ports.extend(children.into_iter().map(|child| {
                Port {
                    port,
                    width: state
                        .and_then(|state| state.width())
                        .map(|width| width.name()),
                    problems: state.map(|state| state.problems()).unwrap_or_default(),
                    towards_host,
                    redundant_to: link
                        .filter(|_| child.is_none() && !towards_host)
                        .map(|next| self.topology.devices[next].name.clone()),
                    device: child.map(|next| self.branch(next)),
                }
            }));
            if let Some(last) = ports
                .last_mut()
                .filter(|last| last.port == port && last.device.is_none())
                && found.is_some()
                && matches!(
                    self.survey.port(SwitchPort { switch, port }).far,
                    Far::Silent(_) | Far::OutOfStep | Far::Stalled
                )
            {
                last.problems.push("silent");
            }
        }
        ports
    }

    fn branch(&self, index: usize) -> Branch {
        let device = &self.topology.devices[index];
        Branch {
            name: device.name.clone(),
            aliases: device.aliases().cloned().collect(),
            kind: if device.is_switch() {
                "switch"
            } else {
                "endpoint"
            },
            model: models::name(device.identity, device.profile),
            id: self
                .survey
                .devices
                .get(index)
                .and_then(|found| found.id)
                .unwrap_or(device.id),
            hops: device.hops,
            problems: self.problems(index),
            ports: self.ports(index),
        }
    }
}

impl Tree {
    /// `topology` has been merged with `survey`.
    pub fn new(survey: &Survey, topology: &Topology) -> Self {
        let (mut children, mut roots) = (HashMap::<_, Vec<_>>::new(), Vec::new());
        for (index, device) in topology.devices.iter().enumerate() {
            match device.upstream() {
                Some(at) => children
                    .entry((at.switch, at.port))
                    .or_default()
                    .push(index),
                None => roots.push(index),
            }
        }
        let sketch = Sketch {
            survey,
            topology,
            senders: topology.senders(),
            children,
        };
        Self {
            port: topology.port,
            id: survey.mport.host_id(),
            devices: roots
                .into_iter()
                .map(|index| sketch.branch(index))
                .collect(),
        }
    }

    fn dot(&self) -> Result<String, fmt::Error> {
        let host = format!("rapidio{}", self.port);
        let mut text = String::from("graph fabric {\n");
        let label = quoted(&format!("{host}\nid {}", self.id));
        writeln!(text, "  {} [label={label}, shape=house];", quoted(&host))?;
        for device in &self.devices {
            writeln!(text, "  {} -- {};", quoted(&host), quoted(&device.name))?;
            device.dot(&mut text)?;
        }
        Ok(text + "}")
    }
}

/// A DOT string that shows `text` as it is.
fn quoted(text: &str) -> String {
    let escaped = text
        .replace('\\', "\\\\")
        .replace('"', "\\\"")
        .replace('\n', "\\n");
    format!("\"{}\"", escaped.replace('&', "&amp;"))
}

fn dot_style(label: String, problems: &[&str]) -> String {
    match problems {
        [] => format!("label={}", quoted(&label)),
        _ => format!(
            "label={}, color=red",
            quoted(&format!("{label}\n{}", problems.join(", ")))
        ),
    }
}

fn write_problems(f: &mut fmt::Formatter<'_>, problems: &[&str]) -> fmt::Result {
    match problems {
        [] => Ok(()),
        _ => write!(f, " [{}]", Verdict(false, problems.join(", "))),
    }
}

impl Branch {
    fn address(&self) -> String {
        match self.kind {
            "switch" => format!("hop {}", self.hops),
            _ => format!("id {}", self.id),
        }
    }

    fn dot(&self, text: &mut String) -> fmt::Result {
        let name = quoted(&self.name);
        let label = format!("{}\n{}, {}", self.name, self.model, self.address());
        let shape = if self.kind == "switch" {
            "box"
        } else {
            "ellipse"
        };
        writeln!(
            text,
            "  {name} [{}, shape={shape}];",
            dot_style(label, &self.problems)
        )?;
        for port in &self.ports {
            let style = dot_style(port.label(), &port.problems);
            if let Some(device) = &port.device {
                writeln!(text, "  {name} -- {} [{style}];", quoted(&device.name))?;
                device.dot(text)?;
            } else if let Some(other) = &port.redundant_to {
                writeln!(
                    text,
                    "  {name} -- {} [{style}, style=dashed];",
                    quoted(other)
                )?;
            }
        }
        Ok(())
    }

    fn draw(&self, f: &mut fmt::Formatter<'_>, margin: &str) -> fmt::Result {
        write!(
            f,
            "{} {} {}, {}",
            self.name,
            self.kind,
            self.model,
            self.address()
        )?;
        for alias in &self.aliases {
            write!(f, ", alias {alias}")?;
        }
        write_problems(f, &self.problems)?;
        for (index, port) in self.ports.iter().enumerate() {
            let (joint, stem) = joint(index + 1 == self.ports.len());
            write!(f, "\n{margin}{joint}{}", port.label())?;
            write_problems(f, &port.problems)?;
            f.write_str(": ")?;
            match (&port.device, &port.redundant_to) {
                (Some(device), _) => device.draw(f, &format!("{margin}{stem}"))?,
                _ if port.towards_host => f.write_str("towards the host")?,
                (None, Some(other)) => write!(f, "also {other}")?,
                (None, None) => f.write_str("unknown")?,
            }
        }
        Ok(())
    }
}

impl Port {
    fn label(&self) -> String {
        match self.width {
            Some(width) => format!("port {}, {width}", self.port),
            None => format!("port {}", self.port),
        }
    }
}

/// What precedes a child in the tree, and what precedes the lines below that child.
fn joint(is_last: bool) -> (&'static str, &'static str) {
    if is_last {
        ("`-- ", "    ")
    } else {
        ("|-- ", "|   ")
    }
}

impl fmt::Display for Tree {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "rapidio{}, id {}", self.port, self.id)?;
        for (index, device) in self.devices.iter().enumerate() {
            let (joint, stem) = joint(index + 1 == self.devices.len());
            write!(f, "\n{joint}")?;
            device.draw(f, stem)?;
        }
        Ok(())
    }
}

impl Fabric {
    pub fn run(self, context: &mut Context) -> Result<()> {
        let port = context.port()?;
        let mport = Mport::open_to_look(port)?;
        let (mut survey, topology) = context.known()?.survey(&mport)?;
        survey.finish()?;
        if topology.devices.is_empty() {
            survey.require_partner()?;
        }
        let tree = Tree::new(&survey, &topology);
        match self.dot {
            true => context.output.text(tree.dot()?),
            false => context.output.report(&tree),
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_name_stays_text_in_dot() {
        assert_eq!(
            super::quoted("a\"]; b\\N&lt;\n"),
            r#""a\"]; b\\N&amp;lt;\n""#
        );
    }
}
