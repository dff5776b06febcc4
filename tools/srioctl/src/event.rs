// SPDX-License-Identifier: GPL-2.0

//! What a record of the log says.

use crate::port_write::PortWrite;
use serde::Serialize;
use srio_link::{Capture, Change, Reason, errors::ErrorKind};
use srio_uapi as abi;
use std::{collections::HashMap, fmt};

/// The bits of a component tag that name a device; the others are free for any use.
pub const TAG_DEVICE: u32 = 0x1_ffff;

/// A device that may send port-writes.
pub struct Sender {
    /// Empty if several devices have the tag.
    pub name: String,
    /// Whether it is a switch with a [`Profile`](crate::port_write::Profile).
    pub has_profile: bool,
}

#[derive(Default)]
pub struct Decoder {
    /// By component tag.
    pub senders: HashMap<u32, Sender>,
    /// The local controller's own bits of the logical/transport error detect register.
    pub controller_errors: &'static [ErrorKind],
}

#[derive(Serialize)]
pub struct Event<'a> {
    pub seq: u64,
    pub time_ns: u64,
    #[serde(flatten)]
    pub body: Body<'a>,
    #[serde(skip)]
    pub record: abi::Event,
}

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Body<'a> {
    PortWrite {
        polled: bool,
        #[serde(flatten)]
        report: PortWrite<'a>,
    },
    /// `missed` is known only where the log overwrote records.
    Gap {
        cause: &'static str,
        missed: Option<u64>,
    },
    Link {
        state: &'static str,
        cause: &'static str,
        failure: &'static str,
        width: Option<&'static str>,
        duration_us: u32,
        text: String,
    },
    Error {
        severity: &'static str,
        errors: Vec<&'static str>,
        words: abi::Words,
        text: String,
    },
    /// A message has a `mailbox` and a `number`, and a doorbell an `info`.
    Undelivered {
        what: &'static str,
        reason: &'static str,
        may_have_arrived: bool,
        id: u32,
        mailbox: Option<u32>,
        number: Option<u32>,
        info: Option<u32>,
        text: String,
    },
    Tampering {
        offset: u32,
        found: u32,
        restored: u32,
        text: String,
    },
    StuckPort {
        port: u32,
        status: u32,
        text: String,
    },
    /// From a newer driver.
    Unknown { number: u32, words: abi::Words },
}

impl Decoder {
    pub fn decode(&self, record: &abi::Event) -> Event<'_> {
        let words = record.words;
        let body = match record.kind {
            abi::EVENT_PORT_WRITE => Some(Body::PortWrite {
                polled: record.flags & abi::EVENT_POLLED != 0,
                report: self.port_write(words),
            }),
            abi::EVENT_GAP => gap(abi::Gap::from_words(words)),
            abi::EVENT_LINK => Change::from_words(words).map(link),
            abi::EVENT_ERROR => Some(self.error(words)),
            abi::EVENT_UNDELIVERED => undelivered(abi::Undelivered::from_words(words)),
            abi::EVENT_TAMPERING => Some(tampering(abi::Tampering::from_words(words))),
            abi::EVENT_STUCK_PORT => Some(stuck_port(abi::StuckPort::from_words(words))),
            _ => None,
        };
        let number = record.kind;
        Event {
            seq: record.seq,
            time_ns: record.time_ns,
            body: body.unwrap_or(Body::Unknown { number, words }),
            record: *record,
        }
    }

    fn port_write(&self, words: abi::Words) -> PortWrite<'_> {
        let sender = self.senders.get(&(words[0] & TAG_DEVICE));
        let name = sender
            .map(|sender| &*sender.name)
            .filter(|name| !name.is_empty());
        match sender {
            Some(sender) if sender.has_profile => PortWrite::decode(words, name),
            _ => PortWrite::raw(words, name),
        }
    }

    fn error(&self, words: abi::Words) -> Body<'static> {
        let capture = Capture(abi::Error::from_words(words));
        let vendor = self.controller_errors;
        Body::Error {
            severity: capture.severity(vendor).name(),
            errors: capture.kinds(vendor).map(|kind| kind.name).collect(),
            words,
            text: capture.describe(vendor).to_string(),
        }
    }
}

fn gap(gap: abi::Gap) -> Option<Body<'static>> {
    let (cause, missed) = match gap.cause {
        abi::GAP_DISCARDED => ("discarded", None),
        abi::GAP_OVERWRITTEN => ("overwritten", Some(gap.missed)),
        _ => return None,
    };
    Some(Body::Gap { cause, missed })
}

fn link(change: Change) -> Body<'static> {
    Body::Link {
        state: change.state.name(),
        cause: change.cause.name(),
        failure: change.failure.name(),
        width: change.width.map(|width| width.name()),
        duration_us: change.duration_us,
        text: change.to_string(),
    }
}

fn undelivered(record: abi::Undelivered) -> Option<Body<'static>> {
    let abi::Undelivered {
        what,
        reason,
        destid: id,
        mailbox,
        number,
    } = record;
    let reason = Reason::from_raw(reason)?;
    let is_message = what == abi::UNDELIVERED_MESSAGE;
    let (what, which) = match what {
        abi::UNDELIVERED_MESSAGE => ("message", format!("{number} of mailbox {mailbox}")),
        abi::UNDELIVERED_DOORBELL => ("doorbell", format!("{number:#06x}")),
        _ => return None,
    };
    let may_have_arrived = reason.may_have_arrived();
    let doubt = if may_have_arrived {
        "; it may have arrived"
    } else {
        ""
    };
    Some(Body::Undelivered {
        what,
        reason: reason.name(),
        may_have_arrived,
        id,
        mailbox: is_message.then_some(mailbox),
        number: is_message.then_some(number),
        info: (!is_message).then_some(number),
        text: format!("{what} {which} to id {id}: {}{doubt}", reason.text()),
    })
}

fn tampering(record: abi::Tampering) -> Body<'static> {
    let (offset, found, restored) = (record.offset, record.found, record.restored);
    let text = format!(
        "register {offset:#x} was changed to {found:#010x}; the driver put back {restored:#010x}"
    );
    Body::Tampering {
        offset,
        found,
        restored,
        text,
    }
}

fn stuck_port(abi::StuckPort { port, status }: abi::StuckPort) -> Body<'static> {
    let text = format!(
        "the driver dropped the packets held for switch port {port}; its status was {status:#010x}"
    );
    Body::StuckPort { port, status, text }
}

/// A time since boot, in seconds.
pub struct Timestamp(pub u64);

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SECOND: u64 = 1_000_000_000;
        write!(f, "{:5}.{:09}", self.0 / SECOND, self.0 % SECOND)
    }
}

impl fmt::Display for Event<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:6} {} ", self.seq, Timestamp(self.time_ns))?;
        match &self.body {
            Body::PortWrite { report, .. } => write!(f, "port-write {report}"),
            Body::Gap {
                missed: Some(missed),
                ..
            } => {
                write!(f, "gap        {missed} records were overwritten")
            }
            Body::Gap { .. } => f.write_str("gap        the controller discarded port-writes"),
            Body::Link { text, .. } => write!(f, "link       {text}"),
            Body::Error { text, .. } => write!(f, "error      {text}"),
            Body::Undelivered { text, .. } => write!(f, "undelivered {text}"),
            Body::Tampering { text, .. } => write!(f, "tampering  {text}"),
            Body::StuckPort { text, .. } => write!(f, "stuck-port {text}"),
            Body::Unknown { number, words } => write!(f, "unknown    {number}: {words:08x?}"),
        }
    }
}
