// SPDX-License-Identifier: GPL-2.0

//! Waking the programs that wait on a file.

use kernel::{
    fs::File,
    static_lock_class,
    sync::poll::{
        PollCondVarBox,
        PollTable, //
    },
    time::delay::fsleep, //
};
use srio_hal::prelude::*;
use srio_support::context;

/// The state of a [`Wakeup`], from before its caller looked for what it awaits.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Seen {
    changes: u32,
    /// The port has been removed, and nothing more will come.
    pub(crate) is_gone: bool,
}

#[derive(Default)]
struct State {
    now: Seen,
    /// Somebody has looked since the last wake-up.
    is_watched: bool,
}

/// Any context may wake it, under any lock.
#[pin_data]
pub(crate) struct Wakeup {
    #[pin]
    state: SpinLockIrqSave<State>,
    changed: PollCondVarBox,
}

impl Wakeup {
    pub(crate) fn new() -> Result<Arc<Self>> {
        let init = try_pin_init!(Self {
            state <- new_spinlock_irqsave!(State::default()),
            changed: PollCondVarBox::new(c"srio::wakeup", static_lock_class!())?,
        });
        Arc::pin_init(init, GFP_KERNEL_ACCOUNT)
    }

    pub(crate) fn wake(&self) {
        let mut state = self.state.lock();
        state.now.changes = state.now.changes.wrapping_add(1);
        if core::mem::take(&mut state.is_watched) {
            drop(state);
            self.changed.notify_all();
        }
    }

    pub(crate) fn end(&self) {
        self.state.lock().now.is_gone = true;
        self.wake();
    }

    fn watch(&self) -> Seen {
        let mut state = self.state.lock();
        state.is_watched = true;
        state.now
    }

    /// Registers `table`. The caller looks for what it awaits after this.
    pub(crate) fn poll(&self, file: &File, table: &PollTable<'_>) -> Seen {
        table.register_wait(file, &self.changed);
        self.watch()
    }

    /// Returns the first thing that `look` finds, or `ENODEV` once nothing more can come.
    pub(crate) fn wait_for<R>(
        &self,
        wait: Wait,
        mut look: impl FnMut() -> Result<Option<R>>,
    ) -> Result<R> {
        loop {
            let seen = self.watch();
            match look()? {
                Some(found) => return Ok(found),
                None if seen.is_gone => return Err(ENODEV),
                None => self.sleep(wait, seen)?,
            }
        }
    }

    fn sleep(&self, wait: Wait, seen: Seen) -> Result {
        let mut state = self.state.lock();
        match wait {
            _ if state.now != seen => return Ok(()),
            Wait::Never => return Err(EAGAIN),
            _ if !self.changed.wait_interruptible(&mut state) => return Ok(()),
            _ => drop(state),
        }
        if matches!(wait, Wait::UntilSignal) || context::is_being_killed() {
            return Err(ERESTARTSYS);
        }
        // A condition variable has no killable wait, and this signal would end any other at once.
        fsleep(Delta::from_micros(200));
        Ok(())
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Wait {
    Never,
    UntilSignal,
    UntilKilled,
}

impl Wait {
    /// Returns how the owner of `file` expects to wait.
    pub(crate) fn of(file: &File) -> Self {
        match srio_support::file::may_block(file) {
            true => Self::UntilSignal,
            false => Self::Never,
        }
    }
}
