// SPDX-License-Identifier: GPL-2.0

//! What can become of a message or a doorbell.

use crate::named_enum;

named_enum! {
    /// Why one was not delivered, or may not have been.
    Reason {
        /// No response came. It may have arrived.
        TimedOut = 1 => "timed-out",
        /// The peer answered with an error.
        Rejected = 2 => "rejected",
        /// The peer kept asking for a retry.
        Refused = 3 => "refused",
        /// It never got its turn, as under an Xoff that is kept up.
        Congested = 4 => "congested",
        /// It was not sent, since the link was not up.
        LinkDown = 5 => "link-down",
        /// The controller failed or was reset. It may have arrived.
        Hardware = 6 => "hardware",
        /// Its mailbox or its port was closed first. It may have arrived.
        Closed = 7 => "closed",
        /// It had a length or a destination that cannot be sent.
        Invalid = 8 => "invalid",
        /// It was not sent, since several before it to the same peer had failed.
        PeerDead = 9 => "peer-dead",
        /// It outlasted all patience, and its last try was cut off or left running. It may have arrived.
        Abandoned = 10 => "abandoned",
    }
}

named_enum! {
    /// What a program is told of one that it has sent.
    Outcome {
        /// The peer has it.
        Delivered = 0 => "delivered",
        /// The peer answered with an error.
        Refused = 1 => "refused",
        /// The peer stayed full.
        NoRoom = 2 => "no-room",
        /// The peer may have it.
        Unknown = 3 => "unknown",
        /// It never left.
        NotSent = 4 => "not-sent",
    }
}

impl Reason {
    /// What it means for the sender.
    pub fn outcome(self) -> Outcome {
        match self {
            Self::Rejected => Outcome::Refused,
            Self::Refused | Self::Congested => Outcome::NoRoom,
            Self::TimedOut | Self::Hardware | Self::Closed | Self::Abandoned => Outcome::Unknown,
            Self::LinkDown | Self::Invalid | Self::PeerDead => Outcome::NotSent,
        }
    }

    /// Whether the peer may have it all the same.
    pub fn may_have_arrived(self) -> bool {
        self.outcome() == Outcome::Unknown
    }

    /// The reason in words, for a log.
    pub fn text(self) -> &'static str {
        match self {
            Self::TimedOut => "response time-out",
            Self::Rejected => "error response",
            Self::Refused | Self::Abandoned => "too many retries",
            Self::Congested => "its flow stayed stopped",
            Self::LinkDown => "the link is not up",
            Self::Hardware => "controller fault",
            Self::Closed => "the mailbox was closed",
            Self::Invalid => "bad length or id",
            Self::PeerDead => "the peer takes nothing",
        }
    }
}
