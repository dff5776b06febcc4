// SPDX-License-Identifier: GPL-2.0

//! The time from a link being able to carry traffic to the first good read, for any driver.

use std::thread::sleep;
use std::time::Duration;

use testkit::phase::{Phase, phases};
use testkit::{Mport, simctl};

use crate::link::*;

/// Its name, its commands, how many microseconds it lasts, and the command that ends it.
type Fault<'a> = (&'a str, &'a [&'a str], u64, Option<&'a str>);

const FAULTS: [Fault; 9] = [
    (
        "link-pulled-1ms",
        &["link OUR_END down"],
        1000,
        Some("link OUR_END up"),
    ),
    (
        "link-pulled-5s",
        &["link OUR_END down"],
        5_000_000,
        Some("link OUR_END up"),
    ),
    (
        "ackid-mismatch",
        &["ackids OUR_END 9 9", "ackid OUR_END 21"],
        0,
        None,
    ),
    (
        "both-ends-stopped",
        &["stop OUR_END both", "stop switch:0 both"],
        0,
        None,
    ),
    (
        "bit-errors",
        &["bit-errors OUR_END 100"],
        2000,
        Some("bit-errors OUR_END 0"),
    ),
    (
        "endless-retries",
        &["retry switch:0 on"],
        2000,
        Some("retry switch:0 off"),
    ),
    ("lost-acknowledges", &["lose-acks OUR_END 4"], 0, None),
    ("lost-lane", &["lane OUR_END lost"], 0, None),
    (
        "partner-reset",
        &["ackids OUR_END 9 9", "reset switch"],
        0,
        None,
    ),
];

/// Longer than mainline's driver takes over three reads that time out.
const LIMIT: Duration = Duration::from_secs(20);

fn virtual_time() -> u64 {
    testkit::system::number(simctl("time").trim())
}

/// A pause of 50 µs, and the timer's slack.
const TRY_PERIOD: Duration = Duration::from_micros(100);
/// The log is throttled, and a recovery that may not print is over sooner.
const QUIET: Duration = Duration::from_millis(1100);

/// In nanoseconds.
fn recovery_time(mport: &Mport, (_, commands, micros, end): Fault, phase: Phase) -> Option<u64> {
    for command in commands {
        simctl(command);
    }
    // The simulator ends the fault, since a driver may hold the CPU through all of it.
    let able = virtual_time() + micros * 1000;
    if let Some(end) = end {
        simctl(&format!("after {} {end}", micros * 1000));
        // One read meets the fault.
        switch_answers(mport);
        pause(able.saturating_sub(virtual_time()) / 1000);
    }
    if !switch_answers(mport) {
        // The tries are one more timer.
        sleep(phase.of(TRY_PERIOD));
        time_to_heal(mport, LIMIT)?;
    }
    Some(virtual_time() - able)
}

/// A link that has fallen back to one lane stays there until it is trained again.
fn restore_lanes(mport: &Mport) {
    sleep(QUIET);
    simctl("lane OUR_END ok");
    simctl("narrow OUR_END 0");
    sleep(QUIET);
    assert_heals(mport, LIMIT);
}

/// Prints the benchmark's figure, in microseconds, for each fault or for `$FAULT` alone. It is the
/// mean over `$PHASES` times.
pub fn recovery_times() {
    let (mport, wanted) = (Mport::open(), std::env::var("FAULT").ok());
    let (count, wired) = (variable("PHASES", 1) as u32, lanes());
    for fault @ (name, ..) in FAULTS {
        if wanted.as_ref().is_some_and(|wanted| wanted != name) {
            continue;
        }
        let rest = if count == 1 { ANSWER_LIFE } else { QUIET };
        let times = phases(count, rest).map(|phase| {
            assert!(switch_answers(&mport), "the link is broken before {name}");
            let time = recovery_time(&mport, fault, phase);
            if count > 1 && lanes() < wired {
                restore_lanes(&mport);
            }
            time
        });
        let Some(mut times) = times.collect::<Option<Vec<_>>>() else {
            println!("figure recovery-{name} none no good read within {LIMIT:?}");
            continue;
        };
        times.sort_unstable();
        // A timer that meets one short recovery would count for more than its share.
        let usual = match &times[..] {
            [_, middle @ .., _] if !middle.is_empty() => middle,
            all => all,
        };
        let mean = usual.iter().sum::<u64>() / usual.len() as u64;
        println!("figure recovery-{name} {}", mean as f64 / 1e3);
        if let Some(longest) = times.last().filter(|_| count > 1) {
            println!("note recovery-{name} at most {} us", longest.div_ceil(1000));
        }
    }
}
