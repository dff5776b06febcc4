// SPDX-License-Identifier: GPL-2.0

//! Measures srio and mainline's driver on the same kernel, model and client code.

mod chart;
mod entry;
mod figure;
mod gate;
mod jobs;
mod outcome;
mod pages;
mod record;
mod rig;
mod row;
mod rows;
mod table;
mod unit_limit;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::{Parser, ValueEnum};
use srio_vm::{Driver, checkout};

use entry::Entry;
use jobs::Job;
use outcome::Outcome;
use record::Record;
use rig::Rig;

/// Measures srio beside mainline's fsl_rio, in guest instructions and virtual time.
///
/// A run of every row with both drivers writes build/bench.json and build/bench.svg. The exit
/// status is 1 if srio could not be measured, or fails --check; a missed target is only reported.
#[derive(Parser)]
#[command(name = "scripts/bench")]
struct Options {
    /// Rows to measure, all by default; a final * matches any ending
    rows: Vec<String>,
    /// Measure one driver alone
    #[arg(long, ignore_case = true)]
    driver: Option<Only>,
    /// Also show which functions each row's instructions belong to
    #[arg(long)]
    profile: bool,
    /// Write the rows that were measured to FILE
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Put the figures into Documentation/performance.json, and from there into the manual
    #[arg(long, conflicts_with = "profile")]
    record: bool,
    /// Measure srio alone, and fail if a row is over 2% worse than recorded
    #[arg(long, conflicts_with_all = ["record", "driver"])]
    check: bool,
    /// Load the driver this much later, and wait as long again. No row should move by 2%
    #[arg(
        long,
        value_name = "MICROSECONDS",
        default_value_t = 0,
        conflicts_with = "record"
    )]
    shift: u32,
    /// Write the manual's figures again from the record, and measure nothing
    #[arg(long, exclusive = true)]
    docs: bool,
    /// List the rows and their targets
    #[arg(long, exclusive = true)]
    list: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Only {
    Srio,
    Mainline,
}

fn matches(pattern: &str, entry: &Entry) -> bool {
    let pattern = pattern.to_lowercase();
    match pattern.strip_suffix('*') {
        Some(prefix) => entry.name().starts_with(prefix),
        None => entry.name() == pattern,
    }
}

impl Options {
    fn selects(&self, entry: &Entry) -> bool {
        self.rows.is_empty() || self.rows.iter().any(|pattern| matches(pattern, entry))
    }

    fn drivers(&self) -> &[Driver] {
        match self.driver.or(self.check.then_some(Only::Srio)) {
            Some(Only::Srio) => &[Driver::Srio],
            Some(Only::Mainline) => &[Driver::Mainline],
            None => &[Driver::Srio, Driver::Mainline],
        }
    }

    fn jobs(&self) -> Vec<Job> {
        let mut jobs = Vec::new();
        for (run, mut entries) in rows::runs() {
            entries.retain(|entry| self.selects(entry));
            let Some(first) = entries.first() else {
                continue;
            };
            jobs.extend(self.drivers().iter().map(|&driver| Job {
                run,
                rig: Rig::new(driver, first.host, run.rows, self.profile).shift(self.shift),
                entries: entries.clone(),
            }));
        }
        jobs
    }

    /// Records each figure as it comes, so that a run which ends early loses none.
    fn measure(&self) -> Result<Vec<Outcome>> {
        let mut record = self.record.then(pages::load).transpose()?;
        let mut found = Record::default();
        jobs::measure(&self.jobs(), |entry, driver, figure| {
            if let Some(record) = &mut record {
                record.update(entry, driver, figure.clone());
                pages::save(record)?;
            }
            found.set(entry, driver, figure);
            Ok(())
        })?;
        Ok(found.outcomes())
    }

    fn report(&self, outcomes: &[Outcome]) -> Result<()> {
        if self.profile {
            print!("{}", table::profiles(outcomes));
        }
        print!("{}", table::results(outcomes));
        let json = serde_json::to_string_pretty(outcomes)? + "\n";
        if let Some(path) = &self.json {
            write(path, &json)?;
        }
        if self.rows.is_empty() && self.drivers().len() == 2 {
            let build = checkout()?.join("build");
            write(&build.join("bench.json"), &json)?;
            write(&build.join("bench.svg"), &chart::draw(outcomes))?;
        }
        Ok(())
    }
}

fn write(path: &Path, text: &str) -> Result<()> {
    fs::write(path, text).with_context(|| format!("cannot write {}", path.display()))
}

fn main() -> Result<ExitCode> {
    let options = Options::parse();
    if options.list {
        print!("{}", table::targets(rows::entries()));
        return Ok(ExitCode::SUCCESS);
    }
    if options.docs {
        pages::save(&pages::load()?)?;
        return Ok(ExitCode::SUCCESS);
    }
    for pattern in &options.rows {
        let known = rows::entries().any(|entry| matches(pattern, &entry));
        ensure!(known, "no row is named {pattern}; --list shows them");
    }

    let standard = options.check.then(pages::load).transpose()?;
    let outcomes = options.measure()?;
    options.report(&outcomes)?;
    if let Some(record) = standard {
        let complaints = gate::complaints(&outcomes, &record).join("\n");
        ensure!(
            complaints.is_empty(),
            "{complaints}\nIf that is meant, run scripts/bench --record with those rows."
        );
    }
    let broken = outcomes.iter().any(|outcome| outcome.srio.failed);
    Ok(ExitCode::from(u8::from(broken)))
}
