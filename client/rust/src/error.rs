// SPDX-License-Identifier: GPL-2.0

//! Errors that name their cause, and keep the driver's number for it.

use rustix::io::Errno;
use srio_uapi::{Outcome, Reason};
use std::{fmt, io};

/// The result of anything but a send.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed.
#[derive(Clone, Copy, Eq, PartialEq)]
pub struct Error {
    errno: Errno,
    cause: Option<&'static str>,
}

impl Error {
    pub(crate) const GONE: Self = Self::new(Errno::NODEV, "the port has been removed");

    pub(crate) const fn new(errno: Errno, cause: &'static str) -> Self {
        let cause = Some(cause);
        Self { errno, cause }
    }

    /// Explains `errno` by what each number means for the call that gave it.
    #[cold]
    pub(crate) fn explain(errno: Errno, causes: &[(Errno, &'static str)]) -> Self {
        match causes.iter().find(|(known, _)| *known == errno) {
            Some((_, cause)) => Self::new(errno, cause),
            None if errno == Errno::NODEV => Self::GONE,
            None => Self { errno, cause: None },
        }
    }

    /// The error number, as a C program would get it.
    pub fn errno(&self) -> Errno {
        self.errno
    }

    /// The standard library's class for that number.
    pub fn kind(&self) -> io::ErrorKind {
        self.errno.kind()
    }
}

impl From<Errno> for Error {
    fn from(errno: Errno) -> Self {
        Self::explain(errno, &[])
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.cause {
            Some(cause) => f.write_str(cause),
            None => self.errno.fmt(f),
        }
    }
}

/// This is what `main` and `unwrap` print.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.cause {
            Some(cause) => write!(f, "{cause} (os error {})", self.errno.raw_os_error()),
            None => write!(f, "{self}"),
        }
    }
}

impl std::error::Error for Error {}

/// [`io::Error::downcast`] gives the original back.
impl From<Error> for io::Error {
    fn from(error: Error) -> Self {
        Self::new(error.kind(), error)
    }
}

/// Why a message or a doorbell is not known to have been delivered.
#[derive(Clone, Copy, Eq, PartialEq)]
pub struct SendError {
    outcome: Outcome,
    reason: Option<Reason>,
    error: Error,
}

impl SendError {
    pub(crate) const INVALID: Self = Self::not_sent(Error::new(
        Errno::INVAL,
        "the id is too large for this fabric, or the length is not 1 to 4096 bytes",
    ));

    pub(crate) const fn not_sent(error: Error) -> Self {
        Self {
            outcome: Outcome::NotSent,
            reason: None,
            error,
        }
    }

    /// From the error of a `write`.
    #[cold]
    pub(crate) fn from_errno(errno: Errno) -> Self {
        use Outcome::*;
        let (outcome, cause) = match errno {
            Errno::CONNREFUSED => (Refused, "the device answered with an error"),
            Errno::NOBUFS => (NoRoom, "the device had no room"),
            Errno::TIMEDOUT => (Unknown, "the device did not acknowledge it"),
            Errno::NOLINK => (NotSent, "the link is not up"),
            Errno::HOSTDOWN => (NotSent, "the device has stopped answering"),
            Errno::BADF => (NotSent, "the sending side is not open"),
            Errno::AGAIN => (NotSent, "all send buffers are in use"),
            Errno::OPNOTSUPP => (NotSent, "the controller cannot send it"),
            Errno::INVAL => return Self::INVALID,
            Errno::NODEV | Errno::INTR | Errno::NOMEM => return Self::not_sent(errno.into()),
            // Only a number that is known to mean so may invite a second try.
            _ => {
                return Self {
                    outcome: Unknown,
                    ..Self::not_sent(errno.into())
                };
            }
        };
        Self {
            outcome,
            ..Self::not_sent(Error::new(errno, cause))
        }
    }

    /// From the fields of a completion.
    #[cold]
    pub(crate) fn from_completion(result: u16, reason: u16) -> Self {
        let reason = Reason::from_raw(reason.into());
        let mut failure = Self::from_errno(match (Outcome::from_raw(result.into()), reason) {
            (Some(Outcome::Refused), _) => Errno::CONNREFUSED,
            (Some(Outcome::NoRoom), _) => Errno::NOBUFS,
            (Some(Outcome::NotSent), Some(Reason::Invalid)) => Errno::INVAL,
            (Some(Outcome::NotSent), Some(Reason::PeerDead)) => Errno::HOSTDOWN,
            (Some(Outcome::NotSent), Some(Reason::LinkDown)) => Errno::NOLINK,
            (Some(Outcome::NotSent), _) => Errno::NODEV,
            _ => Errno::TIMEDOUT,
        });
        // The number alone would blame the device for these.
        if let Some(own @ (Reason::Congested | Reason::Hardware | Reason::Closed)) = reason
            && failure.outcome != Outcome::NotSent
        {
            failure.error.cause = Some(own.text());
        }
        Self { reason, ..failure }
    }

    /// What became of it. This is never [`Outcome::Delivered`].
    pub fn outcome(&self) -> Outcome {
        self.outcome
    }

    /// Whether sending it again could give the device two.
    pub fn may_have_arrived(&self) -> bool {
        self.outcome == Outcome::Unknown
    }

    /// The finer cause, which the driver gives only to rings.
    pub fn reason(&self) -> Option<Reason> {
        self.reason
    }

    /// The error number, as a C program would get it from `write`.
    pub fn errno(&self) -> Errno {
        self.error.errno
    }
}

impl fmt::Display for SendError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.error.fmt(f)
    }
}

impl fmt::Debug for SendError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {:?}", self.outcome, self.error)
    }
}

impl std::error::Error for SendError {}

impl From<SendError> for Error {
    fn from(failure: SendError) -> Self {
        failure.error
    }
}

impl From<SendError> for io::Error {
    fn from(failure: SendError) -> Self {
        Self::new(failure.error.kind(), failure)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_completion_keeps_its_outcome_and_reason() {
        for &reason in Reason::ALL {
            let failure = SendError::from_completion(reason.outcome() as u16, reason as u16);
            assert_eq!(failure.outcome(), reason.outcome(), "{reason}");
            assert_eq!(failure.reason(), Some(reason));
        }
    }

    #[test]
    fn what_is_not_understood_may_have_arrived() {
        assert!(SendError::from_errno(Errno::IO).may_have_arrived());
        assert!(SendError::from_completion(99, 99).may_have_arrived());
        assert!(!SendError::from_errno(Errno::INTR).may_have_arrived());
    }
}
