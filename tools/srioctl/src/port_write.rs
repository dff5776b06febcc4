// SPDX-License-Identifier: GPL-2.0

//! What a port-write says.

use crate::codes;
pub use crate::codes::Class;
use serde::{Deserialize, Serialize};
use srio_link::errors;
use srio_uapi::Words;
use std::fmt;

/// The most ports that a switch of any [`Profile`] has.
pub const PORTS: u8 = 18;

/// The source number of the logical/transport layer.
const LT_SOURCE: u8 = 0x1e;

/// A kind of switch whose vendor registers and event codes are known.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, clap::ValueEnum)]
pub enum Profile {
    /// IDT CPS-1848
    Cps1848,
    /// NRS1800, taken to have the CPS-1848's registers and codes
    Nrs1800,
}

impl Profile {
    /// The profile for a Device Identity CAR. The NRS1800's identity is not public.
    pub fn of(identity: u32) -> Option<Self> {
        (identity == 0x0374_0038).then_some(Self::Cps1848)
    }
}

/// A decoded port-write. What is not known is `None`, and `words` always has everything.
#[derive(Debug, Serialize)]
pub struct PortWrite<'a> {
    pub tag: u32,
    /// The sender's name.
    pub switch: Option<&'a str>,
    pub class: Option<Class>,
    pub port: Option<u8>,
    pub lane: Option<u8>,
    pub code: Option<u8>,
    pub errors: Vec<&'static str>,
    pub words: Words,
    /// Whether the fields above leave nothing of the report unsaid.
    #[serde(skip)]
    explained: bool,
}

impl<'a> PortWrite<'a> {
    /// A report from a sender whose codes are not known.
    pub fn raw(words: Words, switch: Option<&'a str>) -> Self {
        Self {
            tag: words[0],
            switch,
            class: None,
            port: None,
            lane: None,
            code: None,
            errors: Vec::new(),
            words,
            explained: false,
        }
    }

    /// A report from a switch that has a [`Profile`].
    pub fn decode(words: Words, switch: Option<&'a str>) -> Self {
        let [_, port_detect, vendor, lt_detect, ..] = words;
        let [_, source, code, port] = vendor.to_be_bytes();
        let event = codes::event(code);
        let class = match event {
            Some((class, _)) => Some(class),
            None if source == LT_SOURCE => Some(Class::Lt),
            // A threshold's report, or a repeat, has only the standard fields.
            None if code == 0 && port_detect != 0 => Some(Class::Port),
            None => None,
        };
        let mut names: Vec<_> = event.map(|(_, name)| name).into_iter().collect();
        let detected = match class {
            Some(Class::Port) => errors::kinds(errors::PHYSICAL, port_detect),
            Some(Class::Lt) => errors::kinds(errors::LOGICAL, lt_detect),
            _ => errors::kinds(&[], 0),
        };
        names.extend(
            detected
                .map(|kind| kind.name)
                .filter(|&name| event.is_none_or(|(_, named)| named != name)),
        );
        // The port byte of another class's event has no meaning.
        let has_port = matches!(class, Some(Class::Port) | None);
        Self {
            class,
            port: (has_port && port < PORTS).then_some(port),
            lane: codes::lane(source).filter(|_| class == Some(Class::Lane)),
            code: Some(code),
            explained: event.is_some() && (!has_port || port < PORTS),
            errors: names,
            ..Self::raw(words, switch)
        }
    }

    /// Whether this says that a link has come up or gone down.
    pub fn is_link_change(&self) -> bool {
        let changes = [
            "link_initialised",
            "alignment_lost",
            "sync_lost",
            "ready_lost",
        ];
        self.errors.iter().any(|name| changes.contains(name))
    }
}

impl fmt::Display for PortWrite<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.switch {
            Some(name) => f.write_str(name)?,
            None => write!(f, "tag {:#x}", self.tag)?,
        }
        match (self.port, self.class) {
            (Some(port), _) => write!(f, " port {port}")?,
            (None, Some(class)) => write!(f, " {class}")?,
            (None, None) => {}
        }
        if let Some(lane) = self.lane {
            write!(f, " {lane}")?;
        }
        f.write_str(":")?;
        self.errors
            .iter()
            .try_for_each(|name| write!(f, " {name}"))?;
        if !self.explained {
            let used = self
                .words
                .iter()
                .rposition(|&word| word != 0)
                .map_or(0, |last| last + 1);
            f.write_str(" raw")?;
            for word in &self.words[..used.max(4)] {
                write!(f, " {word:08x}")?;
            }
        }
        Ok(())
    }
}
