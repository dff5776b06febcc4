// SPDX-License-Identifier: GPL-2.0

//! The options that pick events by what they say, in the driver's log and in a saved one alike.

use crate::number;
use clap::ValueEnum;
use serde_json::Value;
use srioctl::{
    event::{Body, Event},
    port_write::Class,
    saved::{Entry, Source},
};

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Kind {
    PortWrite,
    Gap,
    Link,
    Error,
    Undelivered,
    Tampering,
    StuckPort,
    /// The findings of `watch`, in a saved log
    Watch,
}

#[derive(Default, clap::Args)]
pub struct Filter {
    /// Only these kinds, between commas
    #[arg(long, value_delimiter = ',', ignore_case = true)]
    kind: Vec<Kind>,
    /// Only port-writes and findings of these classes, and gaps
    #[arg(long, value_delimiter = ',', ignore_case = true)]
    class: Vec<Class>,
    /// Only port-writes from this switch, findings about it, and gaps
    #[arg(long, value_name = "NAME")]
    pub switch: Option<String>,
    /// Only port-writes and findings about this port of a switch, and gaps
    #[arg(long, value_name = "N", value_parser = number::parse::<u8>)]
    switch_port: Option<u8>,
}

/// What the filter asks about an event.
#[derive(Default)]
pub struct Subject<'a> {
    kind: Option<Kind>,
    class: Option<Class>,
    pub switch: Option<&'a str>,
    port: Option<u64>,
}

impl<'a> From<&'a Event<'a>> for Subject<'a> {
    fn from(event: &'a Event<'a>) -> Self {
        let kind = match &event.body {
            Body::PortWrite { report, .. } => {
                return Self {
                    kind: Some(Kind::PortWrite),
                    class: report.class,
                    switch: report.switch,
                    port: report.port.map(u64::from),
                };
            }
            Body::Gap { .. } => Some(Kind::Gap),
            Body::Link { .. } => Some(Kind::Link),
            Body::Error { .. } => Some(Kind::Error),
            Body::Undelivered { .. } => Some(Kind::Undelivered),
            Body::Tampering { .. } => Some(Kind::Tampering),
            Body::StuckPort { .. } => Some(Kind::StuckPort),
            Body::Unknown { .. } => None,
        };
        Self {
            kind,
            ..Self::default()
        }
    }
}

impl<'a> From<&'a Entry> for Subject<'a> {
    fn from(entry: &'a Entry) -> Self {
        let text = |field| entry.event.get(field).and_then(Value::as_str);
        let kind = match entry.source {
            Source::Driver => text("kind").and_then(|name| Kind::from_str(name, false).ok()),
            Source::Watch => Some(Kind::Watch),
        };
        let switch = match kind {
            Some(Kind::PortWrite) => text("switch"),
            Some(Kind::Watch) => text("device"),
            _ => {
                return Self {
                    kind,
                    ..Self::default()
                };
            }
        };
        Self {
            kind,
            class: text("class").and_then(|name| Class::from_str(name, false).ok()),
            switch,
            port: entry.event.get("port").and_then(Value::as_u64),
        }
    }
}

fn allows<T: PartialEq>(wanted: &[T], found: Option<T>) -> bool {
    wanted.is_empty() || found.is_some_and(|found| wanted.contains(&found))
}

impl Filter {
    pub fn wants(&self, subject: &Subject) -> bool {
        let sender_matches = allows(&self.class, subject.class)
            && allows(self.switch.as_deref().as_slice(), subject.switch)
            && allows(self.switch_port.map(u64::from).as_slice(), subject.port);
        // What was lost might have matched.
        allows(&self.kind, subject.kind) && (sender_matches || subject.kind == Some(Kind::Gap))
    }
}
