// SPDX-License-Identifier: GPL-2.0

//! What the sending side does with the partner's answers, or without them.

use super::state::errors::Capture;
use super::state::recovery::{Request, State};
use super::{Notice, Port, control, detect, status};
use crate::{Answer, Order, Time};

const RESPONSE_VALID: u32 = 0x8000_0000;

impl Port {
    /// Gives [`Notice::RetryLimit`] at each `limit` retries in a row; 0 never does.
    pub fn set_retry_limit(&mut self, limit: u32) {
        self.output.recovery.retry_limit = limit;
    }

    /// Stops the output with no link-request under way, so that it stays stopped.
    pub(crate) fn stop_output(&mut self) {
        self.sticky |= status::OUTPUT_ERROR_SEEN;
        let recovery = &mut self.output.recovery;
        (recovery.state, recovery.request) = (State::ErrorStopped, Request::None);
    }

    /// Renumbers both directions. Unacknowledged packets are sent again under their new ackIDs.
    pub(crate) fn force_ackids(&mut self, inbound: u8, outbound: u8) {
        self.input.expected = inbound;
        self.output.rewind();
        self.output.outstanding = outbound;
        self.output.recovery.resume();
    }

    /// Carries out a write to the link request register.
    pub(super) fn request_by_software(&mut self, command: u32) {
        match command {
            3 if self.is_up() => {
                for _ in 0..self.profile.resets_per_request {
                    self.send_symbol(Order::ResetDevice.into());
                }
                self.link_response = RESPONSE_VALID;
            }
            4 if self.is_up() => {
                self.output.recovery.software_asked = true;
                self.output.recovery.request = Request::Due;
            }
            _ => {}
        }
    }

    /// Whatever was on the wire is gone, and only the partner knows how much of it arrived.
    pub(super) fn lose_link(&mut self) {
        let recovery = &mut self.output.recovery;
        (recovery.unanswered, recovery.software_asked) = (0, false);
        if recovery.request != Request::None {
            recovery.request = Request::Due;
        }
        if recovery.state == State::Ok && !self.output.window.is_empty() {
            self.start_recovery();
        }
    }

    /// When the acknowledge or link-response that is awaited will be late.
    pub(super) fn link_deadline(&self) -> Option<Time> {
        let since = match (self.output.recovery.state, self.output.recovery.request) {
            (_, Request::SentAt(time)) => time,
            (State::Ok, Request::None) => self.output.window.front()?.sent_at,
            _ => return None,
        };
        Some(since + self.link_timeout?)
    }

    pub(super) fn run_recovery(&mut self) {
        if self.link_deadline().is_some_and(|time| time <= self.now) {
            self.detect(detect::LINK_TIMEOUT, Capture::Nothing);
            match self.output.recovery.request {
                Request::None => self.start_recovery(),
                _ => self.give_up(),
            }
        }
        if self.output.recovery.request == Request::Due && self.is_up() {
            self.send_symbol(Order::InputStatus.into());
            self.output.recovery.request = Request::SentAt(self.wire_free_at());
            self.output.recovery.unanswered += 1;
        }
    }

    pub(super) fn receive_answer(&mut self, answer: Answer, capture: Capture) {
        let running = self.output.recovery.state == State::Ok;
        match answer {
            Answer::Accepted { ackid } | Answer::Retry { ackid } if running => {
                if self.output.window.is_empty() {
                    self.output_error(detect::UNSOLICITED_ACK, capture);
                } else if ackid != self.output.outstanding {
                    self.output_error(detect::ACK_ACKID, capture);
                } else if answer == (Answer::Accepted { ackid }) {
                    self.retire(1, true);
                } else {
                    self.retry();
                }
            }
            Answer::NotAccepted { .. } => {
                self.output.recovery.refused = true;
                self.output
                    .recovery
                    .count_refusal(self.now, self.fabric_links);
                self.output_error(detect::NOT_ACCEPTED, capture);
            }
            Answer::LinkResponse { ackid, status } => self.receive_response(ackid, status, capture),
            _ => {}
        }
    }

    fn retry(&mut self) {
        self.sticky |= status::OUTPUT_RETRY_SEEN;
        self.counters.retries += 1;
        self.output.rewind();
        self.send_symbol(Order::RestartFromRetry.into());
        let recovery = &mut self.output.recovery;
        recovery.count_refusal(self.now, self.fabric_links);
        recovery.retries_in_a_row = recovery.retries_in_a_row.saturating_add(1);
        if recovery
            .retries_in_a_row
            .is_multiple_of(recovery.retry_limit)
        {
            self.notify(Notice::RetryLimit);
        }
    }

    fn output_error(&mut self, bit: u32, capture: Capture) {
        self.detect(bit, capture);
        if self.output.recovery.state != State::Stuck {
            self.start_recovery();
        }
    }

    fn start_recovery(&mut self) {
        self.sticky |= status::OUTPUT_ERROR_SEEN;
        let recovery = &mut self.output.recovery;
        recovery.state = State::ErrorStopped;
        if recovery.request == Request::None {
            recovery.request = Request::Due;
        }
    }

    fn give_up(&mut self) {
        self.sticky |= status::OUTPUT_ERROR_SEEN | status::PORT_ERROR;
        let recovery = &mut self.output.recovery;
        (recovery.state, recovery.request) = (State::Stuck, Request::None);
        self.notify(Notice::PortError);
    }

    fn receive_response(&mut self, ackid: u8, link_status: u8, capture: Capture) {
        let recovery = &mut self.output.recovery;
        let Some(unanswered) = recovery.unanswered.checked_sub(1) else {
            return self.detect(detect::PROTOCOL, capture);
        };
        recovery.unanswered = unanswered;
        if std::mem::take(&mut recovery.software_asked) {
            self.link_response = RESPONSE_VALID | u32::from(ackid) << 5 | u32::from(link_status);
        }
        if !matches!(recovery.request, Request::SentAt(_)) {
            return;
        }
        let arrived =
            usize::from(ackid.wrapping_sub(self.output.outstanding) & self.idle.largest_ackid());
        if arrived > self.output.window.len() {
            self.detect(detect::ACKID_NOT_OUTSTANDING, capture);
            return self.give_up();
        }
        self.retire(arrived, true);
        if self.drops_refused_packet()
            && let Some(entry) = self.output.window.pop_front()
        {
            self.release(entry, false);
        }
        self.output.rewind();
        self.output.recovery.resume();
    }

    fn drops_refused_packet(&self) -> bool {
        self.output.recovery.refused && self.has(control::DROP_PACKETS) && self.errors.is_failing()
    }
}
