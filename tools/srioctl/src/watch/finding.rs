// SPDX-License-Identifier: GPL-2.0

//! What `watch` prints besides the log's records.

use super::flood::Suppressed;
use crate::{fabric::cps::Origin, output::Verdict};
use rustix::time::{ClockId, clock_gettime};
use serde::Serialize;
use srioctl::{event::Timestamp, port_write::Class};
use std::{fmt, time::Duration};

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum FoundBy {
    Report,
    Polling,
}

#[derive(Serialize)]
pub struct Place {
    class: Option<Class>,
    port: Option<u8>,
}

impl From<Option<Origin>> for Place {
    fn from(origin: Option<Origin>) -> Self {
        Self {
            class: origin.map(Origin::class),
            port: origin.and_then(Origin::port),
        }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.port, self.class) {
            (Some(port), _) => write!(f, " port {port}"),
            (None, Some(class)) => write!(f, " {class}"),
            (None, None) => Ok(()),
        }
    }
}

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum What {
    Started {
        switches: usize,
    },
    /// A port's state has changed.
    Port {
        port: u8,
        up: bool,
        problems: Vec<&'static str>,
        found_by: FoundBy,
    },
    /// A detect register had bits that no report accounted for.
    Unreported {
        #[serde(flatten)]
        place: Place,
        detect: u32,
        errors: Vec<&'static str>,
        found_by: FoundBy,
    },
    /// A switch has stopped answering, or with no `error`, answers again.
    Switch {
        error: Option<String>,
    },
    Throttled {
        #[serde(flatten)]
        place: Place,
        seconds: u64,
    },
    Released {
        #[serde(flatten)]
        place: Place,
        reports: u64,
        gaps: u64,
    },
    Healed {
        id: u16,
        restored: Vec<&'static str>,
    },
    /// The kernel has been told of a device that has come, or has come back.
    Added {
        id: u16,
    },
    Removed {
        id: u16,
    },
    /// Something keeps a device that has come from being added.
    NotAdded {
        error: String,
    },
    NotHealed {
        error: String,
    },
}

impl What {
    pub fn throttled(origin: Option<Origin>, hold: Duration) -> Self {
        Self::Throttled {
            place: origin.into(),
            seconds: hold.as_secs(),
        }
    }

    pub fn released(origin: Option<Origin>, Suppressed { reports, gaps }: Suppressed) -> Self {
        Self::Released {
            place: origin.into(),
            reports,
            gaps,
        }
    }
}

#[derive(Serialize)]
pub struct Finding<'a> {
    time_ns: u64,
    #[serde(flatten)]
    what: What,
    device: Option<&'a str>,
}

impl<'a> Finding<'a> {
    pub fn now(device: Option<&'a str>, what: What) -> Self {
        let now = Duration::try_from(clock_gettime(ClockId::Monotonic)).unwrap_or_default();
        Self {
            time_ns: now.as_nanos() as u64,
            what,
            device,
        }
    }
}

impl fmt::Display for Finding<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let device = self.device.unwrap_or("unknown senders");
        write!(f, "{:6} {} {:10} ", "", Timestamp(self.time_ns), "watch")?;
        match &self.what {
            What::Started { switches } => write!(f, "started; switches: {switches}"),
            What::Port {
                port,
                problems,
                found_by,
                ..
            } => {
                let state = if problems.is_empty() {
                    "up".into()
                } else {
                    problems.join(", ")
                };
                let how = match found_by {
                    FoundBy::Report => "reported",
                    FoundBy::Polling => "found by polling",
                };
                write!(
                    f,
                    "{device} port {port}: {} ({how})",
                    Verdict(problems.is_empty(), state)
                )
            }
            What::Unreported {
                place,
                detect,
                errors,
                ..
            } => {
                write!(f, "{device}{place}: detect {detect:#x}")?;
                errors.iter().try_for_each(|name| write!(f, " {name}"))?;
                f.write_str(" (found by polling)")
            }
            What::Switch { error: Some(error) } => write!(f, "{device}: {}", Verdict(false, error)),
            What::Switch { error: None } => write!(f, "{device}: answers again"),
            What::Throttled { place, seconds } => {
                write!(f, "{device}{place}: floods, throttled for {seconds} s")
            }
            What::Released {
                place,
                reports,
                gaps,
            } => {
                write!(
                    f,
                    "{device}{place}: released; {reports} reports and {gaps} gaps not shown"
                )
            }
            What::Healed { id, restored } => {
                write!(
                    f,
                    "{device}: {} at id {id}: {}",
                    Verdict(true, "healed"),
                    restored.join(", ")
                )
            }
            What::Added { id } => write!(f, "{device}: {} at id {id}", Verdict(true, "added")),
            What::Removed { id } => {
                write!(f, "{device}: {} from id {id}", Verdict(false, "removed"))
            }
            What::NotAdded { error } => write!(f, "{}: {error}", Verdict(false, "not added")),
            What::NotHealed { error } => {
                write!(f, "{device}: {}: {error}", Verdict(false, "not healed"))
            }
        }
    }
}
