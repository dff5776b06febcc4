// SPDX-License-Identifier: GPL-2.0

//! Shows that work which has no known end goes on.

use crate::failure::warn;
use indicatif::ProgressBar;
use std::time::{Duration, Instant};

/// Shorter work shows nothing. Off a terminal, this is also the time between lines.
const QUIET: Duration = Duration::from_secs(1);

pub struct Progress {
    what: &'static str,
    shown: Instant,
    bar: Option<ProgressBar>,
}

impl Progress {
    pub fn new(what: &'static str) -> Self {
        Self {
            what,
            shown: Instant::now(),
            bar: None,
        }
    }

    pub fn count(&mut self, done: usize) {
        if self.shown.elapsed() < QUIET {
            return;
        }
        let text = format!("{}: {done}", self.what);
        let bar = self.bar.get_or_insert_with(ProgressBar::new_spinner);
        if bar.is_hidden() {
            self.shown = Instant::now();
            warn(text);
        } else {
            bar.set_message(text);
        }
    }
}
