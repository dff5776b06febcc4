// SPDX-License-Identifier: GPL-2.0

//! The state machine that keeps a link working. `Documentation/recovery.md` has its diagram.

mod contact;
mod fence;
mod park;
mod resync;
mod retrain;
mod watch;

use crate::{
    address::Address,
    regs::{self, control, status},
    survey::Survey,
    AckIds, Alarms, Audit, Cause, Failure, Maintenance, Micros, Partner, Port, Registers, Report,
    Setting, Settings, State, StuckPort,
};

/// No interrupt announces Port OK, so a link that is down is polled this often.
const DOWN_POLL: u32 = 2_000;
/// The pause between two looks at something that takes hardware microseconds.
const SHORT_POLL: u32 = 20;
/// The attempts that fail before the link is called failed.
const QUIET_ATTEMPTS: u32 = 3;
/// The pause after the first failed attempt. It doubles with each further one.
const FIRST_BACKOFF: u32 = 250;
/// How often the pause doubles: to 512 ms.
const MAX_DOUBLINGS: u32 = 11;

const HELD: u32 = control::LOCKOUT | control::PORT_DISABLE;
const ENABLED: u32 = control::INPUT_ENABLE | control::OUTPUT_ENABLE;

named_enum! {
    /// What an operator can ask for, whether or not recovery is automatic.
    Request {
        /// Resynchronise the link.
        Recover = 0 => "recover",
        /// Train the lanes afresh, then resynchronise.
        Retrain = 1 => "retrain",
        /// Send reset-device to the partner, which resets all of it.
        ResetPartner = 2 => "reset-partner",
    }
}

/// What the next step does. Each wait ends at a time that its phase holds.
#[derive(Clone, Copy)]
enum Phase {
    /// Wait for Port OK, which is the only wait without an end. `resets` counts the next phase.
    Down { since: Micros, resets: u32 },
    /// Keep a port that is down disabled, so as to reset its lanes.
    Rouse { until: Micros, resets: u32 },
    /// Watch a working link. `seen` is from the last step; `asked` if that sent input-status.
    Watch { seen: Option<AckIds>, asked: bool },
    /// Begin an attempt.
    Attempt,
    /// Wait for the ackID that the partner expects, in the hope that it is that of `asked`, ours.
    Compare { deadline: Micros, asked: AckIds },
    /// Let the output drain and the acknowledges on their way arrive.
    Settle { until: Micros },
    /// Wait for the ackID that the partner expects, and adopt it. `asked` were ours before that.
    /// Before that, the partner has to answer `soundings` more times.
    Align {
        deadline: Micros,
        asked: AckIds,
        soundings: u8,
    },
    /// Wait for a second link-response, which restarts the output.
    Restart { deadline: Micros },
    /// Read the partner. `realigned` if its registers were written in this attempt.
    Verify { realigned: bool },
    /// Decide on a partner that took a read and gave no answer, once its errors have been collected.
    /// Our `inbound` ackID is from before that read.
    Unanswered { inbound: u32 },
    /// Wait for the chance to write the partner's ackIDs. Our `inbound` one has not moved, and
    /// `outstanding` is from the last step.
    Realign {
        deadline: Micros,
        inbound: u32,
        outstanding: Option<u32>,
    },
    /// Note the time after a read, which may have been long, and go up.
    Finish,
    /// Pause after a failed attempt, as from the next step.
    Fail,
    /// Wait for the next attempt.
    Backoff { until: Micros },
    /// Disable the port.
    Disable,
    /// Keep the port disabled, so that the partner notices.
    Disabled { until: Micros },
    /// Wait for Port OK after a retrain or a reset.
    Train { deadline: Micros },
    /// Lock the port out.
    Lock,
    /// Let the link fall quiet, so that nothing comes between the reset symbols.
    Locked { until: Micros },
    /// Wait for reset symbol number `sent` to leave.
    Reset { sent: u32, deadline: Micros },
}

impl Phase {
    fn name(self) -> &'static str {
        match self {
            Self::Down { .. } => "down",
            Self::Rouse { .. } => "rouse",
            Self::Watch { .. } => "watch",
            Self::Attempt => "attempt",
            Self::Compare { .. } => "compare",
            Self::Settle { .. } => "settle",
            Self::Align { .. } => "align",
            Self::Restart { .. } => "restart",
            Self::Verify { realigned: false } => "verify",
            Self::Verify { realigned: true } => "verify-realigned",
            Self::Unanswered { .. } => "unanswered",
            Self::Realign { .. } => "realign",
            Self::Finish => "finish",
            Self::Fail => "fail",
            Self::Backoff { .. } => "backoff",
            Self::Disable => "disable",
            Self::Disabled { .. } => "disabled",
            Self::Train { .. } => "train",
            Self::Lock => "lock",
            Self::Locked { .. } => "locked",
            Self::Reset { .. } => "reset",
        }
    }
}

/// Counts of what recovery has done. Each wraps.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
pub struct Tally {
    /// Times that the link came up again after it had been up.
    pub recoveries: u32,
    /// Attempts that failed with Port OK set.
    pub failed_attempts: u32,
    /// Times that Port OK was found gone.
    pub link_downs: u32,
    /// Times that the controller was found reset.
    pub local_resets: u32,
    /// Times that the lanes were trained afresh.
    pub retrains: u32,
    /// Times that the partner's ackIDs were written.
    pub partner_realignments: u32,
    /// Times that reset-device was sent.
    pub partner_resets: u32,
}

fn bump(count: &mut u32) {
    *count = count.wrapping_add(1);
}

/// What one step works with.
struct Context<'a> {
    port: &'a dyn Port,
    remote: &'a dyn Maintenance,
    settings: &'a Settings,
    now: Micros,
}

impl Context<'_> {
    fn after(&self, micros: u32) -> Micros {
        self.now.saturating_add(micros.into())
    }

    /// The time left until `time`, if there is any.
    fn until(&self, time: Micros) -> Option<u32> {
        (self.now < time).then(|| u32::try_from(time - self.now).unwrap_or(u32::MAX))
    }

    fn link_timeout(&self) -> u32 {
        self.settings.get(Setting::LinkTimeout)
    }

    /// When a control symbol sent now is given up. Hardware may have one of its own to finish.
    fn symbol_deadline(&self) -> Micros {
        self.after(2 * self.link_timeout() + 100)
    }

    fn poll_interval(&self) -> u32 {
        self.settings.get(Setting::PollInterval) * 1000
    }
}

/// The recovery of one port.
pub struct Recovery {
    phase: Phase,
    report: Report,
    tally: Tally,
    /// When the present recovery began.
    began: Micros,
    /// Attempts that have failed since then.
    attempts: u32,
    /// Retrains since the link last had its full width.
    retrains: u32,
    /// An operator asked for the present recovery.
    requested: bool,
    has_been_up: bool,
    /// An operator has changed the switch's time-to-live, and the switch has yet to be told.
    new_time_to_live: bool,
    /// Until then an answer may come to a request that the hardware has forgotten.
    strays_until: Micros,
    fenced: bool,
    /// The last read had no answer. It is not repeated, since each that is lost ties a unit up.
    found_silent: bool,
    /// Nothing has been asked of the partner since the controller was reset.
    is_stranger: bool,
    /// Probe has found the link serving others, and it has not failed since. So it is left alone.
    is_in_step: bool,
    /// The partner's output may have stopped, so its silence is no sign of an id of its own.
    doubts_output: bool,
    /// The partner's ackIDs have been written since the link was last up, or the partner named.
    has_realigned: bool,
    address: Address,
    /// The id to which requests for the partner go now.
    aimed_at: Option<u16>,
    survey: Survey,
}

impl Recovery {
    /// Takes the port over, in whatever state it was left.
    pub fn new(port: &dyn Port, settings: &Settings) -> Self {
        settings.apply(port);
        release(port);
        let stashed = Partner::from_bits(port.stashed());
        Self {
            phase: Phase::Down {
                since: 0,
                resets: 0,
            },
            report: Report {
                cause: Cause::Probe,
                partner: Partner::given(settings, stashed).or(stashed),
                ..Report::default()
            },
            tally: Tally::default(),
            began: 0,
            attempts: 0,
            retrains: 0,
            requested: false,
            has_been_up: false,
            new_time_to_live: false,
            strays_until: 0,
            fenced: false,
            found_silent: false,
            is_stranger: stashed.is_none() && !port.was_found_serving(),
            is_in_step: port.was_found_serving(),
            doubts_output: false,
            has_realigned: false,
            address: Address::default(),
            aimed_at: None,
            survey: Survey::default(),
        }
    }

    /// Gives the port up, even in mid-procedure: enabled, and with its error interrupts masked.
    pub fn stop(&mut self, port: &dyn Port, remote: &dyn Maintenance, settings: &Settings) {
        self.lower_fence(port, settings);
        if let (State::Up, Some(switch)) = (self.report.state, self.report.partner) {
            let _ = self.survey.unlock_all(remote, switch);
        }
        for source in crate::storm::Source::ALL {
            source.mask(port);
        }
        release(port);
    }

    /// The state of the link. Traffic must follow [`Report::allows_traffic`] between steps.
    pub fn report(&self) -> Report {
        self.report
    }

    /// The name of the next step, for tracing.
    pub fn phase(&self) -> &'static str {
        self.phase.name()
    }

    /// What has been done so far.
    pub fn tally(&self) -> Tally {
        self.tally
    }

    /// Returns and forgets a port of the partner's whose packets have been dropped.
    pub fn take_stuck_port(&mut self) -> Option<StuckPort> {
        self.survey.take_dropped()
    }

    /// Whether a request that has failed may still be waiting in the switch, for a stalled port.
    pub fn switch_may_hold(&self, settings: &Settings, now: Micros) -> bool {
        self.report.partner.is_some() && self.may_repair(settings) && self.survey.may_hold(now)
    }

    /// Has a later step look at the switch's [empty slots](Self::empty_slots) again.
    pub fn ask_about_slots(&mut self) {
        self.survey.owes_look = true;
    }

    /// A bit for each port of the switch that has no link. Its card may have answers to come.
    ///
    /// Gives `None` until a look that was asked for has been made.
    pub fn empty_slots(&self, settings: &Settings) -> Option<u32> {
        match self.report.partner {
            Some(_) if self.may_repair(settings) => self.survey.empty_slots(),
            _ => Some(0),
        }
    }

    /// Puts back the port's settings, and the time-outs that it shares.
    pub fn audit(&self, port: &dyn Port, settings: &Settings, audit: &mut Audit) {
        if !self.fenced || port.shares_timer() {
            settings.keep_timers(port, audit);
        }
        settings.keep_own(port, audit);
        if self.leaves_port_open() {
            audit.keep(
                port,
                port.layout().offset(regs::CONTROL),
                HELD | ENABLED,
                ENABLED,
            );
        }
    }

    fn leaves_port_open(&self) -> bool {
        matches!(
            self.phase,
            Phase::Watch { .. } | Phase::Down { .. } | Phase::Backoff { .. }
        )
    }

    /// Returns whether somebody else has shut the port. A step would undo that, and tell nobody.
    pub fn needs_audit(&self, port: &dyn Port) -> bool {
        self.leaves_port_open() && port.get(regs::CONTROL) & (HELD | ENABLED) != ENABLED
    }

    /// Applies `settings`, in which `changed` has a new value.
    pub fn reconfigure(
        &mut self,
        port: &dyn Port,
        settings: &Settings,
        changed: Setting,
        now: Micros,
    ) {
        settings.apply(port);
        if changed == Setting::WidthOverride {
            self.request(port, settings, Request::Retrain, now);
        }
        self.new_time_to_live |= changed == Setting::SwitchTimeToLive;
        // The operator knows better than what was learnt before a cable was moved.
        let is_partner = matches!(
            changed,
            Setting::PartnerPort | Setting::PartnerBlock | Setting::PartnerMap
        );
        let given = Partner::given(settings, self.report.partner).filter(|_| is_partner);
        if given.is_some() && (self.report.state != State::Up || self.report.unanswered) {
            self.report.partner = given;
            self.retry_with_news(now);
        }
        if let Phase::Backoff { until } = &mut self.phase {
            *until = 0;
        }
    }

    /// Abandons what is being done for `request`, which begins with the next step.
    pub fn request(&mut self, port: &dyn Port, settings: &Settings, request: Request, now: Micros) {
        self.lower_fence(port, settings);
        release(port);
        let (cause, phase) = match request {
            Request::Recover => (Cause::Request, Phase::Attempt),
            Request::Retrain => (Cause::Request, Phase::Disable),
            Request::ResetPartner => (Cause::PartnerReset, Phase::Lock),
        };
        self.requested = true;
        self.begin(cause, phase, now);
    }

    /// Does what is due at `now`, and returns the microseconds until the next step.
    ///
    /// A step that comes early is harmless. [`Health::poll`](crate::Health::poll) must precede
    /// each: it supplies `alarms`, and clears the status bits that would keep the port stopped.
    pub fn step(
        &mut self,
        port: &dyn Port,
        remote: &dyn Maintenance,
        settings: &Settings,
        alarms: Alarms,
        now: Micros,
    ) -> u32 {
        let cx = &Context {
            port,
            remote,
            settings,
            now,
        };
        self.doubts_output |= alarms.refused;
        let pause = self.advance(cx, alarms);
        self.raise_fence(cx);
        pause
    }

    fn advance(&mut self, cx: &Context<'_>, alarms: Alarms) -> u32 {
        let (port, now) = (cx.port, cx.now);
        if alarms.reset {
            cx.settings.apply(port);
            bump(&mut self.tally.local_resets);
            self.outwait_answers(cx);
            self.begin(Cause::LocalReset, Phase::Attempt, now);
            return self.await_training(cx);
        }

        let status = port.get(regs::STATUS);
        let trained = status::is_trained(status);
        match self.phase {
            Phase::Disable => self.disable(cx),
            Phase::Disabled { until } => cx.until(until).unwrap_or_else(|| self.enable(cx)),
            Phase::Train { deadline } => self.train(cx, trained, deadline),
            Phase::Reset { sent, deadline } => self.reset(cx, trained, sent, deadline),
            Phase::Rouse { until, resets } => {
                cx.until(until).unwrap_or_else(|| self.rouse(cx, resets))
            }
            Phase::Down { since, resets } if !trained => self.await_partner(cx, since, resets),
            _ if !trained => self.go_down(cx),
            Phase::Down { .. } => self.begin(self.report.cause, Phase::Attempt, now),
            Phase::Watch { seen, asked } => self.watch(cx, status, alarms, seen, asked),
            Phase::Attempt => self.attempt(cx),
            Phase::Compare { deadline, asked } => self.compare(cx, deadline, asked),
            Phase::Settle { until } => cx.until(until).unwrap_or_else(|| self.ask(cx)),
            Phase::Align {
                deadline,
                soundings: left @ 1..,
                ..
            } => self.sound(cx, deadline, left),
            Phase::Align {
                deadline, asked, ..
            } => self.align(cx, deadline, asked),
            Phase::Restart { deadline } => self.restart(cx, deadline),
            Phase::Verify { realigned } => self.verify(cx, realigned),
            Phase::Unanswered { inbound } => self.do_without_answer(cx, inbound),
            Phase::Realign {
                deadline,
                inbound,
                outstanding,
            } => self.realign(cx, deadline, inbound, outstanding),
            Phase::Finish => self.finish(cx),
            Phase::Fail => {
                let pause = FIRST_BACKOFF << self.attempts.saturating_sub(1).min(MAX_DOUBLINGS);
                self.enter(Phase::Backoff {
                    until: cx.after(pause),
                })
            }
            Phase::Backoff { until } => match cx.until(until) {
                Some(left) => left.min(cx.poll_interval()),
                None => self.enter(Phase::Attempt),
            },
            Phase::Lock => self.lock(cx),
            Phase::Locked { until } => cx.until(until).unwrap_or_else(|| self.begin_reset(cx)),
        }
    }

    /// Keeps the link from going up while an answer to an earlier request may still come.
    fn outwait_answers(&mut self, cx: &Context<'_>) {
        self.strays_until = cx.after(cx.settings.answer_life());
    }

    /// Moves to `phase`, whose step is due at once.
    fn enter(&mut self, phase: Phase) -> u32 {
        self.phase = phase;
        0
    }

    fn set_state(&mut self, state: State, failure: Failure) {
        self.report.state = state;
        self.report.failure = failure;
        self.report.width = None;
        self.report.narrow = false;
    }

    fn may_repair(&self, settings: &Settings) -> bool {
        self.requested || settings.get(Setting::AutoRecovery) != 0
    }

    /// Begins a recovery. The port is left alone until the next step, when traffic has stopped.
    fn begin(&mut self, cause: Cause, phase: Phase, now: Micros) -> u32 {
        self.set_state(State::Recovering, Failure::None);
        self.is_in_step &= cause == Cause::Probe;
        self.report.cause = cause;
        self.began = now;
        self.attempts = 0;
        self.found_silent = false;
        self.enter(phase)
    }

    fn go_down(&mut self, cx: &Context<'_>) -> u32 {
        release(cx.port);
        bump(&mut self.tally.link_downs);
        self.is_in_step = false;
        if self.report.state != State::Recovering {
            self.report.cause = Cause::LinkDown;
        }
        self.set_state(State::Down, Failure::None);
        self.requested = false;
        self.phase = Phase::Down {
            since: cx.now,
            resets: 0,
        };
        DOWN_POLL
    }

    fn fail(&mut self, cx: &Context<'_>, failure: Failure) -> u32 {
        bump(&mut self.tally.failed_attempts);
        self.is_in_step = false;
        self.attempts = self.attempts.saturating_add(1);
        if failure != Failure::RecoveryOff {
            release(cx.port);
        }
        if self.attempts >= QUIET_ATTEMPTS || failure == Failure::RecoveryOff {
            self.set_state(State::Failed, failure);
            self.requested = false;
        }
        self.enter(Phase::Fail)
    }

    fn finish(&mut self, cx: &Context<'_>) -> u32 {
        if self.should_retrain(cx) {
            return self.enter(Phase::Disable);
        }
        if core::mem::replace(&mut self.has_been_up, true) {
            bump(&mut self.tally.recoveries);
        }
        self.set_state(State::Up, Failure::None);
        self.note_width(cx);
        let duration = cx.now.saturating_sub(self.began);
        self.report.duration_us = duration.try_into().unwrap_or(u32::MAX);
        (self.requested, self.found_silent, self.has_realigned) = (false, false, false);
        self.doubts_output = false;
        self.phase = Phase::Watch {
            seen: None,
            asked: false,
        };
        self.watch_interval(cx)
    }
}

/// Undoes everything that a procedure does to hold the port still.
fn release(port: &dyn Port) {
    port.set_draining(false);
    port.change_control(HELD, ENABLED);
}
