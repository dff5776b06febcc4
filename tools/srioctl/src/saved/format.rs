// SPDX-License-Identifier: GPL-2.0

//! The lines of a saved log. A new field or type keeps the version, since readers skip those.

use super::clock::Moment;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use srio_uapi::Words;

pub const FORMAT: &str = "srio-log";
pub const VERSION: u64 = 1;
pub const LONGEST_LINE: u64 = 64 * 1024;

/// How a header begins, as it is written.
pub const HEADER_START: &str = r#"{"type":"header","format":"srio-log","#;
pub const NOT_A_LOG: &str = "this is not the header of a log that `--save` has written";

/// The port whose events follow a header.
#[derive(Clone, Default, Deserialize, Serialize)]
pub struct Origin {
    pub host: Option<String>,
    pub port: Option<u8>,
    pub boot_id: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Source {
    Driver,
    Watch,
}

#[derive(Deserialize, Serialize)]
pub struct Header {
    pub format: String,
    pub version: u64,
    pub writer: Option<String>,
    #[serde(flatten)]
    pub origin: Origin,
    #[serde(flatten)]
    pub moment: Moment,
}

/// What `struct srio_event` has besides its number and time.
#[derive(Serialize)]
pub struct Raw {
    pub kind: u32,
    pub flags: u32,
    pub words: Words,
}

/// An event in both of the forms that are printed, so that a reader need not know its kind.
#[derive(Deserialize, Serialize)]
pub struct Shown {
    #[serde(flatten)]
    pub moment: Moment,
    pub text: String,
    pub event: Map<String, Value>,
    #[serde(skip_deserializing, skip_serializing_if = "Option::is_none")]
    pub raw: Option<Raw>,
}

#[derive(Deserialize, Serialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum Line {
    Header(Header),
    Record(Shown),
    Finding(Shown),
    /// The wall clock has been set.
    Clock(Moment),
    /// Records and findings that could not be written are missing here.
    Unsaved {
        count: u64,
    },
    #[serde(other)]
    Unknown,
}

impl Line {
    pub fn parse(text: &str) -> Result<Self, String> {
        let text = text.trim_end_matches('\0');
        let object: Value = serde_json::from_str(text).map_err(|error| {
            let cause = error.to_string();
            format!("bad JSON: {}", cause.replace(" at line 1 ", " at "))
        })?;
        // The version comes first, since a newer header may have other fields.
        if object["type"] == "header" {
            match object["version"].as_u64() {
                _ if object["format"] != FORMAT => return Err(NOT_A_LOG.into()),
                Some(VERSION) => {}
                Some(version) if version > VERSION => {
                    return Err(format!(
                        "the log has format version {version}, and this srioctl knows only \
                         {VERSION}; use a newer srioctl"
                    ));
                }
                _ => return Err(format!("{} is not a format version", object["version"])),
            }
        }
        serde_json::from_value(object).map_err(|error| error.to_string())
    }

    /// As [`Self::parse`], for the line that a file begins with.
    pub fn parse_first(text: &str) -> Result<Self, String> {
        match Self::parse(text) {
            Ok(header @ Self::Header(_)) => Ok(header),
            Err(cause) if text.contains(FORMAT) => Err(cause),
            _ => Err(NOT_A_LOG.into()),
        }
    }
}

/// Whether a line that lacks its newline was cut short by a crash, which can also leave zeros.
pub fn is_torn(text: &str, is_first: bool) -> bool {
    let text = text.trim_end_matches('\0');
    let may_be_header = text.starts_with(HEADER_START) || HEADER_START.starts_with(text);
    let parsed = serde_json::from_str::<Value>(text);
    parsed.is_err_and(|error| !is_first || (may_be_header && error.is_eof()))
}
