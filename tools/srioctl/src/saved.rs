// SPDX-License-Identifier: GPL-2.0

//! Saved logs, whose format `Documentation/logs.md` defines.

mod clock;
mod format;
mod reader;
mod writer;

pub use clock::Moment;
pub use format::{Origin, Source};
pub use reader::{Entry, Item, Reader};
pub use writer::Writer;
