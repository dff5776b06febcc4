// SPDX-License-Identifier: GPL-2.0

//! What a call's result promises, and the objections to a round.

use std::collections::BTreeMap;
use std::fmt::Display;

use libc::{EAGAIN, EBUSY, ECONNREFUSED, EHOSTDOWN, EINVAL, EIO, ENOBUFS, ENOLINK, ETIMEDOUT};
use srio::SendError;

/// What a result says about an operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    Done,
    /// It failed, and may have happened all the same.
    Doubtful,
    /// It failed, and has not happened.
    Refused,
}

#[derive(Default)]
pub struct Verdict {
    pub objections: Vec<String>,
    /// For each kind of traffic, the operations that succeeded and those that failed.
    pub tally: BTreeMap<&'static str, [u64; 2]>,
}

impl Verdict {
    pub fn object(&mut self, objection: String) {
        self.objections.push(objection);
    }

    /// Counts an operation, and objects to a failure that no fault explains.
    pub fn count(&mut self, kind: &'static str, failed: bool, may_fail: bool, what: impl Display) {
        self.tally.entry(kind).or_default()[usize::from(failed)] += 1;
        if failed && !may_fail {
            self.object(format!("failed for no reason: {kind} {what}"));
        }
    }

    /// The fate of a program's message or doorbell.
    pub fn fate_told(&mut self, result: Result<(), SendError>, what: impl Display) -> Fate {
        match result.map_err(|failure| failure.errno().raw_os_error()) {
            Ok(()) => Fate::Done,
            Err(ETIMEDOUT) => Fate::Doubtful,
            Err(ECONNREFUSED | ENOBUFS | ENOLINK | EHOSTDOWN) => Fate::Refused,
            Err(_) => {
                self.object(format!("undocumented errno: {what}"));
                Fate::Doubtful
            }
        }
    }

    /// The fate of a request of one packet.
    pub fn fate(&mut self, errno: i32, what: impl Display) -> Fate {
        match errno {
            0 => Fate::Done,
            ETIMEDOUT => Fate::Doubtful,
            ENOLINK | EAGAIN | EBUSY | EINVAL | EIO => Fate::Refused,
            _ => {
                self.object(format!("undocumented errno: {what}"));
                Fate::Doubtful
            }
        }
    }
}
