// SPDX-License-Identifier: GPL-2.0

//! Sees the return of a link that is down sooner than recovery's poll, for those who want to use it.
//!
//! No interrupt announces Port OK. So whoever is refused looks for it, and wakes recovery, which
//! alone opens the link. A link that nobody asks for costs nothing here.

use kernel::time::delay::fsleep;
use srio_common::LinkState;
use srio_hal::{
    prelude::*,
    Port, //
};
use srio_link::{
    regs::{
        self,
        status, //
    },
    Registers, //
};
use srio_support::{
    context,
    timer::Timer, //
};

/// The pause between two looks by the timer.
const LOOK_INTERVAL: Delta = Delta::from_micros(10);
/// How many looks follow a refusal, so that a caller who tries again soon finds the link up.
const LOOKS: u8 = 10;
/// The pause of a caller who waits. For 10 µs or less, it would spin.
const NAP: Delta = Delta::from_micros(15);
/// A link whose ends are still in step is up sooner than this after Port OK.
const RETURN_TIME: Delta = Delta::from_micros(500);

enum Stage {
    /// Recovery waits for Port OK.
    Down { looks_left: u8 },
    /// Recovery has seen Port OK. The link is worth waiting for `until` then.
    Trained { until: Deadline, is_awaited: bool },
}

#[pin_data]
pub(crate) struct Lookout {
    link: Arc<LinkState>,
    port: Arc<dyn Port>,
    timer: Arc<Timer>,
    #[pin]
    stage: SpinLockIrq<Stage>,
}

impl Lookout {
    /// Creates one for a link that is down.
    pub(crate) fn new(link: &Arc<LinkState>, port: &Arc<dyn Port>) -> Result<Arc<Self>> {
        let init = try_pin_init!(Self {
            link: link.clone(),
            port: port.clone(),
            timer: Timer::new()?,
            stage <- new_spinlock_irq!(Stage::Down { looks_left: 0 }),
        });
        Arc::pin_init(init, GFP_KERNEL)
    }

    /// Lets refusals start further looks.
    pub(crate) fn start_timer(self: &Arc<Self>) -> Result<Attached> {
        let this = self.clone();
        self.timer.attach(move || this.look_again())
    }

    /// Takes note that recovery has begun or ceased to wait for Port OK.
    pub(crate) fn note_down(&self, is_down: bool) {
        let mut stage = self.stage.lock();
        *stage = match is_down {
            true => Stage::Down { looks_left: 0 },
            false => Stage::Trained {
                until: Deadline::after(RETURN_TIME),
                is_awaited: matches!(*stage, Stage::Down { looks_left: 1.. }),
            },
        };
    }

    /// Returns whether the link has only just trained, and a caller was asking for it then.
    pub(crate) fn is_awaited(&self) -> bool {
        match *self.stage.lock() {
            Stage::Trained { until, is_awaited } => is_awaited && !until.has_passed(),
            Stage::Down { .. } => false,
        }
    }

    /// Wakes recovery if it has yet to see Port OK. Returns whether the link should soon be up.
    #[cold]
    pub(crate) fn look(&self) -> bool {
        if let Stage::Trained { until, .. } = *self.stage.lock() {
            return !until.has_passed();
        }
        let is_trained = status::is_trained(self.port.get(regs::STATUS));
        if is_trained {
            self.link.work.kick();
        }
        is_trained
    }

    fn look_again(&self) {
        if !self.look() {
            self.plan_looks(|left| left.saturating_sub(1));
        }
    }

    fn plan_looks(&self, count: fn(u8) -> u8) {
        if let Stage::Down { looks_left } = &mut *self.stage.lock() {
            *looks_left = count(*looks_left);
            if *looks_left != 0 {
                self.timer.start(LOOK_INTERVAL);
            }
        }
    }

    /// Looks, and sleeps while a link that has only just trained is tested, if the caller may.
    #[cold]
    pub(crate) fn await_return(&self) {
        if !context::may_sleep() {
            self.look();
            return;
        }
        self.plan_looks(|_| LOOKS);
        let limit = Deadline::after(RETURN_TIME);
        while !self.link.is_up() && self.look() && !limit.has_passed() {
            fsleep(NAP);
        }
    }
}
