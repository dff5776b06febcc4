// SPDX-License-Identifier: GPL-2.0

//! Reads a rack file, and finds its first mistake.

use super::{
    model::{Group, Link, RackFile, Reports, Slot, Socket, StaticRoute, VERSION},
    syntax,
};
use crate::port_write::Profile;
use clap::ValueEnum;
use std::{
    collections::{HashMap, HashSet},
    fmt,
    ops::Range,
};
use toml::{Spanned, Value};

/// In bytes. A saved rack of 1,000 devices takes a fortieth of it.
pub const LONGEST: usize = 4 << 20;
const LONGEST_NAME: usize = 64;
/// Words that stand for something else where a name may stand.
const RESERVED: [&str; 3] = ["host", "local", "untouched"];

#[derive(Debug, PartialEq)]
pub struct Mistake {
    pub line: usize,
    pub cause: String,
}

impl fmt::Display for Mistake {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}: {}", self.line, self.cause)
    }
}

/// A mistake at a byte of the file.
struct Fault(usize, String);

type Checked<T> = Result<T, Fault>;

impl From<toml::de::Error> for Fault {
    fn from(error: toml::de::Error) -> Self {
        let start = error.span().map_or(0, |span| span.start);
        Self(start, error.message().into())
    }
}

fn fault<T>(span: Range<usize>, cause: impl Into<String>) -> Checked<T> {
    Err(Fault(span.start, cause.into()))
}

fn number<T: TryFrom<i64>>(value: &Spanned<Value>, what: &str, most: u32) -> Checked<T> {
    let number = value.get_ref().as_integer();
    let number = number.filter(|number| (0..=most.into()).contains(number));
    match number.and_then(|number| T::try_from(number).ok()) {
        Some(number) => Ok(number),
        None => fault(
            value.span(),
            format!("{what} is a number from 0 to {most:#x}, without quotes"),
        ),
    }
}

fn port(value: &Spanned<Value>) -> Checked<u8> {
    number(value, "a port", 0xfe)
}

fn width(value: &Spanned<Value>) -> Checked<u8> {
    let lanes = match value.get_ref() {
        Value::String(text) => text.trim_matches(['x', 'X']).parse().ok(),
        other => other.as_integer(),
    };
    match lanes {
        Some(lanes @ (1 | 2 | 4 | 8 | 16)) => Ok(lanes as u8),
        _ => fault(value.span(), "a width is 1, 2, 4, 8 or 16 lanes"),
    }
}

fn optional<V, T>(value: &Option<V>, read: impl FnOnce(&V) -> Checked<T>) -> Checked<Option<T>> {
    value.as_ref().map(read).transpose()
}

fn is_word(value: &Spanned<Value>, word: &str) -> bool {
    let text = value.get_ref().as_str();
    text.is_some_and(|text| text.eq_ignore_ascii_case(word))
}

#[derive(Default)]
struct Reader {
    rack: RackFile,
    /// By name, in lower case.
    slots: HashMap<String, usize>,
    /// What each port and each id has been given to.
    sockets: HashMap<Option<Socket>, String>,
    ids: HashMap<u16, String>,
}

impl Reader {
    fn id(&self, value: &Spanned<Value>) -> Checked<u16> {
        // All ones belongs to the cards that have no id yet.
        match self.rack.id_bits {
            Some(8) => number(value, "an 8-bit id", 0xfe),
            _ => number(value, "an id", 0xfffe),
        }
    }

    fn claim_id(&mut self, value: &Spanned<Value>, owner: &str) -> Checked<u16> {
        let id = self.id(value)?;
        match self.ids.insert(id, owner.into()) {
            Some(other) => fault(value.span(), format!("id {id} is given to {other} too")),
            None => Ok(id),
        }
    }

    fn slot(&self, name: &str, span: Range<usize>, is_switch: bool) -> Checked<usize> {
        let kind = if is_switch { "switch" } else { "card" };
        match self.slots.get(&name.trim().to_ascii_lowercase()) {
            Some(&index) if self.rack.slots[index].is_switch == is_switch => Ok(index),
            _ => fault(span, format!("the file has no {kind} named {name:?}")),
        }
    }

    /// An id, or the name of the host or of a card that the file gives one.
    fn destination(&self, value: &Spanned<Value>) -> Checked<u16> {
        let Some(name) = value.get_ref().as_str() else {
            return self.id(value);
        };
        let id = match is_word(value, "host") {
            true => self.rack.host_id,
            false => self.rack.slots[self.slot(name, value.span(), false)?].id,
        };
        id.map_or_else(
            || fault(value.span(), format!("the file gives {name} no id")),
            Ok,
        )
    }

    fn occupy(&mut self, at: Option<Socket>, span: Range<usize>, owner: &str) -> Checked<()> {
        match self.sockets.insert(at, owner.into()) {
            Some(other) => fault(span, format!("{} is taken by {other}", self.rack.place(at))),
            None => Ok(()),
        }
    }

    fn plug(&mut self, place: &Spanned<String>, owner: &str) -> Checked<Option<Socket>> {
        let text = place.get_ref().trim();
        let split = text.rsplit_once(':');
        let at = match split.map(|(name, port)| (name, port.trim().parse())) {
            None if text.eq_ignore_ascii_case("host") => None,
            Some((name, Ok(port))) => {
                let switch = self.slot(name, place.span(), true)?;
                Some(Socket { switch, port })
            }
            _ => return fault(place.span(), "a place is \"host\", or \"SWITCH:PORT\""),
        };
        self.occupy(at, place.span(), owner).map(|()| at)
    }

    fn declare(&mut self, name: &Spanned<String>, is_switch: bool) -> Checked<()> {
        let (text, key) = (name.get_ref(), name.get_ref().to_ascii_lowercase());
        let is_legal = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
        if !text.starts_with(|c: char| c.is_ascii_alphabetic())
            || !text.chars().all(is_legal)
            || text.len() > LONGEST_NAME
        {
            let rule = "a name is a letter and then letters, digits, '-', '_' or '.'";
            return fault(name.span(), format!("{rule}, {LONGEST_NAME} at most"));
        }
        if RESERVED.contains(&&*key) {
            return fault(name.span(), format!("{text} cannot be a name"));
        }
        if self.slots.insert(key, self.rack.slots.len()).is_some() {
            return fault(name.span(), format!("the name {text} is used twice"));
        }
        self.rack.slots.push(Slot {
            name: text.clone(),
            is_switch,
            ..Slot::default()
        });
        Ok(())
    }

    fn place(
        &mut self,
        index: usize,
        at: &Spanned<String>,
        identity: &Option<Spanned<Value>>,
        lanes: &Option<Spanned<Value>>,
    ) -> Checked<&mut Slot> {
        let at = self.plug(at, &self.rack.slots[index].name.clone())?;
        let slot = &mut self.rack.slots[index];
        slot.at = at;
        slot.identity = optional(identity, |value| number(value, "an identity", u32::MAX))?;
        slot.width = optional(lanes, width)?;
        Ok(slot)
    }

    fn switch(&mut self, index: usize, switch: &syntax::Switch) -> Checked<()> {
        let slot = self.place(index, &switch.at, &switch.identity, &switch.width)?;
        slot.default_port = optional(&switch.default_port, port)?;
        slot.profile = optional(&switch.profile, |name| {
            Profile::from_str(name.get_ref(), true)
                .or_else(|_| fault(name.span(), "a profile is \"cps1848\" or \"nrs1800\""))
        })?;
        slot.uplink = optional(&switch.uplink, port)?;
        if let (Some(port), Some(value)) = (slot.uplink, &switch.uplink) {
            let switch = index;
            self.occupy(Some(Socket { switch, port }), value.span(), "its uplink")?;
        }
        Ok(())
    }

    /// Fails if the switches that `at` leads through never end at the host.
    fn check_rooted(&self, switches: &[syntax::Switch]) -> Checked<()> {
        let mut first_walk = vec![None; switches.len()];
        for start in 0..switches.len() {
            let mut next = Some(start);
            while let Some(index) = next {
                match first_walk[index] {
                    None => first_walk[index] = Some(start),
                    Some(walk) if walk != start => break,
                    Some(_) => {
                        let name = &self.rack.slots[index].name;
                        let cause = format!("{name} is behind itself; a loop is a [[link]]");
                        return fault(switches[index].at.span(), cause);
                    }
                }
                next = self.rack.slots[index].at.map(|at| at.switch);
            }
        }
        Ok(())
    }

    fn link(&mut self, link: &syntax::Link) -> Checked<Link> {
        let ends = link.ends.get_ref().iter();
        let ends = ends.map(|end| self.plug(end, "a [[link]]"));
        let [Some(a), Some(b)] = ends.collect::<Checked<Vec<_>>>()?[..] else {
            return fault(link.ends.span(), "a link joins two ports of switches");
        };
        Ok(Link {
            ends: [a, b],
            width: optional(&link.width, width)?,
        })
    }

    fn group(&mut self, group: &syntax::Group) -> Checked<Group> {
        let member = |name: &Spanned<String>| match name.get_ref().eq_ignore_ascii_case("host") {
            true => Ok(None),
            false => self.slot(name.get_ref(), name.span(), false).map(Some),
        };
        let members = group.members.get_ref().iter().map(member);
        let members = members.collect::<Checked<Vec<_>>>()?;
        if members.is_empty() {
            return fault(group.members.span(), "a group needs a member");
        }
        let id = self.claim_id(&group.id, "a [[group]]")?;
        Ok(Group { id, members })
    }

    fn routes(&self, routes: &[syntax::Route]) -> Checked<Vec<StaticRoute>> {
        let groups: HashSet<_> = self.rack.groups.iter().map(|group| group.id).collect();
        let all_cards = || self.rack.slots.iter().filter(|slot| !slot.is_switch);
        let cards: HashMap<_, _> = all_cards()
            .filter_map(|card| Some((card.id?, card)))
            .collect();
        let ends: HashMap<_, _> = all_cards().map(|card| (card.at, card)).collect();
        let mut seen = HashSet::new();
        let route = |route: &syntax::Route| {
            let name = route.switch.get_ref();
            let switch = self.slot(name, route.switch.span(), true)?;
            let id = |value: &Spanned<Value>| match self.destination(value)? {
                id if groups.contains(&id) => {
                    fault(value.span(), format!("id {id} is routed by its [[group]]"))
                }
                id if !seen.insert((switch, id)) => {
                    fault(value.span(), format!("{name} has two routes for id {id}"))
                }
                id => Ok(id),
            };
            let ids: Vec<_> = route.ids.iter().map(id).collect::<Checked<_>>()?;
            let port = match route.port.get_ref().is_str() {
                false => Some(port(&route.port)?),
                true if is_word(&route.port, "drop") => None,
                true => return fault(route.port.span(), "a route's port is a number, or \"drop\""),
            };
            let at = port.map(|port| Socket { switch, port });
            for (id, value) in ids.iter().zip(&route.ids).filter(|_| at.is_some()) {
                let card = cards.get(id);
                let is_passed = card.is_some_and(|card| {
                    card.at.is_some_and(|own| own.switch == switch) && card.at != at
                });
                let other = ends
                    .get(&at)
                    .filter(|end| self.ids.contains_key(id) && end.id != Some(*id));
                if let Some(name) = other.map(|other| &other.name) {
                    return fault(
                        value.span(),
                        format!(
                            "id {id} would be sent to {name}, and is given to {}",
                            self.ids[id]
                        ),
                    );
                } else if is_passed {
                    return fault(
                        value.span(),
                        format!("id {id} would be sent past {}", self.ids[id]),
                    );
                }
            }
            Ok(StaticRoute { switch, ids, port })
        };
        routes.iter().map(route).collect()
    }

    fn read(mut self, file: &syntax::File) -> Checked<RackFile> {
        if let Some(value) = &file.id_bits {
            let Some(bits @ (8 | 16)) = value.get_ref().as_integer() else {
                return fault(value.span(), "id_bits is 8 or 16");
            };
            let actual = self.rack.id_bits.replace(bits as u8);
            if let Some(actual) = actual.filter(|&actual| actual != bits as u8) {
                return fault(value.span(), format!("this fabric has {actual}-bit ids"));
            }
        }
        self.rack.host_id = optional(&file.host_id, |id| self.claim_id(id, "the host"))?;
        for switch in &file.switch {
            self.declare(&switch.name, true)?;
        }
        for card in &file.card {
            self.declare(&card.name, false)?;
        }
        for (index, switch) in file.switch.iter().enumerate() {
            self.switch(index, switch)?;
        }
        self.check_rooted(&file.switch)?;
        for (card, index) in file.card.iter().zip(file.switch.len()..) {
            let id = optional(&card.id, |id| self.claim_id(id, card.name.get_ref()))?;
            self.place(index, &card.at, &card.identity, &card.width)?.id = id;
        }
        for link in &file.link {
            let link = self.link(link)?;
            self.rack.links.push(link);
        }
        for group in &file.group {
            let group = self.group(group)?;
            self.rack.groups.push(group);
        }
        self.rack.routes = self.routes(&file.route)?;
        self.rack.reports = optional(&file.reports, |to| match to {
            _ if is_word(to, "host") => Ok(Reports::Host),
            _ if is_word(to, "untouched") => Ok(Reports::Untouched),
            _ => self.destination(to).map(Reports::Id),
        })?;
        Ok(self.rack)
    }
}

fn read(bytes: &[u8], id_bits: Option<u8>) -> Checked<RackFile> {
    if bytes.len() > LONGEST {
        return fault(0..0, format!("the file is over {} MiB", LONGEST >> 20));
    }
    let text = str::from_utf8(bytes)
        .map_err(|error| Fault(error.valid_up_to(), "this is not UTF-8; save it so".into()))?;
    match toml::from_str::<syntax::Header>(text)?.version {
        None => return fault(0..0, format!("a rack file begins with version = {VERSION}")),
        Some(version) if version.get_ref().as_integer() != Some(VERSION) => {
            let cause = format!("this srioctl reads only version = {VERSION}");
            return fault(version.span(), cause);
        }
        Some(_) => {}
    }
    let file: syntax::File = toml::from_str(text)?;
    let mut reader = Reader::default();
    reader.rack.id_bits = id_bits;
    reader.read(&file)
}

/// `id_bits` is the size of the fabric's ids, if the file is for one that is at hand.
pub fn parse(bytes: &[u8], id_bits: Option<u8>) -> Result<RackFile, Mistake> {
    read(bytes, id_bits).map_err(|Fault(offset, cause)| Mistake {
        line: 1 + bytes.iter().take(offset).filter(|&&b| b == b'\n').count(),
        cause,
    })
}
