// SPDX-License-Identifier: GPL-2.0

//! The numbers in a [`LinkChange`](crate::LinkChange), and their names.

use crate::named_enum;

named_enum! {
    /// The condition of a link.
    State {
        /// The port has not trained.
        Down = 0 => "down",
        /// The link is being repaired.
        Recovering = 1 => "recovering",
        /// The partner has answered a read, or taken one for an id that it ignores, and nothing has gone wrong since.
        Up = 2 => "up",
        /// The port has trained, but repairs have not helped. They go on, less and less often.
        Failed = 3 => "failed",
    }
}

named_enum! {
    /// Why a link had to be brought up.
    Cause {
        /// It has not been.
        None = 0 => "none",
        /// The driver started.
        Probe = 1 => "probe",
        /// The port lost Port OK.
        LinkDown = 2 => "link-down",
        /// Hardware gave up on an error.
        PortError = 3 => "port-error",
        /// The partner of an idle link expected another ackID than ours.
        AckIdMismatch = 4 => "ackid-mismatch",
        /// The input stayed error-stopped.
        InputStopped = 5 => "input-stopped",
        /// The output stayed error-stopped.
        OutputStopped = 6 => "output-stopped",
        /// A packet outlived its time-to-live, so hardware discarded all output.
        Drained = 7 => "drained",
        /// The error rate reached the failed threshold.
        FailedThreshold = 8 => "failed-threshold",
        /// The partner asked for retries without end.
        RetryThreshold = 9 => "retry-threshold",
        /// The port looked well, but the partner did not answer a read.
        NoResponse = 10 => "no-response",
        /// The link had fewer lanes than the port.
        Narrow = 11 => "narrow",
        /// The controller was found at its reset values.
        LocalReset = 12 => "local-reset",
        /// An operator asked for a recovery or a retrain.
        Request = 13 => "request",
        /// An operator asked for the partner to be reset.
        PartnerReset = 14 => "partner-reset",
    }
}

named_enum! {
    /// Why a link is [`State::Failed`].
    Failure {
        /// It is not.
        None = 0 => "none",
        /// It needs a repair, and none is allowed.
        RecoveryOff = 1 => "recovery-off",
        /// The partner's registers have to be written, and their place is not known.
        PartnerUnknown = 2 => "partner-unknown",
        /// The partner does not answer link-requests.
        NoLinkResponse = 3 => "no-link-response",
        /// Our port did not take its new ackIDs.
        AckIdRefused = 4 => "ackid-refused",
        /// The partner answers link-requests, but no read.
        PartnerSilent = 5 => "partner-silent",
    }
}

impl Failure {
    /// What an operator can do about it.
    pub fn advice(self) -> &'static str {
        match self {
            Self::None => "nothing is wrong",
            Self::RecoveryOff => "set auto_recovery, or write \"recover\" to link/request",
            Self::PartnerUnknown => {
                "run \"srioctl remember\", or set partner_port and partner_block to the link \
                 partner's port number and the offset of its LP-Serial registers"
            }
            Self::NoLinkResponse => "check the signal quality and link_timeout_us",
            Self::AckIdRefused => "write \"retrain\" to link/request",
            Self::PartnerSilent => {
                "check that the partner's port is not locked out, and partner_port if it is set"
            }
        }
    }
}

named_enum! {
    /// The lanes of a link, numbered as in the Port n Control CSR and as Linux's `enum rio_link_width`.
    Width {
        /// Lane 0 alone.
        Single = 0 => "1x",
        /// Lane 2 alone.
        Redundant = 1 => "1x-lane2",
        /// Four lanes.
        Quad = 2 => "4x",
        /// Two lanes.
        Double = 3 => "2x",
        /// Eight lanes.
        Eight = 4 => "8x",
        /// Sixteen lanes.
        Sixteen = 5 => "16x",
    }
}

impl Width {
    /// How many lanes that is.
    pub fn lanes(self) -> u8 {
        match self {
            Self::Single | Self::Redundant => 1,
            Self::Double => 2,
            Self::Quad => 4,
            Self::Eight => 8,
            Self::Sixteen => 16,
        }
    }
}
