// SPDX-License-Identifier: GPL-2.0

//! Makes runs side by side. Virtual time does not depend on the host's load.

use std::sync::{Mutex, mpsc};
use std::thread;
use std::time::Instant;

use anyhow::{Context, Result};
use srio_vm::Driver;

use crate::entry::Entry;
use crate::figure::{Figure, Figures};
use crate::rig::{Rig, Run};

/// One driver's part in a run.
pub struct Job {
    pub run: &'static Run,
    pub rig: Rig,
    /// Those that are wanted; at least one.
    pub entries: Vec<Entry>,
}

impl Job {
    fn measure(&self) -> Result<Vec<(Entry, Figure)>> {
        let more = if self.entries.len() > 1 { " ..." } else { "" };
        let driver = format!("{:?}", self.rig.driver).to_lowercase();
        let what = format!("{}{more}, {driver}", self.entries[0].name());
        let started = Instant::now();
        let figures = (self.run.measure)(self.rig.clone());
        let mut figures: Figures = figures.with_context(|| format!("cannot measure {what}"))?;
        eprintln!("bench: {what}: {} s", started.elapsed().as_secs());
        let mut figure = |entry: &Entry| figures.remove(entry.row.name).unwrap_or_default();
        Ok(self.entries.iter().map(|it| (*it, figure(it))).collect())
    }
}

/// Hands over each figure as soon as its job has ended. An error stops jobs that have not begun.
pub fn measure(
    jobs: &[Job],
    mut take: impl FnMut(Entry, Driver, Figure) -> Result<()>,
) -> Result<()> {
    let (queue, (sender, results)) = (Mutex::new(jobs.iter()), mpsc::channel());
    let next = || queue.lock().expect("nothing panics under it").next();
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().map_or(1, usize::from) {
            let (sender, next) = (sender.clone(), &next);
            scope.spawn(move || {
                while let Some(job) = next() {
                    let result = job.measure();
                    while result.is_err() && next().is_some() {}
                    _ = sender.send((job.rig.driver, result));
                }
            });
        }
        drop(sender);
        let mut first_error = Ok(());
        for (driver, result) in results {
            let taken = result.and_then(|figures| {
                let mut figures = figures.into_iter();
                figures.try_for_each(|(entry, figure)| take(entry, driver, figure))
            });
            first_error = first_error.and(taken);
        }
        first_error
    })
}
