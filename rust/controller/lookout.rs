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
use srio_support::context;

/// How long a caller looks for Port OK before it is refused: about the time that a link takes to train.
const TRAINING: Delta = Delta::from_micros(100);
/// The pause of a caller who waits. For 10 µs or less, it would spin.
const NAP: Delta = Delta::from_micros(11);
/// A link whose ends are still in step is up sooner than this after Port OK.
const RETURN_TIME: Delta = Delta::from_micros(500);

enum Stage {
    /// Recovery waits for Port OK. Until `awaited`, a caller may be waiting too.
    Down { awaited: Option<Deadline> },
    /// Recovery has seen Port OK. The link is worth waiting for `until` then.
    Trained { until: Deadline, is_awaited: bool },
}

#[pin_data]
pub(crate) struct Lookout {
    link: Arc<LinkState>,
    port: Arc<dyn Port>,
    #[pin]
    stage: SpinLockIrqSave<Stage>,
}

impl Lookout {
    /// Creates one for a link that is down.
    pub(crate) fn new(link: &Arc<LinkState>, port: &Arc<dyn Port>) -> Result<Arc<Self>> {
        let init = pin_init!(Self {
            link: link.clone(),
            port: port.clone(),
            stage <- new_spinlock_irqsave!(Stage::Down { awaited: None }),
        });
        Arc::pin_init(init, GFP_KERNEL)
    }

    /// Takes note that recovery has begun or ceased to wait for Port OK.
    pub(crate) fn note_down(&self, is_down: bool) {
        let mut stage = self.stage.lock();
        *stage = match is_down {
            true => Stage::Down { awaited: None },
            false => Stage::Trained {
                until: Deadline::after(RETURN_TIME),
                is_awaited: matches!(*stage, Stage::Down { awaited: Some(it) } if !it.has_passed()),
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

    /// Looks, and if the caller may sleep, waits for a link that is training or being tested.
    #[cold]
    pub(crate) fn await_return(&self) {
        if !context::may_sleep() {
            self.look();
            return;
        }
        let (limit, mut training) = (Deadline::after(RETURN_TIME), None);
        if let Stage::Down { awaited } = &mut *self.stage.lock() {
            (*awaited, training) = (Some(limit), Some(Deadline::after(TRAINING)));
        }
        let is_coming = || self.look() || training.is_some_and(|it| !it.has_passed());
        while is_coming() && !self.link.is_up() && !limit.has_passed() {
            fsleep(NAP);
        }
    }
}
