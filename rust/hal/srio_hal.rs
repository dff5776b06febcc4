// SPDX-License-Identifier: GPL-2.0

//! What a back end provides, as traits and plain data.
//!
//! Unless it says otherwise, a method may be called with interrupts off and must not sleep.

#![forbid(unsafe_code)]

mod chip;
mod frames;
mod mailboxes;
mod port;
mod requests;
mod signals;
mod transfers;

pub use chip::*;
pub use frames::*;
pub use mailboxes::*;
pub use port::*;
pub use requests::*;
pub use signals::*;
pub use transfers::*;

/// What nearly every file of a back end or of the controller needs.
pub mod prelude {
    pub use kernel::io::Io;
    pub use srio_common::{
        wait_for_stop,
        Counter,
        Deadline,
        Statistics,
        PATIENCE, //
    };
    pub use srio_link::Audit;
    pub use srio_support::prelude::*;
}
