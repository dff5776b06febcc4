// SPDX-License-Identifier: GPL-2.0

//! The event queue and its virtual clock.

use std::collections::BTreeMap;

/// Virtual nanoseconds.
pub type Time = u64;

/// Events in order of time. Those due at the same time keep the order in which they were added.
pub(crate) struct Queue<E> {
    now: Time,
    added: u64,
    events: BTreeMap<(Time, u64), E>,
}

impl<E> Queue<E> {
    pub fn new() -> Self {
        Self {
            now: 0,
            added: 0,
            events: BTreeMap::new(),
        }
    }

    pub fn now(&self) -> Time {
        self.now
    }

    pub fn at(&mut self, time: Time, event: E) {
        self.added += 1;
        self.events.insert((time.max(self.now), self.added), event);
    }

    pub fn after(&mut self, delay: Time, event: E) {
        self.at(self.now.saturating_add(delay), event);
    }

    pub fn next_deadline(&self) -> Option<Time> {
        self.events.first_key_value().map(|(&(time, _), _)| time)
    }

    /// Takes the next event and moves the clock to it.
    pub fn pop(&mut self) -> Option<E> {
        let ((time, _), event) = self.events.pop_first()?;
        self.now = time;
        Some(event)
    }

    /// Moves the clock over a stretch that holds no event.
    pub fn idle_until(&mut self, time: Time) {
        self.now = self.now.max(time);
    }
}

/// Keeps a deadline that moves with every packet from leaving a stale event behind each time.
#[derive(Default)]
pub struct Alarm(Option<Time>);

impl Alarm {
    /// Whether an event must be queued for `time`, because none is due by then.
    pub fn needs_event(&mut self, now: Time, time: Time) -> bool {
        let covered = self.0.is_some_and(|queued| now < queued && queued <= time);
        if !covered {
            self.0 = Some(time);
        }
        !covered
    }
}
