// SPDX-License-Identifier: GPL-2.0

//! The receiver.

use crate::port::status;

/// Numbered as a link-response reports them.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum State {
    RetryStopped = 4,
    ErrorStopped = 5,
    #[default]
    Ok = 16,
}

#[derive(Default)]
pub struct Input {
    pub state: State,
    pub expected: u8,
    /// Packets of a lower priority find no buffer.
    pub lowest_priority: u8,
    pub resets_in_a_row: u8,
}

impl Input {
    pub fn resume(&mut self) {
        self.state = State::Ok;
    }

    pub fn status(&self) -> u32 {
        match self.state {
            State::Ok => 0,
            State::RetryStopped => status::INPUT_RETRY_STOPPED,
            State::ErrorStopped => status::INPUT_ERROR_STOPPED,
        }
    }
}
