// SPDX-License-Identifier: GPL-2.0

//! Waits for hardware that should end by itself, with a limit in case it does not.

use kernel::{
    io::poll::read_poll_timeout,
    time::{
        Delta,
        Instant,
        Monotonic, //
    }, //
};

use crate::link::Link;

/// How long past its own time-outs a controller has to end a request.
const RESPONSE_MARGIN: Delta = Delta::from_millis(20);
const STOP_LIMIT: Delta = Delta::from_secs(1);

/// Repeats `read` until the value is `done` or the limit has passed, and returns the last value.
#[inline]
pub(crate) fn spin_for_response<T>(
    link: &Link,
    read: impl FnMut() -> T,
    done: impl Fn(&T) -> bool,
) -> T {
    spin_past(|| link.request_timeout(), read, done)
}

/// The same, for hardware that should end a request within `timeout`.
#[inline]
pub(crate) fn spin_past<T>(
    timeout: impl Fn() -> Delta,
    mut read: impl FnMut() -> T,
    done: impl Fn(&T) -> bool,
) -> T {
    let started = Instant::<Monotonic>::now();
    loop {
        // The time comes first, so that a CPU that was held up still takes one more look.
        let waited = started.elapsed();
        let expired = waited > RESPONSE_MARGIN
            && waited.as_nanos() - RESPONSE_MARGIN.as_nanos() > timeout().as_nanos();
        let value = read();
        if expired || done(&value) {
            return value;
        }
    }
}

/// Sleeps until a unit has `stopped`, and returns whether it did.
pub(crate) fn wait_for_stop(mut stopped: impl FnMut() -> bool) -> bool {
    let interval = Delta::from_micros(200);
    read_poll_timeout(|| Ok(stopped()), |&stopped| stopped, interval, STOP_LIMIT).is_ok()
        || stopped()
}
