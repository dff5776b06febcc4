// SPDX-License-Identifier: GPL-2.0

//! The keys of a rack file, with the places of their values.

use serde::Deserialize;
use toml::{Spanned, Value};

/// Read first, since another version may have any other keys.
#[derive(Deserialize)]
pub struct Header {
    pub version: Option<Spanned<Value>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct File {
    #[serde(rename = "version")]
    _version: Value,
    pub id_bits: Option<Spanned<Value>>,
    pub host_id: Option<Spanned<Value>>,
    pub reports: Option<Spanned<Value>>,
    #[serde(default)]
    pub switch: Vec<Switch>,
    #[serde(default)]
    pub card: Vec<Card>,
    #[serde(default)]
    pub link: Vec<Link>,
    #[serde(default)]
    pub route: Vec<Route>,
    #[serde(default)]
    pub group: Vec<Group>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Switch {
    pub name: Spanned<String>,
    pub at: Spanned<String>,
    pub identity: Option<Spanned<Value>>,
    pub width: Option<Spanned<Value>>,
    pub uplink: Option<Spanned<Value>>,
    pub default_port: Option<Spanned<Value>>,
    pub profile: Option<Spanned<String>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Card {
    pub name: Spanned<String>,
    pub at: Spanned<String>,
    pub id: Option<Spanned<Value>>,
    pub identity: Option<Spanned<Value>>,
    pub width: Option<Spanned<Value>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Link {
    pub ends: Spanned<Vec<Spanned<String>>>,
    pub width: Option<Spanned<Value>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Route {
    pub switch: Spanned<String>,
    pub ids: Vec<Spanned<Value>>,
    pub port: Spanned<Value>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Group {
    pub id: Spanned<Value>,
    pub members: Spanned<Vec<Spanned<String>>>,
}
