// SPDX-License-Identifier: GPL-2.0

//! What an operator can set, with ranges, defaults and text forms.

use crate::{
    errors,
    regs::{self, control},
    Map,
};
use core::fmt;

named_enum! {
    /// One setting of a port. `Documentation/ABI/sysfs-class-rapidio-srio` describes each.
    Setting {
        /// Whether the link is repaired without being asked.
        AutoRecovery = 0 => "auto_recovery",
        /// The physical errors that raise the error rate and are captured.
        CountedErrors = 1 => "counted_errors",
        /// The logical and transport errors that interrupt and are captured.
        InterruptErrors = 2 => "interrupt_errors",
        /// The error rate that gives a warning.
        DegradedThreshold = 3 => "degraded_threshold",
        /// The error rate at which the link has failed.
        FailedThreshold = 4 => "failed_threshold",
        /// How often the error rate falls by one.
        LeakPeriod = 5 => "leak_period_ms",
        /// The link retries in a row that raise an alarm.
        RetryThreshold = 6 => "retry_threshold",
        /// The time allowed for an acknowledge or a link-response.
        LinkTimeout = 7 => "link_timeout_us",
        /// The time allowed for a response.
        ResponseTimeout = 8 => "response_timeout_us",
        /// The time allowed for a packet to leave.
        TimeToLive = 9 => "time_to_live_us",
        /// What the output does at the failed threshold.
        FailedPolicy = 10 => "failed_policy",
        /// The lane to which the link is confined.
        WidthOverride = 11 => "width_override",
        /// How often a narrow link is retrained.
        RetrainLimit = 12 => "retrain_limit",
        /// How often a working link is looked at.
        PollInterval = 13 => "poll_interval_ms",
        /// The partner's number for its port on this link.
        PartnerPort = 14 => "partner_port",
        /// The offset of the partner's LP-Serial block.
        PartnerBlock = 15 => "partner_block",
        /// How long a partner that is a switch keeps a packet that it cannot send.
        SwitchTimeToLive = 16 => "switch_time_to_live_us",
        /// The register map of the partner's LP-Serial block.
        PartnerMap = 17 => "partner_map",
    }
}

/// The value of a partner setting that has not been given.
pub const UNKNOWN: u32 = u32::MAX;

const LEAK_PERIODS: [u32; 8] = [1, 10, 100, 1_000, 10_000, 100_000, 1_000_000, 10_000_000];
pub(crate) const DRAIN: u32 = control::STOP_ON_FAILED | control::DROP_PACKETS;

/// How many response time-outs after its request an answer is still reckoned with: its own, ten
/// more, and one for the way.
const ANSWER_LIFE: u32 = 12;

fn logical_errors() -> u32 {
    errors::mask(errors::LOGICAL) | errors::VENDOR_BITS
}

impl Setting {
    /// Whether the ports of a controller share the register behind this setting.
    pub fn is_shared(self) -> bool {
        use Setting::*;
        matches!(
            self,
            InterruptErrors | RetryThreshold | LinkTimeout | ResponseTimeout
        )
    }

    fn default(self) -> u32 {
        match self {
            Self::AutoRecovery => 1,
            Self::CountedErrors => errors::mask(errors::PHYSICAL),
            Self::InterruptErrors => logical_errors() & !errors::RETRY_LIMIT,
            Self::DegradedThreshold => 64,
            Self::FailedThreshold | Self::RetryThreshold => 255,
            Self::LeakPeriod | Self::PollInterval => 10,
            Self::LinkTimeout => 50,
            // Twice what a slow device may take, since the fabric may be congested too.
            Self::ResponseTimeout => 10_000,
            Self::TimeToLive => 20_000,
            // It would apply to the traffic of other cards too.
            Self::SwitchTimeToLive => 0,
            Self::FailedPolicy => DRAIN,
            Self::WidthOverride => 0,
            Self::RetrainLimit => 3,
            Self::PartnerPort | Self::PartnerBlock | Self::PartnerMap => UNKNOWN,
        }
    }

    /// The values that are written as a word.
    fn words(self) -> &'static [(&'static str, u32)] {
        match self {
            Self::FailedPolicy => &[
                ("keep-trying", 0),
                ("drop", control::DROP_PACKETS),
                ("stop", control::STOP_ON_FAILED),
                ("drain", DRAIN),
            ],
            Self::WidthOverride => &[("auto", 0), ("lane0", 2), ("lane2", 3)],
            Self::PartnerPort | Self::PartnerBlock | Self::PartnerMap => &[("unknown", UNKNOWN)],
            _ => &[],
        }
    }

    /// Whether `value` may be written as a number.
    fn allows(self, value: u32) -> bool {
        match self {
            Self::AutoRecovery => value <= 1,
            Self::CountedErrors => value & !self.default() == 0,
            Self::InterruptErrors => value & !logical_errors() == 0,
            Self::DegradedThreshold | Self::FailedThreshold => value <= 255,
            Self::RetryThreshold | Self::PartnerPort => value <= 255,
            Self::LeakPeriod => value == 0 || LEAK_PERIODS.contains(&value),
            Self::LinkTimeout => (10..=50_000).contains(&value),
            Self::ResponseTimeout => (100..=100_000).contains(&value),
            Self::TimeToLive => (20..=100_000).contains(&value),
            Self::FailedPolicy | Self::WidthOverride => false,
            Self::SwitchTimeToLive => value == 0 || (100..=100_000).contains(&value),
            Self::RetrainLimit => value <= 8,
            Self::PollInterval => (1..=1000).contains(&value),
            Self::PartnerBlock => regs::is_block(value),
            Self::PartnerMap => Map::from_number(value).is_some(),
        }
    }

    /// Reads one of the setting's words or a decimal or `0x` number, ignoring space and case.
    pub fn parse(self, text: &str) -> Result<u32, Invalid> {
        let text = text.trim();
        let mut words = self.words().iter();
        if let Some((_, value)) = words.find(|(word, _)| word.eq_ignore_ascii_case(text)) {
            return Ok(*value);
        }
        parse_number(text)
            .filter(|value| self.allows(*value))
            .ok_or(Invalid::Range)
    }
}

/// Reads a decimal or `0x` number, ignoring the space around it.
pub fn parse_number(text: &str) -> Option<u32> {
    let text = text.trim();
    match text.strip_prefix("0x").or(text.strip_prefix("0X")) {
        Some(digits) => u32::from_str_radix(digits, 16).ok(),
        None => text.parse().ok(),
    }
}

/// Why a value was refused.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Invalid {
    /// The setting never takes it.
    Range,
    /// The warning would not come before the failure.
    ThresholdOrder,
    /// A packet would be dropped before the link could resend it.
    TimeoutOrder,
}

impl fmt::Display for Invalid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Range => "the value is malformed or out of range",
            Self::ThresholdOrder => "degraded_threshold must be below failed_threshold",
            Self::TimeoutOrder => "link_timeout_us must be below time_to_live_us",
        })
    }
}

/// A valid value for every [`Setting`].
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub struct Settings([u32; Setting::ALL.len()]);

impl Default for Settings {
    fn default() -> Self {
        Self(core::array::from_fn(|index| Setting::ALL[index].default()))
    }
}

impl Settings {
    /// The value of `setting`.
    pub fn get(&self, setting: Setting) -> u32 {
        self.0[setting as usize]
    }

    /// These settings with one changed.
    pub fn with(mut self, setting: Setting, value: u32) -> Result<Self, Invalid> {
        if !setting.allows(value) && !setting.words().iter().any(|word| word.1 == value) {
            return Err(Invalid::Range);
        }
        self.0[setting as usize] = value;

        let failed = self.get(Setting::FailedThreshold);
        if failed != 0 && self.get(Setting::DegradedThreshold) >= failed {
            return Err(Invalid::ThresholdOrder);
        }
        if self.get(Setting::LinkTimeout) >= self.get(Setting::TimeToLive) {
            return Err(Invalid::TimeoutOrder);
        }
        Ok(self)
    }

    /// The value of `setting`, in the form that [`Setting::parse`] reads.
    pub fn text(&self, setting: Setting) -> Text {
        Text(setting, self.get(setting))
    }

    /// For how many microseconds after a request its answer may still come.
    pub fn answer_life(&self) -> u32 {
        ANSWER_LIFE * self.get(Setting::ResponseTimeout)
    }

    /// The bias field of the error rate register: one bit for each period, or none.
    pub(crate) fn leak_bias(&self) -> u32 {
        let period = self.get(Setting::LeakPeriod);
        let position = LEAK_PERIODS.iter().position(|known| *known == period);
        position.map_or(0, |bit| 1 << bit)
    }
}

/// The value of a setting as text.
pub struct Text(Setting, u32);

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(setting, value) = *self;
        match (setting.words().iter().find(|word| word.1 == value), setting) {
            (Some((word, _)), _) => f.write_str(word),
            (_, Setting::CountedErrors | Setting::InterruptErrors) => write!(f, "{value:#010x}"),
            (_, Setting::PartnerBlock) => write!(f, "{value:#x}"),
            _ => write!(f, "{value}"),
        }
    }
}
