// SPDX-License-Identifier: GPL-2.0

//! `dump`. It leaves out the registers that a read changes: link responses and switch error logs.

use super::{Context, events::Events, fabric::Tree, status::Status};
use crate::{
    device::{
        self,
        mport::{Mport, Target},
        read_attribute,
    },
    fabric::{
        cps,
        node::{self, Node},
        topology::{Device, Topology},
    },
};
use anyhow::Result;
use serde::Serialize;
use srio_link::{Map, regs};
use std::{
    collections::{BTreeMap, BTreeSet},
    fmt::{self, Display},
    fs,
};

/// The layout of the bundle.
const FORMAT: u32 = 1;

/// A part of the bundle. One that cannot be read does not spoil the others.
#[derive(Serialize)]
struct Section<T> {
    section: String,
    content: Option<T>,
    error: Option<String>,
}

impl<T> Section<T> {
    fn new(section: impl Into<String>, content: Result<T>) -> Self {
        let error = content.as_ref().err().map(|error| format!("{error:#}"));
        Self {
            section: section.into(),
            content: content.ok(),
            error,
        }
    }
}

impl<T: Display> Display for Section<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "== {}", self.section)?;
        self.content
            .iter()
            .try_for_each(|content| writeln!(f, "{content}"))?;
        self.error
            .iter()
            .try_for_each(|error| writeln!(f, "not available: {error}"))
    }
}

#[derive(Serialize)]
struct Table(BTreeMap<String, String>);

impl Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lines: Vec<_> = self
            .0
            .iter()
            .map(|(key, value)| format!("{key} {value}"))
            .collect();
        f.write_str(&lines.join("\n"))
    }
}

fn versions() -> Result<Table> {
    let kernel = read_attribute("/proc/version".as_ref())?;
    let versions = [
        ("format", FORMAT.to_string()),
        ("srioctl", env!("CARGO_PKG_VERSION").into()),
        ("kernel", kernel),
    ];
    Ok(Table(
        versions.map(|(key, value)| (key.into(), value)).into(),
    ))
}

fn settings(port: u8) -> Result<Table> {
    let files = fs::read_dir(device::folder(port)?.join("link_settings"))?;
    let setting = |file: fs::DirEntry| {
        Ok((
            file.file_name().to_string_lossy().into(),
            read_attribute(&file.path())?,
        ))
    };
    Ok(Table(
        files.map(|file| setting(file?)).collect::<Result<_>>()?,
    ))
}

fn registers(mport: &Mport, device: Option<&Device>) -> Result<Table> {
    let node = Node::open(mport, device.map_or(Target::Local, Device::target))?;
    let mut registers = vec![
        regs::LINK_TIMEOUT,
        regs::GENERAL_CONTROL,
        regs::STATUS,
        regs::CONTROL,
    ];
    match node.map {
        Map::One => registers.push(regs::ACK_IDS),
        Map::Two => registers.extend([regs::OUTBOUND_ACK_IDS, regs::INBOUND_ACK_ID]),
    }
    if node.has_error_management() {
        registers.extend([regs::PORT_DETECT, regs::RATE_ENABLE]);
    }
    if node.captures_errors() {
        registers.extend([
            regs::LT_DETECT,
            regs::LT_ENABLE,
            regs::LT_ADDRESS,
            regs::LT_IDS,
            regs::LT_CONTROL,
        ]);
        registers.extend([regs::ATTRIBUTES, regs::RATE, regs::THRESHOLDS]);
        registers.extend(regs::CAPTURE);
    }
    let mut offsets: BTreeSet<_> = (0..0x20)
        .step_by(4)
        .chain([node::BASE_ID, node::TAG])
        .collect();
    for port in 0..node.ports {
        for &register in &registers {
            offsets.insert(node.offset(register, port)?);
        }
    }
    if let Some(device) = device.filter(|device| device.profile.is_some() && node.map == Map::One) {
        offsets.extend(
            cps::report_settings(&node, device.id)?
                .iter()
                .map(|setting| setting.offset),
        );
        offsets.extend(cps::vendor_detect_registers(&node));
    }
    let entry = |offset| {
        Ok((
            format!("{offset:#08x}"),
            format!("{:#010x}", node.read(offset)?),
        ))
    };
    Ok(Table(
        offsets.into_iter().map(entry).collect::<Result<_>>()?,
    ))
}

pub fn run(context: &mut Context) -> Result<()> {
    let port = context.port()?;
    let mport = Mport::open_to_look(port)?;
    let topology = Topology::load(port, context.profile)?;
    let output = &mut context.output;
    output.report(&Section::new("versions", versions()))?;
    output.report(&Section::new("local registers", registers(&mport, None)))?;
    output.report(&Section::new("status", Status::read(port)))?;
    output.report(&Section::new("settings", settings(port)))?;
    for switch in topology
        .switches()
        .map(|(_, switch)| switch)
        .filter(|switch| switch.is_routed)
    {
        let title = format!("registers of {}", switch.name);
        output.report(&Section::new(title, registers(&mport, Some(switch))))?;
    }
    let tree = topology
        .survey_routed(&mport)
        .map(|(survey, now)| Tree::new(&survey, &now));
    output.report(&Section::new("fabric", tree))?;
    output.report(&Section::<u8> {
        section: "events".into(),
        content: None,
        error: None,
    })?;
    Events::default().run(context)
}
