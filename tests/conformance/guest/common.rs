// SPDX-License-Identifier: GPL-2.0

//! What several checks assume.

/// An id that the switch has no route for.
pub const ABSENT: u16 = 99;
/// How long to watch for what must not come.
pub const SILENCE: std::time::Duration = std::time::Duration::from_millis(100);
