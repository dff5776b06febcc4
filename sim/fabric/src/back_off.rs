// SPDX-License-Identifier: GPL-2.0

//! Slows down a controller that resends without limit. At line rate, such an exchange would take
//! far longer to simulate than it lasts.

use crate::Time;

const EAGER_RESENDS: u32 = 256;
const RESENDS_PER_DOUBLING: u32 = 64;
const FIRST_PAUSE: Time = 20_000;
const LONGEST_PAUSE: Time = 1_000_000;

/// The pause before resend number `resend`, counted from 1.
pub fn back_off(resend: u32) -> Time {
    resend.checked_sub(EAGER_RESENDS + 1).map_or(0, |late| {
        (FIRST_PAUSE << (late / RESENDS_PER_DOUBLING).min(16)).min(LONGEST_PAUSE)
    })
}
