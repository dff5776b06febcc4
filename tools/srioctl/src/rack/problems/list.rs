// SPDX-License-Identifier: GPL-2.0

//! A problem, and the words for its place.

use crate::rack::scene::Scene;
use serde::Serialize;
use std::fmt;

pub(super) const RUN_UP: &str = "run `srioctl up`";

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Missing,
    WrongCard,
    Silent,
    Stopped,
    NoId,
    WrongId,
    DuplicateId,
    Route,
    Group,
    Unexpected,
    Cabling,
    Width,
    Errors,
    Reports,
    Lock,
}

impl Kind {
    /// Whether it keeps a card from being reached as it should be.
    pub fn is_grave(self) -> bool {
        (self as u8) <= Self::Group as u8
    }
}

#[derive(Serialize)]
pub struct Problem {
    pub problem: Kind,
    pub place: String,
    pub text: String,
    pub advice: String,
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}; {}", self.place, self.text, self.advice)
    }
}

#[derive(Default)]
pub(super) struct Problems(pub Vec<Problem>);

impl Problems {
    pub(super) fn add(
        &mut self,
        problem: Kind,
        place: String,
        text: impl Into<String>,
        advice: &str,
    ) {
        let (text, advice) = (text.into(), advice.into());
        self.0.push(Problem {
            problem,
            place,
            text,
            advice,
        });
    }
}

/// A device and where it is plugged in.
pub(super) fn place_of(scene: &Scene, index: usize) -> String {
    let device = &scene.topology.devices[index];
    format!(
        "{} at {}",
        device.name,
        scene.topology.port_name(device.upstream())
    )
}
