// SPDX-License-Identifier: GPL-2.0

//! One attempt to bring both directions of a trained link back into step.
//!
//! Our output is repaired with control symbols alone. The partner's output needs writes to its
//! registers, which are made only after a read has shown that nothing less will do.

use super::{bump, contact::is_at_rest, Context, Phase, Recovery, DOWN_POLL, SHORT_POLL};
use crate::{
    partner::{self, Silent},
    regs::{self, control, link, status},
    AckIds, Cause, Failure, Micros, Partner, Registers, Setting,
};

/// A read that noise swallows ties a unit up for the life of an answer, and a control symbol costs
/// nothing. So this many have to get through first, which is about the bits of a few reads.
const SOUNDINGS: u8 = 15;

impl Recovery {
    pub(super) fn attempt(&mut self, cx: &Context<'_>) -> u32 {
        if cx.until(self.strays_until).is_some() {
            return self.enter(Phase::Backoff {
                until: self.strays_until,
            });
        }
        self.lower_fence(cx.port, cx.settings);
        self.adopt_answered_id(cx);
        self.aim(cx);
        // Draining would cost a card that boots from this port its answers.
        if self.is_in_step || !self.may_repair(cx.settings) {
            return self.enter(Phase::Verify { realigned: false });
        }
        if self.report.failure == Failure::RecoveryOff {
            // Traffic has been let through so far, and has to stop first.
            return self.begin(self.report.cause, Phase::Attempt, cx.now);
        }
        // A link that has only been interrupted is most likely still in step.
        let is_back = self.report.cause == Cause::LinkDown && self.attempts == 0;
        let asked = cx.port.ack_ids();
        if !is_back || !is_at_rest(cx.port, asked) {
            return self.drain(cx);
        }
        cx.port.send_link_request(link::INPUT_STATUS);
        let deadline = cx.symbol_deadline();
        self.enter(Phase::Compare { deadline, asked })
    }

    /// Goes straight to the read if there is nothing to drain, to renumber or to restart.
    pub(super) fn compare(&mut self, cx: &Context<'_>, deadline: Micros, asked: AckIds) -> u32 {
        let Some(expected) = cx.port.take_link_response() else {
            return self.await_symbol(cx, deadline);
        };
        let ours = cx.port.ack_ids();
        if expected != asked.outbound || expected != ours.outbound || !is_at_rest(cx.port, ours) {
            return self.drain(cx);
        }
        self.judge_output(ours, expected);
        self.enter(Phase::Verify { realigned: false })
    }

    fn drain(&mut self, cx: &Context<'_>) -> u32 {
        cx.port.set_draining(true);
        self.enter(Phase::Settle {
            until: cx.after(cx.link_timeout() + SHORT_POLL),
        })
    }

    pub(super) fn ask(&mut self, cx: &Context<'_>) -> u32 {
        self.ask_with(cx, SOUNDINGS)
    }

    fn ask_with(&mut self, cx: &Context<'_>, soundings: u8) -> u32 {
        let (deadline, asked) = (cx.symbol_deadline(), cx.port.ack_ids());
        cx.port.send_link_request(link::INPUT_STATUS);
        self.enter(Phase::Align {
            deadline,
            asked,
            soundings,
        })
    }

    pub(super) fn sound(&mut self, cx: &Context<'_>, deadline: Micros, left: u8) -> u32 {
        match cx.port.take_link_response() {
            Some(_) => self.ask_with(cx, left - 1),
            None => self.await_symbol(cx, deadline),
        }
    }

    pub(super) fn align(&mut self, cx: &Context<'_>, deadline: Micros, asked: AckIds) -> u32 {
        let Some(expected) = cx.port.take_link_response() else {
            return self.await_symbol(cx, deadline);
        };

        // Both ackIDs share a register, so no packet may arrive between reading and writing it.
        cx.port.change_control(0, control::LOCKOUT);
        let ours = cx.port.ack_ids();
        // An output that cannot be drained may have gone on since the partner answered. It is in
        // step then, and a write would renumber packets that have arrived.
        let is_running = ours.outstanding != asked.outstanding
            && cx.port.get(regs::STATUS) & status::OUTPUT_STOPPED == 0;
        let taken = is_running || {
            self.judge_output(ours, expected);
            let inbound = self.guess_inbound(ours, expected);
            let ids = cx.port.numbering().idle(inbound, expected);
            cx.port.set_ack_ids(ids);
            cx.port.ack_ids().outbound == ids.outbound
        };
        cx.port.change_control(control::LOCKOUT, 0);
        if !taken {
            return self.fail(cx, Failure::AckIdRefused);
        }

        cx.port.set_draining(false);
        cx.port.send_link_request(link::INPUT_STATUS);
        self.phase = Phase::Restart {
            deadline: cx.symbol_deadline(),
        };
        SHORT_POLL
    }

    /// The ackID that the partner will send next, which no control symbol reveals.
    ///
    /// A partner that was reset has zero both ways. One that kept running through our reboot has
    /// the same number both ways as long as every request had its response.
    fn guess_inbound(&self, ours: AckIds, expected: u32) -> u32 {
        let restarted = expected == 0 || !self.has_been_up;
        if restarted && expected != ours.outbound {
            expected
        } else {
            ours.inbound
        }
    }

    pub(super) fn restart(&mut self, cx: &Context<'_>, deadline: Micros) -> u32 {
        match cx.port.take_link_response() {
            // Each read that is lost ties a unit up.
            Some(_) if core::mem::take(&mut self.found_silent) && self.report.partner.is_some() => {
                self.begin_realign(cx, cx.port.ack_ids().inbound)
            }
            Some(_) => self.enter(Phase::Verify { realigned: false }),
            None => self.await_symbol(cx, deadline),
        }
    }

    pub(super) fn await_symbol(&mut self, cx: &Context<'_>, deadline: Micros) -> u32 {
        match cx.until(deadline) {
            Some(_) => SHORT_POLL,
            None => self.fail(cx, Failure::NoLinkResponse),
        }
    }

    pub(super) fn verify(&mut self, cx: &Context<'_>, realigned: bool) -> u32 {
        let before = cx.port.ack_ids();
        let is_first = self.may_repair(cx.settings) && core::mem::take(&mut self.is_stranger);
        let learnt = if is_first {
            Self::meet(cx)
        } else {
            Partner::learn(cx.port, cx.remote)
        };
        match (learnt, self.report.partner) {
            // That proves nothing yet about the ackIDs.
            (Ok(learnt), known) if is_first => {
                self.report.partner = learnt.or(known);
                self.doubts_output = true;
                self.enter(Phase::Verify { realigned })
            }
            (Ok(learnt), known) => {
                let owes_clearing = realigned && known.is_some_and(|it| it.settings().is_none());
                // If the link has just failed again, the next step finds out.
                if let Some(partner) = learnt.filter(|_| owes_clearing) {
                    let _ = partner.clear_status(cx.remote);
                }
                self.adopt_partner(cx, learnt);
                // Traffic may block the port again before a step can look at the switch.
                let _ = self.survey(cx);
                self.enter(Phase::Finish)
            }
            _ if self.may_have_other_id(cx, before, realigned) => self.enter(Phase::Unanswered {
                inbound: before.inbound,
            }),
            (Err(Silent), Some(_)) if !realigned && self.may_repair(cx.settings) => {
                self.begin_realign(cx, before.inbound)
            }
            (Err(Silent), _) => self.fail_in_silence(cx),
        }
    }

    /// Notes that the partner has answered, with its port if that could be told.
    pub(super) fn adopt_partner(&mut self, cx: &Context<'_>, learnt: Option<Partner>) {
        let micros = cx.settings.get(Setting::SwitchTimeToLive);
        if micros != 0 {
            // If the link has just failed again, the next step finds out.
            let _ = partner::set_time_to_live(cx.remote, micros, false);
        }
        if learnt.is_some_and(|it| !it.is_endpoint()) {
            // Any id that has answered is that of a device beyond it.
            (self.address, self.aimed_at) = Default::default();
            cx.remote.aim(None);
        }
        self.address.confirm(self.aimed_at);
        self.report.partner = learnt.or(Partner::given(cx.settings, None));
        self.report.unanswered = false;
        cx.port.stash(learnt.map_or(0, Partner::into_bits));
    }

    pub(super) fn fail_in_silence(&mut self, cx: &Context<'_>) -> u32 {
        let failure = match self.report.partner {
            _ if !self.may_repair(cx.settings) => Failure::RecoveryOff,
            None => Failure::PartnerUnknown,
            Some(_) => Failure::PartnerSilent,
        };
        self.fail(cx, failure)
    }

    fn begin_realign(&mut self, cx: &Context<'_>, inbound: u32) -> u32 {
        let deadline = cx.after(2 * cx.settings.answer_life());
        self.enter(Phase::Realign {
            deadline,
            inbound,
            outstanding: None,
        })
    }

    pub(super) fn realign(
        &mut self,
        cx: &Context<'_>,
        deadline: Micros,
        inbound: u32,
        outstanding: Option<u32>,
    ) -> u32 {
        let (ours, status) = (cx.port.ack_ids(), cx.port.get(regs::STATUS));
        // A switch that cannot send to us fills up, and retries our data until it can again.
        let is_blocked = outstanding == Some(ours.outstanding) && status & status::OUTPUT_HELD != 0;
        // A partner whose packets arrive needs no write, and ours needs an attempt if it has stopped.
        let is_pointless = ours.inbound != inbound || status & status::OUTPUT_STOPPED != 0;
        // Errors that stay recorded can hold an output. If clearing them is what is missing, the
        // lesser harm is to turn IDLE2 off where this link does not use it.
        let is_wide = cx.port.has_idle2() && status & status::IDLE2_ACTIVE != 0;
        let guess = self
            .has_realigned
            .then_some(u32::from(is_wide) * status::IDLE2_ENABLE);
        let insist = |it: Partner| it.with_settings(it.settings().or(guess));
        match self.report.partner.filter(|_| !is_pointless).map(insist) {
            Some(partner) if partner.realign(cx.port, cx.remote, is_blocked) => {
                bump(&mut self.tally.partner_realignments);
                self.has_realigned = true;
                self.phase = Phase::Verify { realigned: true };
                cx.link_timeout()
            }
            Some(_) if cx.until(deadline).is_some() => {
                self.phase = Phase::Realign {
                    deadline,
                    inbound,
                    outstanding: Some(ours.outstanding),
                };
                DOWN_POLL
            }
            _ => self.fail(cx, Failure::PartnerSilent),
        }
    }
}
