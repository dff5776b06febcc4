// SPDX-License-Identifier: GPL-2.0

//! The errors by which a `write` tells what became of a message or a doorbell.

use srio_hal::prelude::*;
use srio_uapi::{
    Outcome,
    Reason, //
};

pub(super) fn error(reason: Reason) -> Error {
    match (reason.outcome(), reason) {
        (Outcome::Refused, _) => ECONNREFUSED,
        (Outcome::NoRoom, _) => ENOBUFS,
        (_, Reason::LinkDown) => ENOLINK,
        (_, Reason::PeerDead) => EHOSTDOWN,
        (_, Reason::Invalid) => EINVAL,
        _ => ETIMEDOUT,
    }
}
