// SPDX-License-Identifier: GPL-2.0

//! Boots one driver under the benchmark's conditions.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::fs;
use std::time::Duration;

use anyhow::Result;
use srio_vm::{Clock, Driver, Fabric, Fault, Guest, GuestReport, Kernel, Rack, checkout};

use crate::entry::Host;
use crate::figure::{self, Figure, Figures};
use crate::row::Row;

/// Stopping and restarting the tick around each idle spell would cost more than most handlers do,
/// and be charged to the driver that takes more interrupts.
const KERNEL_ARGUMENTS: &str = "nohz=off";
const SAMPLE_PERIOD: u32 = 29;
/// In the host's time. A guest that takes longer has hung.
const TIMEOUT: Duration = Duration::from_secs(900);
/// A CPS-1848 has 18 ports, and needs two for its neighbours in a chain.
const NODES_ON_A_SWITCH: u32 = 16;

/// Rows that are measured together, once for each driver.
pub struct Run {
    pub rows: &'static [Row],
    pub measure: fn(Rig) -> Result<Figures>,
}

#[derive(Clone)]
pub struct Rig {
    pub driver: Driver,
    rows: &'static [Row],
    sample_period: u32,
    shift_us: u32,
    rack: Rack,
}

impl Rig {
    pub fn new(driver: Driver, host: Host, rows: &'static [Row], profile: bool) -> Self {
        let mut rack = Rack::new(Guest {
            kernel: Kernel::Bench,
            // The script loads srio.
            driver: if driver == Driver::Srio {
                Driver::None
            } else {
                driver
            },
            clock: Clock::OneCpu,
            only_named_programs: true,
            kernel_arguments: vec![KERNEL_ARGUMENTS.into()],
            ..Guest::default()
        });
        rack.timeout = TIMEOUT;
        if host == Host::P4080 {
            rack.fabric = "p4080".into();
        }
        Self {
            driver,
            rows,
            sample_period: if profile { SAMPLE_PERIOD } else { 0 },
            shift_us: 0,
            rack,
        }
    }

    /// Moves the driver's timers against the tick, and the measurement against both.
    pub fn shift(mut self, microseconds: u32) -> Self {
        self.shift_us = microseconds;
        self
    }

    pub fn fabric_text(mut self, text: String) -> Self {
        self.rack.fabric = Fabric::Text(text);
        self
    }

    /// The default fabric with `count` nodes, on as many switches as they need.
    pub fn nodes(self, count: u32) -> Self {
        let mut text = String::from("version = 1\n");
        let mut add = |name: &str, model: &str, link: Option<[String; 2]>| {
            _ = writeln!(text, "[[device]]\nname = {name:?}\nmodel = {model:?}");
            if let Some(ends) = link {
                _ = writeln!(text, "[[link]]\nends = {ends:?}");
            }
        };
        add("host", "mpc8548e", None);
        let (mut switch, mut upstream) = (String::new(), String::from("host"));
        for index in 0..count {
            let port = index % NODES_ON_A_SWITCH + 1;
            if port == 1 {
                switch = format!("switch{}", index / NODES_ON_A_SWITCH);
                add(&switch, "cps1848", Some([upstream, format!("{switch}:0")]));
                upstream = format!("{switch}:{}", NODES_ON_A_SWITCH + 1);
            }
            let node = format!("node{}", index + 1);
            let link = [node.clone(), format!("{switch}:{port}")];
            add(&node, "endpoint", Some(link));
        }
        self.fabric_text(text)
    }

    /// For a fabric that has been given as text.
    pub fn sixteen_bit_ids(mut self) -> Self {
        if let Fabric::Text(text) = &mut self.rack.fabric {
            text.insert_str(0, "id_bits = 16\n");
        }
        self
    }

    /// Gives the host's model options, as a fabric file has them.
    pub fn host_options(self, options: &str) -> Result<Self> {
        let host = "name = \"host\"\n";
        let text = backplane()?.replace(host, &format!("{host}options = {{ {options} }}\n"));
        Ok(self.fabric_text(text))
    }

    /// Gives srio a module parameter.
    pub fn param(mut self, parameter: &str) -> Self {
        self.rack.guests[0].parameters.push(parameter.into());
        self
    }

    /// Runs a script, which stops at the first command that fails, and collects its figures.
    pub fn run(mut self, script: &str) -> Result<Figures> {
        let (period, shift) = (self.sample_period, self.shift_us);
        let load = if self.driver == Driver::Srio {
            "modprobe srio"
        } else {
            ":"
        };
        let script = format!(
            "set -e; usleep {shift}; {load}; usleep {shift}
             modprobe rio_bench sample_period={period}
             {script}\n"
        );
        self.rack.guests[0].script = Some(script.into());
        let report = self.rack.run()?;
        let guest = &report.guests[0];
        let mut figures = figure::parse(&guest.output)?;
        if let Some(logs) = &report.logs {
            let why = failure(guest);
            eprintln!("bench: {:?} {why}; see {}", self.driver, logs.display());
            self.blame(&mut figures, &why, !guest.faults.is_empty());
        }
        Ok(figures)
    }

    /// For what can be done only once in a boot: the mean of several, each at another phase of the
    /// timers. The count should share no factor with 10.
    pub fn over_phases(self, boots: u32, script: &str) -> Result<Figures> {
        let mut samples = BTreeMap::<_, Vec<_>>::new();
        for index in 0..boots {
            let figures = self
                .clone()
                .run(&format!("export PHASE={index}/{boots}; {script}"))?;
            if figures.values().any(|figure| figure.failed) {
                return Ok(figures);
            }
            for (row, figure) in figures {
                samples.entry(row).or_default().push(figure);
            }
        }
        let means = samples
            .into_iter()
            .map(|(row, all)| (row, Figure::mean(&all)));
        Ok(means.collect())
    }

    /// A failed check spoils the figures still to come. An oops or a violation in srio spoils all.
    fn blame(&self, figures: &mut Figures, why: &str, fault: bool) {
        for row in self.rows {
            let figure = figures.entry(row.name.into()).or_default();
            if figure.value.is_none() || (fault && self.driver == Driver::Srio) {
                figure.failed = true;
                figure.notes.push(why.into());
            }
        }
    }
}

fn failure(guest: &GuestReport) -> String {
    match guest.faults.first() {
        Some(Fault::Timeout(_)) => "hung".into(),
        Some(Fault::Kernel(_)) => "drew a warning or an oops from the kernel".into(),
        Some(Fault::Violation(_)) => "did what the hardware forbids".into(),
        Some(Fault::Stopped(_)) => "stopped the guest".into(),
        None => {
            let mut lines = guest.output.lines();
            let panic = lines.clone().skip_while(|line| !line.contains("panicked"));
            let cause = panic.take(2).last().or(lines.next_back());
            format!("failed: {}", cause.unwrap_or("no output"))
        }
    }
}

/// The description of the default fabric.
pub fn backplane() -> Result<String> {
    let file = Fabric::from(Rack::DEFAULT_FABRIC).path(&checkout()?)?;
    Ok(fs::read_to_string(file)?)
}
