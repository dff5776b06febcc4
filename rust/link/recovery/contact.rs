// SPDX-License-Identifier: GPL-2.0

//! Gets an answer from a partner of which little is known, or does without one.

use super::{Context, Phase, Recovery, ENABLED};
use crate::{
    partner::Silent,
    regs::{self, control, status},
    AckIds, Cause, Micros, Partner, Port, Record, Registers, State,
};

impl Recovery {
    /// What has been learnt of the partner.
    pub fn record(&self) -> Record {
        Record {
            partner: self.report.partner,
            id: self.address.own(),
        }
    }

    /// Takes from `record`, which an earlier boot has left, whatever is not known yet.
    pub fn recall(&mut self, record: Record, now: Micros) {
        if self.report.state == State::Up && !self.report.unanswered {
            return;
        }
        let before = self.record();
        self.report.partner = before.partner.or(record.partner);
        if before.id.is_none() {
            self.address.confirm(record.id);
        }
        if self.record() != before {
            self.retry_with_news(now);
        }
    }

    /// Makes use of what has just been told about the partner.
    pub(super) fn retry_with_news(&mut self, now: Micros) {
        self.has_realigned = false;
        match self.phase {
            Phase::Watch { .. } if self.report.unanswered => {
                self.doubts_output = true;
                self.begin(Cause::NoResponse, Phase::Attempt, now);
            }
            Phase::Backoff { .. } | Phase::Fail => {
                // So that the partner's own id has the next turn.
                self.attempts += self.attempts % 2;
                self.phase = Phase::Backoff { until: 0 };
            }
            _ => {}
        }
    }

    /// Chooses the id for the requests of this attempt.
    pub(super) fn aim(&mut self, cx: &Context<'_>) {
        self.aimed_at = self.address.after(self.attempts);
        cx.remote.aim(self.aimed_at);
    }

    /// Adopts an id that has answered a client. Returns whether the partner is worth asking again.
    pub(super) fn adopt_answered_id(&mut self, cx: &Context<'_>) -> bool {
        let Some(id) = cx.remote.take_answered_id() else {
            return false;
        };
        let is_new = self.address.own() != Some(id);
        self.address.confirm(Some(id));
        self.aimed_at = Some(id);
        cx.remote.aim(self.aimed_at);
        is_new && self.report.unanswered
    }

    /// Asks the partner for its port, whichever ackID its answers carry.
    ///
    /// A partner that has run through our reboot sends an ackID that nothing reveals beforehand. One
    /// wrong guess stops its output until its registers are written, and where those are is just
    /// what has to be asked. So the port checks nothing for these few reads, and takes no data.
    pub(super) fn meet(cx: &Context<'_>) -> Result<Option<Partner>, Silent> {
        cx.port.change_control(ENABLED, control::CHECKING_OFF);
        let learnt = Partner::learn(cx.port, cx.remote);
        cx.port.change_control(control::CHECKING_OFF, ENABLED);
        learnt
    }

    /// Notes what the ackID that the partner `expected` says about its output.
    pub(super) fn judge_output(&mut self, ours: AckIds, expected: u32) {
        if expected == 0 && (ours.outbound != 0 || self.report.cause == Cause::LinkDown) {
            // It has been reset.
            self.doubts_output = false;
        } else if expected != ours.outbound && !self.has_been_up {
            // It has run through our reset.
            self.doubts_output = true;
        }
    }

    /// Whether a read that failed, `before` which we had these ackIDs, may only have had the wrong id.
    pub(super) fn may_have_other_id(
        &self,
        cx: &Context<'_>,
        before: AckIds,
        realigned: bool,
    ) -> bool {
        let heard = cx.port.ack_ids().inbound != before.inbound;
        let is_sound = |partner: Partner| partner.is_endpoint() && (heard || realigned);
        let has_tried_each_id = self.address.own().is_none() || self.attempts > 0;
        self.report.partner.is_none_or(is_sound) && has_tried_each_id && was_taken(cx.port, before)
    }

    /// Goes up with a partner that takes packets and does not answer, unless its output is in doubt.
    ///
    /// On the link, one that drops our requests looks the same as one whose output has stopped.
    pub(super) fn do_without_answer(&mut self, cx: &Context<'_>, inbound: u32) -> u32 {
        if self.doubts_output && cx.port.ack_ids().inbound == inbound {
            return self.fail_in_silence(cx);
        }
        (self.report.partner, self.report.unanswered) = (None, true);
        cx.port.stash(0);
        self.enter(Phase::Finish)
    }
}

/// Whether the partner has acknowledged a packet since we had the ackIDs `before`, with no error.
pub(super) fn was_taken(port: &dyn Port, before: AckIds) -> bool {
    let ours = port.ack_ids();
    ours.outbound != before.outbound && is_at_rest(port, ours)
}

/// Whether the port, whose ackIDs are `ours`, has no packet to send and nothing against sending one.
pub(super) fn is_at_rest(port: &dyn Port, ours: AckIds) -> bool {
    const TROUBLE: u32 = status::OUTPUT_HELD
        | status::INPUT_STOPPED
        | status::PORT_ERROR
        | status::FAILED
        | status::DROPPED;
    let status = port.get(regs::STATUS);
    ours.is_idle() && status::is_trained(status) && status & TROUBLE == 0 && !port.is_draining()
}
