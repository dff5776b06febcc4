// SPDX-License-Identifier: GPL-2.0

//! The port that the core is calling.

use core::marker::PhantomData;

use kernel::{
    error::from_result,
    prelude::*, //
};

use crate::{
    bindings::rio_mport,
    mport::Mport, //
};

/// # Invariants
///
/// The gate of `mport` was opened with a `T`, and the port is not released during `'a`.
pub(super) struct Entry<'a, T> {
    pub(super) mport: &'a Mport,
    _driver: PhantomData<&'a T>,
}

impl<T> Entry<'_, T> {
    /// # Safety
    ///
    /// `raw` must meet the table's contract for as long as the result exists.
    #[inline]
    pub(super) unsafe fn new(raw: *mut rio_mport) -> Self {
        Self {
            // SAFETY: By the caller's guarantee.
            mport: unsafe { Mport::from_raw(raw) },
            _driver: PhantomData,
        }
    }

    #[inline]
    pub(super) fn enter<R>(&self, call: impl FnOnce(&T) -> Result<R>) -> Result<R> {
        // SAFETY: By the invariant.
        unsafe { self.mport.gate.enter(call) }
    }

    #[inline]
    pub(super) fn enter_sleeping<R>(&self, call: impl FnOnce(&T) -> Result<R>) -> Result<R> {
        // SAFETY: By the invariant.
        unsafe { self.mport.gate.enter_sleeping(call) }
    }
}

#[inline]
pub(super) fn status<R>(result: Result<R>) -> c_int {
    from_result(|| result.map(|_| 0))
}
