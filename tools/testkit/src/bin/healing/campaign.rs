// SPDX-License-Identifier: GPL-2.0

//! Faults under load. With `--icount`, the same `$SEED` gives the same run.

use std::time::{Duration, Instant};

use testkit::{Mport, check_traffic, scan, simctl, stat};

use crate::ledger::Ledger;
use crate::link::*;

/// SplitMix64.
struct Random(u64);

impl Random {
    fn below(&mut self, limit: u64) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mut bits = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        (bits ^ (bits >> 31)) % limit
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len() as u64) as usize].clone()
    }
}

/// A command that breaks something, and the one that ends the fault if it does not end by itself.
fn random_fault(random: &mut Random) -> (String, Option<String>) {
    let switch = switch_end();
    let end = random.pick(&["host", &switch]);
    let (small, ackid) = (1 + random.below(4), random.below(32));
    let lasting =
        |what: String, on: &str, off: &str| (format!("{what} {on}"), Some(format!("{what} {off}")));
    match random.below(12) {
        0 => lasting("link host".into(), "down", "up"),
        1 => (format!("ackid host {ackid}"), None),
        2 => (
            format!("ackids {switch} {ackid} {}", random.below(32)),
            None,
        ),
        3 => (
            format!("stop {end} {}", random.pick(&["input", "output", "both"])),
            None,
        ),
        4 => lasting(format!("retry {switch}"), "on", "off"),
        5 => {
            let rate = random.pick(&[300, 3000, 30_000]);
            lasting(
                "bit-errors host".into(),
                &format!("{rate} seed={}", random.below(1 << 32)),
                "0",
            )
        }
        6 => (format!("corrupt {end} {small}"), None),
        7 => (format!("lose-acks {end} {}", small * small), None),
        8 => lasting("lane host".into(), "lost", "ok"),
        9 => (format!("narrow host {small}"), None),
        10 => lasting(format!("mute node{}", 1 + ackid % 2), "on", "off"),
        _ => ("reset switch".into(), None),
    }
}

fn keep_loaded(ledger: &mut Ledger, random: &mut Random, time: Duration) {
    let began = Instant::now();
    while began.elapsed() < time {
        ledger.load(8, random.pick(&[8, 256, 1024, 4096]));
        ledger.take_echoes();
        pause(random.below(300));
    }
}

/// Waits until the link has worked for longer than the driver takes to notice a fault.
fn settle(mport: &Mport) -> Result<(), String> {
    for _ in 0..2 {
        pause(12_000);
        time_to_heal(mport, Duration::from_secs(1)).ok_or_else(describe)?;
    }
    Ok(())
}

/// Injects `$FAULTS` faults in pairs. The second of a pair meets the recovery from the first.
pub fn campaign() {
    let (seed, faults) = (variable("SEED", 1), variable("FAULTS", 200));
    scan();
    let resets = stat("switch", "reset_requests_received");
    let (mport, mut ledger) = (Mport::open(), Ledger::open());
    // How much the load draws depends on timing, which must not change the faults.
    let (mut random, mut load) = (Random(seed), Random(!seed));

    for round in 0..faults / 2 {
        let mut commands = Vec::new();
        let mut time = 500_000;
        for _ in 0..2 {
            let (fault, repair) = random_fault(&mut random);
            time += random.below(2_500_000);
            commands.push((time, fault.clone()));
            if fault == "reset switch" {
                // Or its default route would lead back to the host, which accepts any id. Each
                // delay counts from its own call, so this comes second, before the link trains.
                commands.push((time, "poke switch 0x78 0xdf".into()));
            }
            commands.extend(repair.map(|repair| (time + 1 + random.below(3_000_000), repair)));
        }
        for (time, command) in &commands {
            simctl(&format!("after {time} {command}"));
        }
        let end = commands.iter().map(|(time, _)| *time).max().unwrap();
        keep_loaded(&mut ledger, &mut load, Duration::from_nanos(end + 500_000));

        let mut check = || {
            settle(&mport)?;
            if commands
                .iter()
                .any(|(_, command)| command == "reset switch")
            {
                refit_switch();
            }
            ledger.audit()?;
            let failed = ledger.totals[2];
            ledger.load(1, 4096);
            ledger.audit()?;
            (ledger.totals[2] == failed)
                .then_some(())
                .ok_or(format!("traffic has not resumed: {}", describe()))
        };
        if let Err(why) = check() {
            panic!(
                "{why}\nin round {round}: {commands:?}\nreplay with: scripts/soak {faults} {seed}"
            );
        }
    }

    assert_eq!(stat("switch", "reset_requests_received"), resets);
    let [sent, delivered, failed] = ledger.totals;
    let recoveries = counter("recoveries");
    println!(
        "seed={seed} faults={faults} recoveries={recoveries} sent={sent} delivered={delivered} failed={failed}"
    );
    drop(ledger);
    check_traffic(3, 0);
}

/// Pulls the link 200 times under load, for 1 ms to 5 s.
pub fn outages() {
    scan();
    let (mport, mut ledger, mut random) = (Mport::open(), Ledger::open(), Random(1));
    mport.set_component_tag(0x1abc).unwrap();
    // The id, the tag, and the base and attributes of the first windows each way.
    let offsets = [0x60, 0x6c, 0x10c28, 0x10c30, 0x10dc8, 0x10dd0];
    let identity = || offsets.map(|offset| simctl(&format!("peek host {offset}")));
    let before = identity();

    for round in 0..200 {
        let outage = if round == 0 {
            5_000_000
        } else {
            1000 << random.below(8)
        };
        simctl(&format!(
            "after {} link host down",
            200_000 + random.below(500_000)
        ));
        keep_loaded(&mut ledger, &mut random, Duration::from_millis(1));
        pause(outage);
        simctl("link host up");
        assert_heals(&mport, HEALING_TIME);
        pause(3000);
        ledger
            .audit()
            .unwrap_or_else(|why| panic!("in round {round}: {why}"));
    }
    assert_eq!(identity(), before);
    assert!(
        ledger.totals[1] > 200 && ledger.totals[2] > 200,
        "the load missed the outages"
    );
    drop(ledger);
    check_traffic(3, 0);
}
