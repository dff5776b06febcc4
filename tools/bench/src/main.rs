// SPDX-License-Identifier: GPL-2.0

//! Measures srio and mainline's driver on the same kernel, model and client code.

mod chart;
mod figure;
mod outcome;
mod rig;
mod row;
mod rows;
mod table;
mod unit_limit;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::thread;

use anyhow::{Context, Result, ensure};
use clap::{Parser, ValueEnum};
use srio_vm::{Driver, checkout};

use figure::Figures;
use outcome::Outcome;
use rig::{Rig, Run};
use row::Row;

/// Measures srio beside mainline's fsl_rio, in guest instructions and virtual time.
///
/// A run of every row with both drivers writes build/bench.json and build/bench.svg. The exit
/// status is 1 if srio could not be measured; a missed target is only reported.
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
    /// List the rows and their targets
    #[arg(long, exclusive = true)]
    list: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Only {
    Srio,
    Mainline,
}

fn matches(pattern: &str, row: &Row) -> bool {
    let pattern = pattern.to_lowercase();
    match pattern.strip_suffix('*') {
        Some(prefix) => row.name.starts_with(prefix),
        None => row.name == pattern,
    }
}

impl Options {
    fn selects(&self, row: &Row) -> bool {
        self.rows.is_empty() || self.rows.iter().any(|pattern| matches(pattern, row))
    }

    fn measure(&self, run: &Run, driver: Driver, left_out_by: Only) -> Result<Figures> {
        match self.driver == Some(left_out_by) {
            true => Ok(Figures::new()),
            false => (run.measure)(Rig::new(driver, run.rows, self.profile)),
        }
    }

    /// Virtual time does not depend on the host's load, so the two guests can run side by side.
    fn compare(&self, run: &'static Run) -> Result<Vec<Outcome>> {
        let (srio, mainline) = thread::scope(|scope| {
            let mainline = scope.spawn(|| self.measure(run, Driver::Mainline, Only::Srio));
            let srio = self.measure(run, Driver::Srio, Only::Mainline);
            (srio, mainline.join().expect("a measurement panicked"))
        });
        let (mut srio, mut mainline) = (srio?, mainline?);
        let rows = run.rows.iter().filter(|row| self.selects(row));
        let outcomes = rows.map(|row| Outcome {
            row,
            srio: srio.remove(row.name).unwrap_or_default(),
            mainline: mainline.remove(row.name).unwrap_or_default(),
        });
        Ok(outcomes.collect())
    }
}

fn write(path: &Path, text: &str) -> Result<()> {
    fs::write(path, text).with_context(|| format!("cannot write {}", path.display()))
}

fn main() -> Result<ExitCode> {
    let options = Options::parse();
    let all_rows = || rows::runs().flat_map(|run| run.rows);
    if options.list {
        print!("{}", table::targets(all_rows()));
        return Ok(ExitCode::SUCCESS);
    }
    for pattern in &options.rows {
        let known = all_rows().any(|row| matches(pattern, row));
        ensure!(known, "no row is named {pattern}; --list shows them");
    }

    let mut outcomes = Vec::new();
    for run in rows::runs() {
        let mut selected = run.rows.iter().filter(|row| options.selects(row));
        if let Some(first) = selected.next() {
            let more = if selected.next().is_some() {
                " ..."
            } else {
                ""
            };
            eprintln!("bench: measuring {}{more}", first.name);
            outcomes.extend(options.compare(run)?);
        }
    }

    if options.profile {
        print!("{}", table::profiles(&outcomes));
    }
    print!("{}", table::results(&outcomes));
    let json = serde_json::to_string_pretty(&outcomes)? + "\n";
    if let Some(path) = &options.json {
        write(path, &json)?;
    }
    if options.rows.is_empty() && options.driver.is_none() {
        let build = checkout()?.join("build");
        write(&build.join("bench.json"), &json)?;
        write(&build.join("bench.svg"), &chart::draw(&outcomes))?;
    }
    let broken = outcomes.iter().any(|outcome| outcome.srio.failed);
    Ok(ExitCode::from(u8::from(broken)))
}
