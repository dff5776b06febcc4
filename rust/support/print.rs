// SPDX-License-Identifier: GPL-2.0

//! Throttled log messages, and 64-bit decimals on 32-bit CPUs.

use kernel::{
    fmt,
    time::ClockSource, //
};

use crate::{
    bindings,
    prelude::*, //
};

/// Like `dev_warn!`, but each call site prints at most five lines in about four seconds.
#[macro_export]
macro_rules! dev_warn_ratelimited {
    ($dev:expr, $($format:tt)*) => {{
        static THROTTLE: $crate::print::Throttle = $crate::print::Throttle::new();
        if THROTTLE.admits() {
            ::kernel::dev_warn!($dev, $($format)*);
        }
    }};
}

/// The state behind [`dev_warn_ratelimited!`]. The C one holds a lock, which a Rust static cannot
/// initialise.
pub struct Throttle {
    period: Atomic<u32>,
    printed: Atomic<u32>,
}

impl Throttle {
    const BURST: u32 = 5;

    /// Creates a throttle with its whole burst unspent.
    #[expect(clippy::new_without_default)]
    pub const fn new() -> Self {
        Self {
            period: Atomic::new(0),
            printed: Atomic::new(0),
        }
    }

    /// Returns whether one more line may be printed.
    pub fn admits(&self) -> bool {
        let period = (Monotonic::ktime_get() >> 32) as u32;
        if self.period.xchg(period, Relaxed) != period {
            self.printed.store(0, Relaxed);
        }
        self.printed.fetch_add(1, Relaxed) < Self::BURST
    }
}

/// Prints a `u64` in decimal. `core` would call a division routine that panics on 32-bit kernels.
pub struct Decimal(pub u64);

impl fmt::Display for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut digits = [0u8; 21];
        let format = c"%llu".as_char_ptr();
        // SAFETY: `digits` is writable for its length, and the format takes one `u64`.
        let length =
            unsafe { bindings::scnprintf(digits.as_mut_ptr(), digits.len(), format, self.0) };
        let digits = digits.get(..length as usize).ok_or(fmt::Error)?;
        f.pad(core::str::from_utf8(digits).map_err(|_| fmt::Error)?)
    }
}
