// SPDX-License-Identifier: GPL-2.0

//! The receiving side of a port.

use super::state::errors::Capture;
use super::state::input::State;
use super::{Action, Notice, Port, control, detect, status};
use crate::{Answer, CheckingOff, Frame, Order, Symbol};

/// Why a packet was not accepted.
mod cause {
    pub const WRONG_ACKID: u8 = 1;
    pub const SYMBOL_CRC: u8 = 2;
    pub const ONLY_MAINTENANCE: u8 = 3;
    pub const PACKET_CRC: u8 = 4;
    pub const OTHER: u8 = 31;
}

impl Port {
    /// Answers packets below `priority` with a retry: 0 takes all, and 4 none.
    pub fn refuse_below(&mut self, priority: u8) {
        self.input.lowest_priority = priority;
    }

    /// Stops the input as an error does whose not-accepted symbol is lost.
    pub(crate) fn stop_input(&mut self) {
        self.input.state = State::ErrorStopped;
        self.sticky |= status::INPUT_ERROR_SEEN;
    }

    pub(super) fn receive_frame(&mut self, frame: Frame, crossed: u16) {
        self.input.resets_in_a_row = 0;
        if self.input.state == State::ErrorStopped {
            return;
        }
        let checking = !self.has(control::CHECKING_OFF);
        let ackid = frame.ackid(self.idle);
        if frame.is_too_long() {
            self.input_error(detect::TOO_LONG, cause::OTHER, Capture::Frame(&frame));
        } else if checking && !frame.is_intact() {
            self.input_error(
                detect::PACKET_CRC,
                cause::PACKET_CRC,
                Capture::Frame(&frame),
            );
        } else if self.input.state == State::RetryStopped {
            // The sender will send it again after its restart-from-retry.
        } else if checking && ackid != self.input.expected {
            self.input_error(
                detect::PACKET_ACKID,
                cause::WRONG_ACKID,
                Capture::Frame(&frame),
            );
        } else if self.has(control::LOCKOUT) {
            self.refuse(cause::OTHER);
        } else if !self.has(control::INPUT_ENABLE) && !frame.is_maintenance() {
            self.refuse(cause::ONLY_MAINTENANCE);
        } else if self.stalled || frame.priority() < self.input.lowest_priority {
            self.input.state = State::RetryStopped;
            self.send_symbol(Answer::Retry { ackid }.into());
        } else {
            if self.profile.checking_off == CheckingOff::Resynchronises {
                self.input.expected = ackid;
            }
            self.input.expected = self.idle.ackid_plus(self.input.expected, 1);
            self.counters.received += 1;
            self.send_symbol(Answer::Accepted { ackid }.into());
            self.actions.push_back(Action::Deliver(frame, crossed));
        }
    }

    pub(super) fn receive_symbol(&mut self, bits: u64) {
        let Some(Symbol { answer, order }) = Symbol::decode(bits, self.idle) else {
            self.input.resets_in_a_row = 0;
            return self.input_error(
                detect::CORRUPT_SYMBOL,
                cause::SYMBOL_CRC,
                Capture::Symbol(bits),
            );
        };
        if answer != Answer::Status || !matches!(order, Order::ResetDevice | Order::Nothing) {
            self.input.resets_in_a_row = 0;
        }
        self.receive_answer(answer, Capture::Symbol(bits));
        match order {
            Order::RestartFromRetry if self.input.state == State::RetryStopped => {
                self.input.resume()
            }
            Order::InputStatus => {
                let (ackid, status) = (self.input.expected, self.input.state as u8);
                self.send_symbol(Answer::LinkResponse { ackid, status }.into());
                self.input.resume();
            }
            Order::ResetDevice => self.receive_reset_request(),
            Order::RestartFromRetry | Order::Nothing => {}
        }
    }

    fn receive_reset_request(&mut self) {
        self.counters.reset_requests += 1;
        self.input.resets_in_a_row = (self.input.resets_in_a_row + 1) % 4;
        if self.input.resets_in_a_row == 0 {
            self.notify(Notice::ResetRequested);
        }
    }

    fn input_error(&mut self, bit: u32, cause: u8, capture: Capture) {
        self.detect(bit, capture);
        if self.input.state != State::ErrorStopped {
            self.refuse(cause);
        }
    }

    fn refuse(&mut self, cause: u8) {
        self.stop_input();
        self.send_symbol(Answer::NotAccepted { cause }.into());
    }
}
