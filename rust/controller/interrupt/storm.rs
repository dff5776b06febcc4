// SPDX-License-Identifier: GPL-2.0

//! Masks for a while a line that is stuck.
//!
//! Most show by having nothing to do. But a handler takes the hardware's word for that, so a line
//! also counts as stuck if it keeps a timer from running: a device's interrupt outranks the timer's.

use srio_hal::prelude::*;
use srio_support::{
    irq::{
        Line,
        Reason, //
    },
    timer::Timer, //
};

/// The most interrupts running that a line may raise with nothing to do.
const IDLE_LIMIT: u32 = 100;
/// A line asks after the witness once in this many interrupts.
const LOOK_INTERVAL: u32 = 256;
/// Long enough for the witness to add little to the kernel's own ticks.
const WITNESS_DELAY: Delta = Delta::from_millis(10);
/// By then it has run, even on a kernel whose timers wait for a tick.
const WITNESS_LIMIT: Delta = Delta::from_millis(30);
const REST: Delta = Delta::from_millis(20);

/// What a controller's lines share.
#[pin_data]
pub(super) struct Storms {
    lines: KVec<Arc<Line>>,
    /// One for all lines, since stuck ones that took turns would leave the CPU no rest.
    rest: Arc<Timer>,
    /// Shows, by running, that the CPU gets to do something else.
    witness: Arc<Timer>,
    /// Set while the witness is awaited.
    #[pin]
    witness_limit: SpinLockIrq<Option<Deadline>>,
}

impl Storms {
    pub(super) fn new(all: impl Iterator<Item = Arc<Line>>) -> Result<Arc<Self>> {
        let mut lines = KVec::new();
        for line in all {
            lines.push(line, GFP_KERNEL)?;
        }
        let init = try_pin_init!(Self {
            lines,
            rest: Timer::new()?,
            witness: Timer::new()?,
            witness_limit <- new_spinlock_irq!(None),
        });
        Arc::pin_init(init, GFP_KERNEL)
    }

    /// Attaches the timers, which must outlast the lines' handlers.
    pub(super) fn start(self: &Arc<Self>) -> Result<[Attached; 2]> {
        let this = self.clone();
        let rest = self.rest.attach(move || {
            for line in &this.lines {
                line.set_masked(Reason::Storm, false);
            }
        })?;
        let this = self.clone();
        let witness = self
            .witness
            .attach(move || *this.witness_limit.lock() = None)?;
        Ok([rest, witness])
    }

    /// Calls a witness unless one is awaited, and returns whether that is overdue.
    fn witness_is_overdue(&self) -> bool {
        let mut limit = self.witness_limit.lock();
        let limit = limit.get_or_insert_with(|| {
            self.witness.start(WITNESS_DELAY);
            Deadline::after(WITNESS_LIMIT)
        });
        limit.has_passed()
    }
}

/// Watches one line. Only its handler uses this, and that never runs on two CPUs at once.
pub(super) struct Guard {
    storms: Arc<Storms>,
    line: Arc<Line>,
    idle: Atomic<u32>,
    interrupts: Atomic<u32>,
    was_overdue: Atomic<bool>,
}

impl Guard {
    pub(super) fn new(storms: &Arc<Storms>, line: &Arc<Line>) -> Self {
        Self {
            storms: storms.clone(),
            line: line.clone(),
            idle: Atomic::new(0),
            interrupts: Atomic::new(0),
            was_overdue: Atomic::new(false),
        }
    }

    /// Counts an interrupt that has `found_work` or not, and returns whether it masked the line.
    #[inline]
    pub(super) fn masks_after(&self, found_work: bool) -> bool {
        let idle = match found_work {
            true => 0,
            false => self.idle.load(Relaxed).wrapping_add(1),
        };
        let interrupts = self.interrupts.load(Relaxed).wrapping_add(1);
        self.idle.store(idle, Relaxed);
        self.interrupts.store(interrupts, Relaxed);

        let is_stuck = idle > IDLE_LIMIT || (interrupts % LOOK_INTERVAL == 0 && self.starves_cpu());
        if is_stuck {
            self.mask();
        }
        is_stuck
    }

    /// One overdue look proves nothing: a stalled load, or another line, may have been the cause.
    #[cold]
    fn starves_cpu(&self) -> bool {
        let is_overdue = self.storms.witness_is_overdue();
        self.was_overdue.xchg(is_overdue, Relaxed) && is_overdue
    }

    #[cold]
    fn mask(&self) {
        self.idle.store(0, Relaxed);
        self.was_overdue.store(false, Relaxed);
        self.line.set_masked(Reason::Storm, true);
        self.storms.rest.start(REST);
    }
}
