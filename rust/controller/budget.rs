// SPDX-License-Identifier: GPL-2.0

//! The share of a CPU that peers can take by sending: half, if anything else wants it.
//!
//! Messages, doorbells and port-writes draw on one budget, so that several floods cost no more than
//! one. Each source serves a batch first and then rests until the debt is paid, so none of them can
//! shut another out. A program's mailbox needs none: it gets no more messages than the program has
//! given back frames, so the scheduler shares that work out.

use kernel::{
    cpu::CpuId,
    time::ClockSource,
    workqueue, //
};
use srio_hal::prelude::*;
use srio_support::{
    context,
    new_work,
    work::Work, //
};

/// The longest burst that is served at full speed while a process waits.
const CREDIT_MAX_NS: i32 = 8_000_000;
/// The least credit after the CPU has had nothing else to do, which shows that a rest was wasted.
const CREDIT_SPARE_NS: i32 = 1_000_000;
/// The shortest is worth its timer, and the longest is well within a sender's patience.
const REST_NS: core::ops::RangeInclusive<i32> = 250_000..=8_000_000;
/// A shift that seems longer has had the CPU taken from it.
const SHIFT_MAX_NS: i32 = 20_000_000;

/// Entering and leaving an interrupt, which is not seen from inside it.
const INTERRUPT_NS: i32 = 2_000;
/// The same for a work item that an interrupt starts.
const WORK_NS: i32 = 8_000;

/// A rest loses port-writes, so they may go on for this long after the budget is spent.
const OVERDRAFT_NS: i32 = 280_000_000;
/// It takes this many times as long to grow back.
const REGROWTH_FACTOR: i32 = 4;
/// It goes this many times as fast once it has kept a process from running.
const PROCESS_FACTOR: i32 = 8;

/// Messages count as dense if this many come in this time.
const SAMPLE: u32 = 16;
const SAMPLE_NS: i32 = 8_000_000;

const NO_CPU: u32 = u32::MAX;

/// Returns the time from `from_ns` to `to_ns`, or two seconds if it is longer.
#[inline]
pub(crate) fn between(from_ns: i64, to_ns: i64) -> i32 {
    to_ns.wrapping_sub(from_ns).clamp(0, 2_000_000_000) as i32
}

/// A spell of work for the peers that is being timed.
#[derive(Clone, Copy)]
pub(crate) struct Shift {
    /// On a clock that stands still for as long as other shifts are charged, as they may interrupt
    /// this one. It wraps.
    began_ns: i32,
}

/// Who works a [`Shift`].
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Server {
    Interrupt,
    /// An interrupt that keeps a work item of the driver's busy too. Nothing waits if that is all.
    Both,
    Work,
}

/// What a [`Shift`] came to.
pub(crate) struct Bill {
    pub(crate) cost_ns: i32,
    /// How long its source should be left alone, if the budget is spent.
    pub(crate) rest: Option<Delta>,
}

struct State {
    credit_ns: i32,
    updated_ns: i64,
    /// That of the softirqs which clients have raised.
    aftermath: Option<Shift>,
}

#[pin_data]
pub(crate) struct Budget {
    #[pin]
    state: SpinLockIrqSave<State>,
    /// The sum of all costs. It wraps.
    spent_ns: Atomic<i32>,
    /// The CPU that has been found with nothing else to do since its last shift, or `NO_CPU`.
    spare_cpu: Atomic<u32>,
    /// Runs after the network's softirqs.
    last_softirq: Arc<Work>,
}

impl Budget {
    pub(crate) fn new() -> Result<Arc<Self>> {
        let init = try_pin_init!(Self {
            state <- new_spinlock_irqsave!(State {
                credit_ns: CREDIT_MAX_NS,
                updated_ns: 0,
                aftermath: None,
            }),
            spent_ns: Atomic::new(0),
            spare_cpu: Atomic::new(NO_CPU),
            last_softirq: new_work!(workqueue::system_bh(), "srio::budget")?,
        });
        Arc::pin_init(init, GFP_KERNEL)
    }

    /// Starts to charge for softirqs.
    pub(crate) fn start(self: &Arc<Self>) -> Result<Attached> {
        let this = self.clone();
        self.last_softirq.attach(move || {
            let aftermath = this.state.lock().aftermath.take();
            if let Some(shift) = aftermath {
                this.end(shift);
            }
        })
    }

    /// Returns a shift, unless nothing else wants the CPU. Call it before waking anybody.
    pub(crate) fn begin(&self, server: Server) -> Option<Shift> {
        if !context::cpu_is_wanted(server != Server::Interrupt) {
            self.spare_cpu.store(CpuId::current().into(), Relaxed);
            return None;
        }
        Some(self.shift(match server {
            Server::Interrupt => INTERRUPT_NS,
            Server::Both => 2 * INTERRUPT_NS,
            Server::Work => WORK_NS,
        }))
    }

    fn shift(&self, unseen_ns: i32) -> Shift {
        let now_ns = (Monotonic::ktime_get() as i32).wrapping_sub(self.spent_ns.load(Relaxed));
        Shift {
            began_ns: now_ns.wrapping_sub(unseen_ns),
        }
    }

    #[inline(never)]
    pub(crate) fn end(&self, shift: Shift) -> Bill {
        let mut state = self.state.lock();
        let (now_ns, spent_ns) = (Monotonic::ktime_get(), self.spent_ns.load(Relaxed));
        let cost_ns = (now_ns as i32)
            .wrapping_sub(spent_ns)
            .wrapping_sub(shift.began_ns)
            .clamp(0, SHIFT_MAX_NS);
        self.spent_ns.store(spent_ns.wrapping_add(cost_ns), Relaxed);

        if self.spare_cpu.load(Relaxed) == CpuId::current().as_u32() {
            self.spare_cpu.store(NO_CPU, Relaxed);
            state.credit_ns = state.credit_ns.max(CREDIT_SPARE_NS);
        }
        let earned_ns = between(core::mem::replace(&mut state.updated_ns, now_ns), now_ns);
        state.credit_ns =
            (state.credit_ns + earned_ns - 2 * cost_ns).clamp(-*REST_NS.end(), CREDIT_MAX_NS);
        let rest_ns = (-state.credit_ns).max(*REST_NS.start());
        Bill {
            cost_ns,
            rest: (state.credit_ns < 0).then(|| Delta::from_nanos(rest_ns.into())),
        }
    }

    /// Charges for the softirqs that follow this interrupt, in which rionet's frames cost the most.
    fn follow_softirqs(&self) {
        let mut state = self.state.lock();
        if state.aftermath.is_none() {
            state.aftermath = Some(self.shift(0));
            self.last_softirq.kick();
        }
    }
}

/// What port-writes may use beyond the budget.
pub(crate) struct Overdraft {
    left_ns: i32,
    updated_ns: i64,
    /// Since it was last whole.
    has_met_process: bool,
}

impl Overdraft {
    pub(crate) const FULL: Self = Self {
        left_ns: OVERDRAFT_NS,
        updated_ns: 0,
        has_met_process: false,
    };

    pub(crate) fn left_ns(&self, now_ns: i64) -> i32 {
        (self.left_ns + between(self.updated_ns, now_ns) / REGROWTH_FACTOR).min(OVERDRAFT_NS)
    }

    /// Draws the cost of a [`Bill`] that has just been made, and returns whether there was enough.
    pub(crate) fn covers(&mut self, cost_ns: i32, now_ns: i64) -> bool {
        let left_ns = self.left_ns(now_ns);
        self.updated_ns = now_ns;
        self.has_met_process =
            (self.has_met_process && left_ns < OVERDRAFT_NS) || !context::is_kernel_thread();
        let factor = if self.has_met_process {
            PROCESS_FACTOR
        } else {
            1
        };
        self.left_ns = (left_ns - cost_ns * factor).max(0);
        self.left_ns > 0
    }
}

/// A mailbox's use of the budget. Only dense messages are timed, so that a lone one does not wait
/// for the clock.
pub(crate) struct Account {
    budget: Arc<Budget>,
    is_dense: bool,
    /// When that was last decided, and how many have come since.
    sampled_ns: i64,
    messages: u32,
    shift: Option<Shift>,
}

impl Account {
    pub(crate) fn new(budget: &Arc<Budget>) -> Self {
        Self {
            budget: budget.clone(),
            is_dense: false,
            sampled_ns: 0,
            messages: 0,
            shift: None,
        }
    }

    #[inline]
    pub(crate) fn begin(&mut self) {
        if self.is_dense {
            self.shift = self.budget.begin(Server::Interrupt);
        }
    }

    /// Notes that `messages` have been handed over, and returns the rest that has to follow.
    #[inline]
    pub(crate) fn end(&mut self, messages: u32) -> Option<Delta> {
        self.messages = self.messages.saturating_add(messages);
        if self.messages >= SAMPLE {
            self.sample(messages);
        }
        let shift = self.shift.take()?;
        self.charge(shift)
    }

    #[inline(never)]
    fn sample(&mut self, batch: u32) {
        let now_ns = Monotonic::ktime_get();
        // A whole sample in one batch shows a backlog, however slow the client is.
        self.is_dense = batch >= SAMPLE || between(self.sampled_ns, now_ns) < SAMPLE_NS;
        (self.messages, self.sampled_ns) = (0, now_ns);
    }

    #[inline(never)]
    fn charge(&self, shift: Shift) -> Option<Delta> {
        let rest = self.budget.end(shift).rest;
        if context::softirqs_are_busy() {
            self.budget.follow_softirqs();
        }
        rest
    }
}
