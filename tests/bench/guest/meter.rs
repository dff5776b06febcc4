// SPDX-License-Identifier: GPL-2.0

//! Takes readings through the `rio_bench` module and the simulator, and prints figures.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::iter::Sum;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::{LazyLock, Once};
use std::thread::sleep;
use std::time::Duration;

use testkit::phase::{CYCLE, Phase, phases};
use testkit::sim::count;
use testkit::system::number;
use testkit::{device, scan, simctl};

const COMMAND: &str = "/sys/kernel/debug/rio_bench/command";
const PROFILE: &str = "/sys/kernel/debug/rio_bench/profile";

/// What something cost the whole machine. The CPU executes nothing while it is idle or stalled.
#[derive(Clone, Copy, Default)]
pub struct Cost {
    pub instructions: f64,
    pub ns: f64,
    pub interrupts: f64,
    /// Of the controller's registers.
    pub reads: f64,
    pub writes: f64,
    /// What the module's command counted.
    pub result: u64,
}

impl Cost {
    /// `work` must not run a command that starts the meter itself.
    pub fn of(work: impl FnOnce()) -> Self {
        let measured = with_registers(|| {
            command("start")?;
            work();
            command("stop")
        });
        measured.expect("the meter")
    }

    /// The mean of `count` measurements, which are spread over the timers' phases.
    pub fn over_phases(count: u32, mut measure: impl FnMut() -> Self) -> Self {
        let costs = phases(count, SETTLING).map(|_| measure());
        costs.sum::<Self>().per(count)
    }

    pub fn per(self, operations: impl Into<f64>) -> Self {
        let operations = operations.into();
        Self {
            instructions: self.instructions / operations,
            ns: self.ns / operations,
            interrupts: self.interrupts / operations,
            reads: self.reads / operations,
            writes: self.writes / operations,
            result: self.result,
        }
    }

    /// Prints a figure with this cost beside it, and the profile since the last report.
    pub fn report(self, name: &str, value: impl Into<f64>) {
        let text = format!(
            "figure {name} {} instructions={} reads={} writes={} interrupts={}",
            value.into(),
            self.instructions,
            self.reads,
            self.writes,
            self.interrupts
        );
        print_with_profile(name, text);
    }

    pub fn report_instructions(self, name: &str) {
        self.report(name, self.instructions);
    }
}

impl Sum for Cost {
    fn sum<I: Iterator<Item = Self>>(costs: I) -> Self {
        costs.fold(Self::default(), |sum, cost| Self {
            instructions: sum.instructions + cost.instructions,
            ns: sum.ns + cost.ns,
            interrupts: sum.interrupts + cost.interrupts,
            reads: sum.reads + cost.reads,
            writes: sum.writes + cost.writes,
            result: sum.result + cost.result,
        })
    }
}

/// Waits for the serial port, whose driver would otherwise run during the next measurement.
fn print(text: &str) {
    println!("{text}");
    sleep(Duration::from_millis(100));
}

fn print_with_profile(name: &str, mut text: String) {
    for (function, hits) in take_profile() {
        text += &format!("\nsample {name} {hits} {function}");
    }
    print(&text);
}

/// For a figure that has no operation to give the cost of.
pub fn profiled_figure(name: &str, value: f64) {
    print_with_profile(name, format!("figure {name} {value}"));
}

pub fn figure(name: &str, value: impl Into<f64>) {
    print(&format!("figure {name} {}", value.into()));
    take_profile();
}

pub fn no_figure(name: &str, why: &str) {
    print(&format!("figure {name} none {why}"));
    take_profile();
}

pub fn note(name: &str, text: &str) {
    print(&format!("note {name} {text}"));
}

/// Samples by function, since the last call.
pub fn take_profile() -> BTreeMap<String, u64> {
    let mut profile = BTreeMap::new();
    for line in fs::read_to_string(PROFILE).expect(PROFILE).lines() {
        let mut words = line.split_whitespace();
        let hits = number(words.next().expect("a count"));
        let symbol = words.next().filter(|name| !name.starts_with("0x"));
        *profile
            .entry(symbol.unwrap_or("(user)").into())
            .or_default() += hits;
    }
    // The meter does not count itself.
    profile.retain(|function: &String, _| !function.starts_with("meter_"));
    profile
}

pub fn is_srio() -> bool {
    Path::new("/sys/module/srio").exists()
}

/// Runs a command of the module, without counting register accesses.
pub fn command(line: &str) -> io::Result<Cost> {
    static FILE: LazyLock<File> = LazyLock::new(|| device::open(COMMAND).expect(COMMAND));
    FILE.write_all_at(line.as_bytes(), 0)?;
    let mut reply = [0; 128];
    let length = FILE.read_at(&mut reply, 0)?;
    let reply = String::from_utf8_lossy(&reply[..length]);
    Ok(Cost {
        instructions: count(&reply, "instructions") as f64,
        ns: count(&reply, "ns") as f64,
        interrupts: count(&reply, "interrupts") as f64,
        result: count(&reply, "result"),
        ..Cost::default()
    })
}

fn with_registers(measure: impl FnOnce() -> io::Result<Cost>) -> io::Result<Cost> {
    let before = simctl("stats host");
    let cost = measure()?;
    let after = simctl("stats host");
    let rise = |key| (count(&after, key) - count(&before, key)) as f64;
    Ok(Cost {
        reads: rise("register_reads"),
        writes: rise("register_writes"),
        ..cost
    })
}

pub fn try_client(line: &str) -> io::Result<Cost> {
    with_registers(|| command(line))
}

/// Runs a command of the module that must succeed.
#[track_caller]
pub fn client(line: &str) -> Cost {
    match try_client(line) {
        Ok(cost) => cost,
        Err(error) => panic!("{line}: {error}"),
    }
}

const SETTLING: Duration = Duration::from_millis(2);

/// Lets traffic and deferred work end.
pub fn settle() {
    sleep(SETTLING);
}

/// Settles before each item, for times that differ a little so as not to fall into step with a timer.
pub fn silences(count: u32) -> impl Iterator<Item = ()> {
    (0..count).map(|index| sleep(SETTLING + Duration::from_micros((index * 97 % 251).into())))
}

/// Lets what the boot has left behind end, and waits for this boot's phase.
pub fn await_phase() -> Phase {
    let phase = Phase::of_this_boot();
    sleep(10 * CYCLE + phase.of(CYCLE));
    phase
}

/// Has the simulator run `line` once the caller has had the time to start its meter and sleep.
pub fn soon(line: &str) {
    simctl(&format!("after {} {line}", LEAD.as_nanos()));
}

pub const LEAD: Duration = Duration::from_millis(1);

/// Scans, silences the echoes of the first `peers` nodes, and opens mailbox 0 both ways.
pub fn open_mailbox(peers: u32) {
    static OPEN: Once = Once::new();
    scan();
    for node in 1..=peers {
        simctl(&format!("set node{node} echo off"));
    }
    OPEN.call_once(|| {
        client("open-outbox");
        client("open-inbox");
        // A driver may give a new client some ticks to finish setting itself up.
        sleep(Duration::from_millis(100));
    });
}
