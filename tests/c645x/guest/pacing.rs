// SPDX-License-Identifier: GPL-2.0

//! Interrupt pacing. These need virtual time.

use std::time::{Duration, Instant};

use testkit::traffic::{assert_holds, echo_message};
use testkit::{Client, PATIENCE, pattern, simctl, stat};

use crate::common::{send_numbered, set, without_echoes};

const INTERVAL: Duration = Duration::from_micros(1000);
const MESSAGES: u32 = 2000;

fn pace(interval: Duration) {
    set("pacing_us", &interval.as_micros().to_string()).unwrap();
}

/// The controller's interrupts and those of the CPU's timer, which the driver could use instead.
fn interrupts() -> u64 {
    let table = std::fs::read_to_string("/proc/interrupts").unwrap();
    let timers = table
        .lines()
        .filter_map(|line| line.trim().strip_prefix("LOC:"));
    let first_number = |line: &str| line.split_whitespace().next()?.parse::<u64>().ok();
    stat("host", "interrupts") + timers.filter_map(first_number).sum::<u64>()
}

fn compare(direction: &str, load: impl Fn()) {
    let [unpaced, paced] = [Duration::ZERO, INTERVAL].map(|interval| {
        pace(interval);
        let before = interrupts();
        load();
        interrupts() - before
    });
    pace(Duration::ZERO);
    println!("{MESSAGES} messages {direction}: {unpaced} interrupts, and {paced} with pacing");
    assert!(paced > 0 && unpaced >= 8 * paced);
}

pub fn under_load() {
    let client = Client::on_mailbox(0);
    echo_message(&client, 1, &pattern(0, 8));
    compare("in", || {
        simctl(&format!(
            "after 0 message node1 host 0 256 count={MESSAGES} gap=40000"
        ));
        // A reader that also checked the padding would fall behind, which thins interrupts too.
        for seed in 0..MESSAGES {
            assert_eq!(client.receive(PATIENCE).unwrap()[..256], pattern(seed, 256));
        }
    });
    without_echoes(|| {
        compare("out", || {
            send_numbered(&client, 1, 0, MESSAGES, 4096);
            client.flush().unwrap();
        });
    });
}

/// The message comes at each stage of the interval that the one before it began.
pub fn lone_message() {
    /// Covers the interrupt, the copies and waking this program.
    const DELIVERY: Duration = Duration::from_micros(60);
    let client = Client::on_mailbox(0);
    echo_message(&client, 1, &pattern(0, 8));
    pace(INTERVAL);
    let mut longest = Duration::ZERO;
    for delay in (0..2000).step_by(29).map(Duration::from_micros) {
        let started = Instant::now();
        simctl(&format!(
            "after {} message node1 host 0 8",
            delay.as_nanos()
        ));
        assert_holds(&client.receive(PATIENCE).unwrap(), &pattern(0, 8));
        longest = longest.max(started.elapsed().saturating_sub(delay));
    }
    pace(Duration::ZERO);
    println!("a lone message took at most {longest:?}");
    assert!(longest > INTERVAL / 2 && longest < INTERVAL + DELIVERY);
}
