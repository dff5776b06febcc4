// SPDX-License-Identifier: GPL-2.0

//! Decides which sources are flooding, and for how long to hold them.

use crate::fabric::cps::Origin;
use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

const WINDOW_NS: u64 = 1_000_000_000;
const FIRST_HOLD: Duration = Duration::from_secs(1);
const LONGEST_HOLD: Duration = Duration::from_secs(32);

/// Unknown senders and unknown origins each count as one, which bounds the number of sources.
#[derive(Clone, Copy, Eq, Hash, PartialEq)]
pub struct Source {
    pub switch: Option<usize>,
    pub origin: Option<Origin>,
}

#[derive(Debug, PartialEq)]
pub enum Verdict {
    Admitted,
    /// This report crossed the limit.
    Throttled(Duration),
    Suppressed,
}

/// What was not shown during a hold.
#[derive(Clone, Copy, Default)]
pub struct Suppressed {
    pub reports: u64,
    pub gaps: u64,
}

#[derive(Default)]
struct Meter {
    window_start_ns: u64,
    in_window: u32,
    /// The end and length of the latest hold.
    last_hold: Option<(Instant, Duration)>,
    held: Option<Suppressed>,
}

pub struct Floods {
    limit: u32,
    meters: HashMap<Source, Meter>,
    /// The source that sent the latest report.
    latest: Option<Source>,
}

impl Floods {
    pub fn new(limit: u32) -> Self {
        Self {
            limit,
            meters: HashMap::new(),
            latest: None,
        }
    }

    /// Counts a report. Its own time is used, because a backlog is read faster than it came.
    pub fn count(&mut self, source: Source, time_ns: u64) -> Verdict {
        self.latest = Some(source);
        let meter = self.meters.entry(source).or_default();
        if let Some(suppressed) = &mut meter.held {
            suppressed.reports += 1;
            return Verdict::Suppressed;
        }
        if meter.in_window == 0 || time_ns.saturating_sub(meter.window_start_ns) >= WINDOW_NS {
            (meter.window_start_ns, meter.in_window) = (time_ns, 0);
        }
        if meter.in_window < self.limit {
            meter.in_window += 1;
            return Verdict::Admitted;
        }
        let hold = match meter.last_hold {
            Some((end, hold)) if end.elapsed() < LONGEST_HOLD => LONGEST_HOLD.min(2 * hold),
            _ => FIRST_HOLD,
        };
        meter.in_window = 0;
        meter.last_hold = Some((Instant::now() + hold, hold));
        meter.held = Some(Suppressed {
            reports: 1,
            gaps: 0,
        });
        Verdict::Throttled(hold)
    }

    /// Whether to show a gap. One that follows a held source's report is counted with it.
    pub fn admit_gap(&mut self) -> bool {
        let meter = self.latest.and_then(|source| self.meters.get_mut(&source));
        let held = meter.and_then(|meter| meter.held.as_mut());
        held.map(|suppressed| suppressed.gaps += 1).is_none()
    }

    /// Ends the holds that are over, or all of them.
    pub fn release(&mut self, everything: bool) -> Vec<(Source, Suppressed)> {
        let now = Instant::now();
        let is_over =
            |meter: &Meter| everything || meter.last_hold.is_some_and(|(end, _)| end <= now);
        let over = self.meters.iter_mut().filter(|(_, meter)| is_over(meter));
        over.filter_map(|(&source, meter)| Some((source, meter.held.take()?)))
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn port(port: u8) -> Source {
        Source {
            switch: Some(0),
            origin: Some(Origin::Port(port)),
        }
    }

    #[test]
    fn a_steady_source_below_the_limit_is_never_held() {
        let mut floods = Floods::new(2);
        for report in 0..100 {
            assert_eq!(
                floods.count(port(1), report * WINDOW_NS / 2),
                Verdict::Admitted
            );
        }
    }

    #[test]
    fn a_flood_is_held_alone_counted_and_held_longer_the_next_time() {
        let mut floods = Floods::new(1);
        for hold in [FIRST_HOLD, 2 * FIRST_HOLD] {
            let verdicts = [0; 3].map(|time| floods.count(port(1), time));
            assert_eq!(
                verdicts,
                [
                    Verdict::Admitted,
                    Verdict::Throttled(hold),
                    Verdict::Suppressed
                ]
            );
            assert!(!floods.admit_gap());
            assert_eq!(
                floods.count(port(2), hold.as_secs() * WINDOW_NS),
                Verdict::Admitted
            );
            assert!(floods.admit_gap());
            let [(source, suppressed)] = floods.release(true)[..] else {
                panic!("one was held")
            };
            assert!(source == port(1));
            assert_eq!((suppressed.reports, suppressed.gaps), (2, 1));
        }
    }
}
