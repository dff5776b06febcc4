// SPDX-License-Identifier: GPL-2.0

//! Decides which messages ask for an interrupt, which costs as much as ten short sends.
//!
//! The first message after a pause asks, and then one in each batch. A timer finds the rest.
//!
//! A sender that is slower than the wire pauses after every message, and looks like one that waits
//! for each. So its interrupts are left out on trial, for as long as that does not slow it down.

use srio_hal::prelude::*;

/// A busy unit's dequeue pointer may be past the message that it is sending and one more.
pub(super) const LOOKAHEAD: usize = 2;

/// In a stream, a message asks for an interrupt after this many bytes. A socket's default send
/// buffer holds more, so it is refilled before the unit runs dry.
const BATCH_BYTES: i32 = 96 * 1024;

/// How soon to look again at messages that will raise no interrupt.
const TAIL_POLL: Delta = Delta::from_micros(100);
/// The same once their sender has shown that it does not wait for them.
const UNHURRIED_POLL: Delta = Delta::from_micros(250);

/// Lone messages are timed in groups of this many. A trial follows the second, and each doubling.
const GROUP: u32 = 8;
/// A trial delays one message of a sender that does wait, so in the end they are this far apart.
const TRIAL_PERIOD: u32 = 1024;
/// A group that takes longer gains too little.
const DENSE: Delta = Delta::from_micros(400);

/// With more messages than this left, the sender is not slower than the wire.
const BACKLOG: usize = 2 * LOOKAHEAD;

#[derive(Clone, Copy, Default)]
enum Trial {
    #[default]
    Off,
    /// With interrupts, a group took this long.
    On { group_ns: u32, is_first_lap: bool },
    /// The messages that it has left over must not pass for a stream.
    Lost,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Pace {
    /// How many more bytes may go without an interrupt. While any may, a reap is sure to come.
    quiet_bytes: i32,
    /// What counts as part of every message.
    overhead: i32,
    /// How many messages in a row have ended before the next was sent.
    lone: u32,
    trial: Trial,
    /// When the last group ended, or the last look of a trial was.
    lap: Option<Instant<Monotonic>>,
}

impl Pace {
    /// Begins for a mailbox that can have `entries` in a unit. A batch leaves a quarter to be sent.
    pub(super) fn new(entries: usize) -> Self {
        let batch = (entries / 4 * 3).saturating_sub(LOOKAHEAD);
        Self {
            overhead: (BATCH_BYTES as usize / batch.max(1)) as i32,
            ..Self::default()
        }
    }

    /// Returns whether the next message asks.
    #[inline(always)]
    pub(super) fn asks(&self) -> bool {
        self.quiet_bytes <= 0
    }

    /// Notes that a reap is sure to come.
    #[inline(always)]
    pub(super) fn begin_batch(&mut self) {
        self.quiet_bytes = BATCH_BYTES;
    }

    /// Counts a message of `size` bytes.
    #[inline(always)]
    pub(super) fn count(&mut self, size: u16) {
        let cost = self.overhead.wrapping_add(size.into());
        self.quiet_bytes = self.quiet_bytes.wrapping_sub(cost);
    }

    /// Begins a batch whose sender is told of its end in any case, and so has no use for a trial.
    #[inline]
    pub(super) fn begin_awaited_batch(&mut self) {
        (self.quiet_bytes, self.lone, self.trial) = (BATCH_BYTES, 0, Trial::Off);
    }

    /// Takes note of a look that has found `sent` messages ended and `left` not. Returns how soon
    /// another is needed.
    #[inline]
    pub(super) fn note_look(&mut self, sent: usize, left: usize) -> Option<Delta> {
        match self.trial {
            Trial::Off => {}
            _ if left > BACKLOG => self.trial = Trial::Off,
            Trial::On {
                group_ns,
                is_first_lap,
            } => return self.review(group_ns, is_first_lap, sent, left),
            Trial::Lost => return self.lose_trial(left),
        }
        // Several at once show a stream, which may only have paused for this look.
        if sent >= 2 || left != 0 {
            self.lone = 0;
            return Some(TAIL_POLL);
        }
        self.quiet_bytes = 0;
        self.lone = self.lone.wrapping_add(sent as u32);
        (sent != 0 && self.lone % GROUP == 0).then(|| self.end_group())?
    }

    /// Returns the time since the last call, up to 4 s.
    fn lap_ns(&mut self) -> u32 {
        let now = Instant::now();
        let lap = self.lap.replace(now).map(|last| (now - last).as_nanos());
        lap.and_then(|ns| ns.try_into().ok()).unwrap_or(u32::MAX)
    }

    #[cold]
    fn end_group(&mut self) -> Option<Delta> {
        let group_ns = self.lap_ns();
        let is_due = self.lone.is_power_of_two() || self.lone % TRIAL_PERIOD == 0;
        if self.lone == GROUP || !is_due || i64::from(group_ns) > DENSE.as_nanos() {
            return None;
        }
        self.trial = Trial::On {
            group_ns,
            is_first_lap: true,
        };
        self.begin_batch();
        Some(TAIL_POLL)
    }

    #[inline(never)]
    fn review(
        &mut self,
        group_ns: u32,
        is_first_lap: bool,
        sent: usize,
        left: usize,
    ) -> Option<Delta> {
        let with_interrupts = (sent + left) as u64 * u64::from(group_ns);
        if u64::from(self.lap_ns()) * u64::from(GROUP) > with_interrupts {
            return self.lose_trial(left);
        }
        // A sender that waits may still fill that short lap.
        if !is_first_lap {
            self.lone = 0;
        }
        self.trial = Trial::On {
            group_ns,
            is_first_lap: false,
        };
        self.begin_batch();
        Some(UNHURRIED_POLL)
    }

    fn lose_trial(&mut self, left: usize) -> Option<Delta> {
        self.quiet_bytes = 0;
        self.trial = if left == 0 { Trial::Off } else { Trial::Lost };
        (left != 0).then_some(TAIL_POLL)
    }
}
