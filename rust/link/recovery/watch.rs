// SPDX-License-Identifier: GPL-2.0

//! Finds out that a link with Port OK has stopped working.

use super::{contact::was_taken, Context, Phase, Recovery};
use crate::{
    partner::{self, Silent},
    regs::{self, control, link, status},
    survey::Trouble,
    AckIds, Alarms, Cause, Partner, Registers, Setting,
};

impl Recovery {
    pub(super) fn watch(
        &mut self,
        cx: &Context<'_>,
        status: u32,
        mut alarms: Alarms,
        seen: Option<AckIds>,
        asked: bool,
    ) -> u32 {
        if self.adopt_answered_id(cx) {
            if let Ok(learnt) = Partner::learn(cx.port, cx.remote) {
                self.adopt_partner(cx, learnt);
            }
            return self.enter(Phase::Watch {
                seen: None,
                asked: false,
            });
        }

        // The response is taken first: it counts only if no packet has left since the request.
        let expected = asked.then(|| cx.port.take_link_response());
        let ids = cx.port.ack_ids();
        let is_quiet = seen == Some(ids) && ids.is_idle();
        let mismatch = is_quiet && expected.flatten().is_some_and(|id| id != ids.outbound);
        let was_silent = core::mem::take(&mut self.found_silent);
        if self.report.unanswered {
            // Every read of such a partner times out, so that is no reason for another.
            alarms.doubt = alarms.refused;
        }
        alarms.doubt |= expected == Some(None);

        let retried = alarms.retries || status & status::OUTPUT_RETRIED != 0;
        let trouble = match (retried, alarms.doubt || cx.port.is_draining()) {
            (true, true) => Some(Trouble::Blocked),
            (false, true) => Some(Trouble::Failure),
            (true, false) => Some(Trouble::Retries),
            (false, false) => None,
        };
        if let Some(trouble) = trouble {
            self.survey.note(trouble, cx.now);
        }

        let is_sound = || {
            let takes_it = || self.report.unanswered && !alarms.refused && was_taken(cx.port, ids);
            !was_silent && (cx.remote.read(partner::IDENTITY).is_some() || takes_it())
        };
        if let Some(cause) = diagnose(cx, status, alarms, mismatch, is_sound) {
            let pause = self.begin(cause, Phase::Attempt, cx.now);
            self.found_silent = matches!(cause, Cause::NoResponse | Cause::InputStopped)
                && cx.port.get(regs::STATUS) & (status::OUTPUT_HELD | status::PORT_ERROR) == 0;
            return pause;
        }
        self.doubts_output = false;
        if self.should_retrain(cx) {
            return self.begin(Cause::Narrow, Phase::Disable, cx.now);
        }
        let width = self.report.width;
        self.note_width(cx);
        if self.report.width != width {
            // It has dropped and trained again since the last step.
            (self.report.cause, self.report.duration_us) = (Cause::LinkDown, 0);
        }
        if self.new_time_to_live {
            let micros = cx.settings.get(Setting::SwitchTimeToLive);
            self.new_time_to_live = partner::set_time_to_live(cx.remote, micros, true).is_err();
        }
        if self.survey(cx).is_err() {
            self.found_silent = true;
            return self.enter(Phase::Watch {
                seen: None,
                asked: false,
            });
        }

        // The reset of a partner leaves no trace on an idle link, so ask. This sends no packet.
        if is_quiet {
            cx.port.send_link_request(link::INPUT_STATUS);
        }
        self.phase = Phase::Watch {
            seen: Some(ids),
            asked: is_quiet,
        };
        self.watch_interval(cx)
    }

    pub(super) fn survey(&mut self, cx: &Context<'_>) -> Result<(), Silent> {
        match self.report.partner.filter(|_| self.may_repair(cx.settings)) {
            Some(switch) => self.survey.step(cx.remote, switch, cx.now),
            None => Ok(()),
        }
    }

    pub(super) fn watch_interval(&self, cx: &Context<'_>) -> u32 {
        let wanted = self
            .survey
            .pause(cx.now)
            .filter(|_| self.may_repair(cx.settings));
        wanted.unwrap_or(u32::MAX).min(cx.poll_interval())
    }
}

/// Why the link needs recovery, if it does. `is_sound` tries a read.
fn diagnose(
    cx: &Context<'_>,
    status: u32,
    alarms: Alarms,
    mismatch: bool,
    is_sound: impl FnOnce() -> bool,
) -> Option<Cause> {
    let stops = cx.settings.get(Setting::FailedPolicy) & control::STOP_ON_FAILED != 0;
    let certain = || {
        if alarms.failed && stops {
            Some(Cause::FailedThreshold)
        } else if alarms.port_error && mismatch {
            Some(Cause::AckIdMismatch)
        } else if alarms.port_error {
            Some(Cause::PortError)
        } else if cx.port.is_draining() {
            Some(if alarms.retries {
                Cause::RetryThreshold
            } else {
                Cause::Drained
            })
        } else {
            None
        }
    };

    // Hardware usually gets over these by itself, congestion causes retries, and a busy link looks
    // quiet after a multiple of 32 packets. Recovery discards packets, so it begins only if a read
    // fails.
    let suspect = if mismatch {
        Some(Cause::AckIdMismatch)
    } else if status & status::OUTPUT_STOPPED != 0 {
        Some(Cause::OutputStopped)
    } else if status & status::INPUT_STOPPED != 0 {
        Some(Cause::InputStopped)
    } else if alarms.retries {
        Some(Cause::RetryThreshold)
    } else if alarms.failed {
        Some(Cause::FailedThreshold)
    } else {
        alarms.doubt.then_some(Cause::NoResponse)
    };

    certain().or_else(|| suspect.filter(|_| !is_sound()))
}
