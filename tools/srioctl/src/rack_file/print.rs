// SPDX-License-Identifier: GPL-2.0

//! Writes a rack file. No name that it may hold needs an escape.

use super::model::{RackFile, Reports, Slot, VERSION};
use clap::ValueEnum;
use std::fmt::{self, Display, Formatter};

fn key(f: &mut Formatter<'_>, key: &str, value: Option<impl Display>) -> fmt::Result {
    value.map_or(Ok(()), |value| writeln!(f, "{key} = {value}"))
}

fn hex(id: u16) -> String {
    format!("{id:#04x}")
}

fn quoted(text: &str) -> String {
    format!("\"{text}\"")
}

fn list(items: impl Iterator<Item = String>) -> String {
    format!("[{}]", items.collect::<Vec<_>>().join(", "))
}

impl RackFile {
    fn write_slot(&self, f: &mut Formatter<'_>, slot: &Slot) -> fmt::Result {
        let table = if slot.is_switch { "switch" } else { "card" };
        writeln!(f, "\n[[{table}]]\nname = {}", quoted(&slot.name))?;
        writeln!(f, "at = {}", quoted(&self.place(slot.at)))?;
        key(f, "uplink", slot.uplink)?;
        key(f, "id", slot.id.map(hex))?;
        key(f, "identity", slot.identity.map(|it| format!("{it:#010x}")))?;
        key(f, "width", slot.width)?;
        key(f, "default_port", slot.default_port)?;
        let profile = slot.profile.and_then(|profile| profile.to_possible_value());
        key(f, "profile", profile.map(|value| quoted(value.get_name())))
    }
}

impl Display for RackFile {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "version = {VERSION}")?;
        key(f, "id_bits", self.id_bits)?;
        key(f, "host_id", self.host_id.map(hex))?;
        let reports = self.reports.map(|reports| match reports {
            Reports::Host => quoted("host"),
            Reports::Id(id) => hex(id),
            Reports::Untouched => quoted("untouched"),
        });
        key(f, "reports", reports)?;
        for slot in &self.slots {
            self.write_slot(f, slot)?;
        }
        for link in &self.links {
            let ends = link.ends.iter().map(|&end| quoted(&self.place(Some(end))));
            writeln!(f, "\n[[link]]\nends = {}", list(ends))?;
            key(f, "width", link.width)?;
        }
        for route in &self.routes {
            let switch = quoted(&self.slots[route.switch].name);
            let ids = list(route.ids.iter().copied().map(hex));
            let port = route.port.map_or(quoted("drop"), |port| port.to_string());
            writeln!(
                f,
                "\n[[route]]\nswitch = {switch}\nids = {ids}\nport = {port}"
            )?;
        }
        for group in &self.groups {
            let name = |member: &Option<usize>| member.map_or("host", |at| &self.slots[at].name);
            let members = list(group.members.iter().map(name).map(quoted));
            writeln!(
                f,
                "\n[[group]]\nid = {}\nmembers = {members}",
                hex(group.id)
            )?;
        }
        Ok(())
    }
}
