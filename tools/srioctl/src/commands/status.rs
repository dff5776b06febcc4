// SPDX-License-Identifier: GPL-2.0

//! `status`.

use super::Context;
use crate::{
    device::{
        self, Access,
        log::Log,
        mport::{Mport, Target},
        read_attribute, read_number,
    },
    fabric::{node::IDENTITY, port_state::status_names},
    number,
    output::Verdict,
};
use anyhow::{Context as _, Result, bail};
use serde::Serialize;
use srio_link::{Failure, State};
use std::{collections::BTreeMap, fmt, fs, path::Path};

const SCREEN_WIDTH: usize = 80;
const LABEL_WIDTH: usize = 15;

#[derive(Serialize)]
struct AckIds {
    inbound: u8,
    outstanding: u8,
    outbound: u8,
}

#[derive(Serialize)]
struct Recovery {
    cause: String,
    duration_us: u32,
}

#[derive(Serialize)]
struct EventCounters {
    stored: u64,
    capacity: u32,
    overwritten: u64,
    by_interrupt: u64,
    by_polling: u64,
    discards: u64,
    core_dropped: u64,
    core_rejected: u64,
}

#[derive(Serialize)]
pub struct Status {
    port: u8,
    id: u16,
    state: String,
    failure: String,
    pub carries_traffic: bool,
    /// Why a maintenance read of the link partner failed, if it did.
    partner_error: Option<String>,
    width: String,
    max_width: String,
    rate_mbaud: Option<u32>,
    flags: Vec<&'static str>,
    ackids: AckIds,
    error_rate: u8,
    last_recovery: Recovery,
    last_error: String,
    pub counters: BTreeMap<String, u64>,
    events: EventCounters,
    /// On a controller with congestion control, the fields of each flow.
    flows: Vec<BTreeMap<String, String>>,
}

fn counters(folder: &Path) -> Result<BTreeMap<String, u64>> {
    let mut counters = BTreeMap::new();
    for group in ["link_counters", "statistics"] {
        for file in fs::read_dir(folder.join(group))? {
            let file = file?;
            counters.insert(
                file.file_name().to_string_lossy().into(),
                read_number(&file.path())?,
            );
        }
    }
    Ok(counters)
}

fn flows(path: &Path) -> Result<Vec<BTreeMap<String, String>>> {
    if !path.exists() {
        return Ok(Vec::new());
    }
    let fields = |line: &str| {
        let pairs = line
            .split_whitespace()
            .filter_map(|pair| pair.split_once('='));
        pairs
            .map(|(key, value)| (key.into(), value.into()))
            .collect()
    };
    Ok(read_attribute(path)?.lines().map(fields).collect())
}

impl Status {
    pub fn read(port: u8) -> Result<Self> {
        let folder = device::folder(port)?;
        let info = Log::open(port, Access::Read)?.info()?;
        let mport = Mport::open(port, Access::Read)?;
        // Port OK proves nothing, and the driver's state may be a moment old.
        let record = read_attribute(&folder.join("link/partner_record"))?;
        // A card may take only its own id.
        let id = record
            .split(' ')
            .find_map(|field| number::parse(field.strip_prefix("id=")?).ok());
        let partner = Target::Remote {
            id: id.unwrap_or(mport.unassigned_id()),
            hops: 0,
        };
        let partner_error = mport
            .read(partner, IDENTITY)
            .err()
            .map(|error| error.root_cause().to_string());

        let link = folder.join("link");
        let text = |name| read_attribute(&link.join(name));
        let ackids: Vec<_> = text("ackids")?.split(' ').flat_map(number::parse).collect();
        let [inbound, outstanding, outbound] =
            *ackids.as_array().context("link/ackids is malformed")?;
        Ok(Self {
            port,
            id: mport.host_id(),
            state: text("state")?,
            failure: text("failure")?,
            carries_traffic: partner_error.is_none(),
            partner_error,
            width: text("width")?,
            max_width: text("max_width")?,
            rate_mbaud: text("rate")?.parse().ok(),
            flags: status_names(read_number(&link.join("status"))?),
            ackids: AckIds {
                inbound,
                outstanding,
                outbound,
            },
            error_rate: read_number(&link.join("error_rate"))?,
            last_recovery: Recovery {
                cause: text("last_cause")?,
                duration_us: read_number(&link.join("last_duration_us"))?,
            },
            last_error: text("last_error")?,
            counters: counters(&folder)?,
            events: EventCounters {
                stored: info.next_seq - info.overwritten,
                capacity: info.capacity,
                overwritten: info.overwritten,
                by_interrupt: info.by_interrupt,
                by_polling: info.by_polling,
                discards: info.discards,
                core_dropped: info.core_dropped,
                core_rejected: info.core_rejected,
            },
            flows: flows(&folder.join("c645x/flows"))?,
        })
    }

    fn link(&self) -> String {
        let mut text = Verdict(self.carries_traffic, &self.state).to_string();
        if self.width != "none" {
            text += &format!(", {}", self.width);
            if self.width != self.max_width {
                text += &format!(" {}", Verdict(false, format_args!("of {}", self.max_width)));
            }
            if let Some(rate) = self.rate_mbaud {
                text += &format!(" at {rate} Mbaud");
            }
        }
        text
    }
}

/// Writes a labelled line, which breaks between `items` to fit the screen.
fn row(f: &mut fmt::Formatter<'_>, label: &str, items: &[String]) -> fmt::Result {
    write!(f, "\n{label:LABEL_WIDTH$}")?;
    let mut column = LABEL_WIDTH;
    for item in items {
        if column > LABEL_WIDTH && column + 2 + item.len() >= SCREEN_WIDTH {
            write!(f, ",\n{:LABEL_WIDTH$}", "")?;
            column = LABEL_WIDTH;
        } else if column > LABEL_WIDTH {
            f.write_str(", ")?;
        }
        f.write_str(item)?;
        column += item.len() + 2;
    }
    f.write_str(if items.is_empty() { "none" } else { "" })
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let AckIds {
            inbound,
            outstanding,
            outbound,
        } = self.ackids;
        let Recovery { cause, duration_us } = &self.last_recovery;
        let events = &self.events;
        write!(
            f,
            "{:LABEL_WIDTH$}rapidio{}, id {}",
            "port", self.port, self.id
        )?;
        row(f, "link", &[self.link()])?;
        row(
            f,
            "flags",
            &self
                .flags
                .iter()
                .map(|&flag| flag.into())
                .collect::<Vec<_>>(),
        )?;
        row(
            f,
            "ackIDs",
            &[format!(
                "inbound {inbound}, outstanding {outstanding}, outbound {outbound}"
            )],
        )?;
        row(f, "last recovery", &[format!("{cause}, {duration_us} us")])?;
        row(f, "last error", std::slice::from_ref(&self.last_error))?;
        row(f, "error rate", &[self.error_rate.to_string()])?;
        let counted = self.counters.iter().filter(|(_, count)| **count != 0);
        row(
            f,
            "counters",
            &counted
                .map(|(name, count)| format!("{name} {count}"))
                .collect::<Vec<_>>(),
        )?;
        row(
            f,
            "event log",
            &[
                format!("{} of {} records", events.stored, events.capacity),
                format!("{} overwritten", events.overwritten),
            ],
        )?;
        row(
            f,
            "port-writes",
            &[
                format!("{} by interrupt", events.by_interrupt),
                format!("{} by polling", events.by_polling),
                format!("{} discards", events.discards),
            ],
        )?;
        row(
            f,
            "kept from core",
            &[
                format!("{} while busy", events.core_dropped),
                format!("{} malformed", events.core_rejected),
            ],
        )?;
        for flow in &self.flows {
            row(
                f,
                "flow",
                &flow
                    .iter()
                    .map(|(key, value)| format!("{key} {value}"))
                    .collect::<Vec<_>>(),
            )?;
        }
        Ok(())
    }
}

pub fn run(context: &mut Context) -> Result<()> {
    let status = Status::read(context.port()?)?;
    context.output.report(&status)?;
    if status.carries_traffic {
        return Ok(());
    }
    let advice = match (
        State::from_name(&status.state),
        Failure::from_name(&status.failure),
    ) {
        (Some(State::Down), _) => "it has not trained; check the link partner and the line rate",
        (_, Some(Failure::None) | None) => "the partner does not answer; see `srioctl events`",
        (_, Some(failure)) => failure.advice(),
    };
    bail!("the link carries no traffic: {advice}")
}
