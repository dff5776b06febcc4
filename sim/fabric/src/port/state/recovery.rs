// SPDX-License-Identifier: GPL-2.0

//! The sender's progress in getting over an error.

use crate::Time;
use crate::port::status;

/// After this many refusals in a row a port resends only every [`BACK_OFF`]. Hardware goes on at
/// line rate, but simulating that for ever would take longer than the time that it simulates.
const EAGER_ATTEMPTS: u32 = 256;
const BACK_OFF: Time = 50_000;
/// After this many, which take 10 ms, the pause also grows with the size of the fabric. One loop of
/// routes can block every port of a rack.
const PATIENT_ATTEMPTS: u32 = EAGER_ATTEMPTS + 200;
const BACK_OFF_PER_LINK: Time = 1_000;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum State {
    #[default]
    Ok,
    ErrorStopped,
    /// Error-stopped with no way out but software's.
    Stuck,
}

/// The progress of an input-status request.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Request {
    #[default]
    None,
    /// To be sent as soon as the link is up.
    Due,
    SentAt(Time),
}

#[derive(Default)]
pub struct Recovery {
    pub state: State,
    pub request: Request,
    /// Requests that the partner may still answer.
    pub unanswered: u32,
    /// Whether the next link-response goes into the register.
    pub software_asked: bool,
    /// Whether the output stopped on a not-accepted symbol.
    pub refused: bool,
    pub refusals_in_a_row: u32,
    pub retries_in_a_row: u32,
    pub retry_limit: u32,
    pub resume_at: Time,
}

impl Recovery {
    pub fn holds_output(&self) -> bool {
        self.state != State::Ok || self.request != Request::None
    }

    pub fn note_progress(&mut self) {
        (self.refusals_in_a_row, self.retries_in_a_row) = (0, 0);
    }

    pub fn status(&self, now: Time) -> u32 {
        match (self.state, self.retries_in_a_row) {
            (State::ErrorStopped | State::Stuck, _) => status::OUTPUT_ERROR_STOPPED,
            (State::Ok, 0) => 0,
            _ if now < self.resume_at => status::OUTPUT_RETRIED | status::OUTPUT_RETRY_STOPPED,
            _ => status::OUTPUT_RETRIED,
        }
    }

    pub fn resume(&mut self) {
        (self.state, self.request, self.refused) = (State::Ok, Request::None, false);
    }

    pub fn count_refusal(&mut self, now: Time, links: usize) {
        self.refusals_in_a_row = self.refusals_in_a_row.saturating_add(1);
        if self.refusals_in_a_row > PATIENT_ATTEMPTS {
            self.resume_at = now + BACK_OFF.max(links as Time * BACK_OFF_PER_LINK);
        } else if self.refusals_in_a_row > EAGER_ATTEMPTS {
            self.resume_at = now + BACK_OFF;
        }
    }
}
