// SPDX-License-Identifier: GPL-2.0

//! What recovery tells the outside.

use crate::Partner;
use core::fmt;
use srio_uapi::{Cause, Failure, LinkChange, State, Width, Words, WIDTH_NONE};

/// The state of a link and how it came about.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub struct Report {
    /// The state.
    pub state: State,
    /// What began the present or the latest recovery.
    pub cause: Cause,
    /// Why the state is [`State::Failed`].
    pub failure: Failure,
    /// The width at which the link last came up, while it is up.
    pub width: Option<Width>,
    /// Whether that is less than the port has and the settings allow.
    pub narrow: bool,
    /// The partner takes packets but has answered none, as one does that has an id of its own.
    pub unanswered: bool,
    /// How long the latest recovery took, not counting the wait for a link that was down.
    pub duration_us: u32,
    /// The partner that recovery would write to.
    pub partner: Option<Partner>,
}

impl Report {
    /// Whether clients may use the link. With recovery off they are left to try their luck.
    pub fn allows_traffic(&self) -> bool {
        self.state == State::Up || self.failure == Failure::RecoveryOff
    }
}

impl Default for Report {
    fn default() -> Self {
        Self {
            state: State::Down,
            cause: Cause::None,
            failure: Failure::None,
            width: None,
            narrow: false,
            unanswered: false,
            duration_us: 0,
            partner: None,
        }
    }
}

/// The part of a [`Report`] that the event log keeps.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub struct Change {
    /// The new state.
    pub state: State,
    /// What began the recovery.
    pub cause: Cause,
    /// Why the state is [`State::Failed`].
    pub failure: Failure,
    /// The width of a link that is up.
    pub width: Option<Width>,
    /// How long it took to come up.
    pub duration_us: u32,
}

impl From<Report> for Change {
    fn from(report: Report) -> Self {
        let is_up = report.state == State::Up;
        Self {
            state: report.state,
            cause: report.cause,
            failure: report.failure,
            width: report.width,
            duration_us: if is_up { report.duration_us } else { 0 },
        }
    }
}

impl Change {
    /// The stored form.
    pub fn to_words(&self) -> Words {
        let stored = LinkChange {
            state: self.state as u32,
            cause: self.cause as u32,
            failure: self.failure as u32,
            width: self.width.map_or(WIDTH_NONE, |width| width as u32),
            duration_us: self.duration_us,
        };
        stored.to_words()
    }

    /// Reads the stored form, unless it has a number that this version does not know.
    pub fn from_words(words: Words) -> Option<Self> {
        let stored = LinkChange::from_words(words);
        Some(Self {
            state: State::from_raw(stored.state)?,
            cause: Cause::from_raw(stored.cause)?,
            failure: Failure::from_raw(stored.failure)?,
            width: Width::from_raw(stored.width),
            duration_us: stored.duration_us,
        })
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.state)?;
        if let Some(width) = self.width {
            write!(f, " at {width} after {} us", self.duration_us)?;
        }
        write!(f, " ({})", self.cause)?;
        match self.failure {
            Failure::None => Ok(()),
            failure => write!(f, ": {failure}; {}", failure.advice()),
        }
    }
}
