// SPDX-License-Identifier: GPL-2.0

//! A link that is pulled and put back.

use std::time::Instant;

use testkit::{Mport, errno, simctl, stat};

use crate::link::*;

/// A caller who keeps trying does not wait for the poll, at whichever phase of it the link returns.
pub fn link_returns_for_a_caller() {
    let (mport, mut times) = (Mport::open(), Vec::new());
    for outage in (0..2000).step_by(170) {
        simctl("link OUR_END down");
        wait_for_link("down");
        pause(outage);
        let able = Instant::now();
        simctl("link OUR_END up");
        assert_heals(&mport, HEALING_TIME);
        times.push(able.elapsed().as_micros());
    }
    // Training takes 100 µs. A tick with work left from the boot can hold one of them up.
    times.sort_unstable();
    let (median, worst) = (times[times.len() / 2], times[times.len() - 1]);
    assert!(median < 250 && worst < 600, "{times:?} us");
    assert_eq!(counter("failed_attempts"), 0);

    // Once the caller has gone, a dead link is only polled.
    simctl("link OUR_END down");
    wait_for_link("down");
    let idle_reads = || {
        pause(1000);
        let before = stat("host", "register_reads");
        pause(100_000);
        stat("host", "register_reads") - before
    };
    let unasked = idle_reads();
    let began = Instant::now();
    assert_eq!(errno(mport.read(0xff, 0, 0)), libc::ENOLINK);
    assert!(began.elapsed().as_micros() < 150, "the refusal was slow");
    assert!(idle_reads() <= unasked + unasked / 20);

    // The ends are compared before anything is sent.
    simctl("ackid OUR_END 21");
    simctl("link OUR_END up");
    assert_heals(&mport, HEALING_TIME);
}
