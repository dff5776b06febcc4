// SPDX-License-Identifier: GPL-2.0

//! What takes the place of a client's callback in a program's transfer.

use kernel::{
    error::to_result,
    types::Opaque, //
};
use srio_support::{
    prelude::*, //
    user_pages::UserPages,
};

use crate::bindings;

struct State {
    /// They stay mapped until there is a result.
    pages: Option<UserPages>,
    result: Result,
}

/// Holds a program's pages for as long as their transfer lasts, even if the program does not.
#[pin_data]
pub(super) struct Waiter {
    #[pin]
    state: Mutex<State>,
    #[pin]
    ended: Opaque<bindings::completion>,
}

// SAFETY: A completion may be used from any thread.
unsafe impl Send for Waiter {}
// SAFETY: A completion has its own lock.
unsafe impl Sync for Waiter {}

impl Waiter {
    pub(super) fn new(pages: UserPages) -> Result<Arc<Self>> {
        let state = State {
            pages: Some(pages),
            result: Err(EINPROGRESS),
        };
        let init = pin_init!(Self {
            state <- new_mutex!(state),
            // SAFETY: `raw` points to pinned memory for a completion.
            ended <- Opaque::ffi_init(|raw| unsafe { bindings::init_completion(raw) }),
        });
        Arc::pin_init(init, GFP_KERNEL)
    }

    /// Unmaps the pages at once, since the device may be unbound before the program runs again.
    pub(super) fn finish(&self, result: Result) {
        let mut state = self.state.lock();
        state.pages.as_mut().map(UserPages::unmap);
        state.result = result;
        drop(state);
        // SAFETY: The completion is initialised.
        unsafe { bindings::complete_all(self.ended.get()) };
    }

    /// Returns the result, with the pages unpinned, or `None` if the caller is being killed.
    pub(super) fn wait(&self) -> Option<Result> {
        // SAFETY: The completion is initialised.
        to_result(unsafe { bindings::wait_for_completion_killable(self.ended.get()) }).ok()?;
        let mut state = self.state.lock();
        let (_pages, result) = (state.pages.take(), state.result);
        drop(state);
        Some(result)
    }
}
