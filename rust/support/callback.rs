// SPDX-License-Identifier: GPL-2.0

//! Closures that the kernel calls back: from a timer or a work item.
//!
//! A source of callbacks is made first and shared freely, so that the state which triggers it can
//! also be the state that its closure captures. The [`Attached`] guard owns the closure, which
//! keeps that from being a reference cycle.

use core::ptr;

use kernel::{
    prelude::*,
    sync::{
        atomic::{
            Acquire,
            Atomic,
            Full,
            Release, //
        },
        Arc, //
    }, //
};

struct Closure(KBox<dyn Fn() + Send + Sync>);

/// The place where a source finds its closure.
///
/// # Invariants
///
/// The pointer is null, or points to a `Closure` owned by a live [`Attached`].
pub(crate) struct Slot(Atomic<*mut c_void>);

impl Slot {
    pub(crate) const fn new() -> Self {
        Self(Atomic::new(ptr::null_mut()))
    }

    /// Calls the closure, if there is one.
    ///
    /// # Safety
    ///
    /// [`Source::quiesce`] of the slot's owner must wait for this call.
    #[inline]
    pub(crate) unsafe fn call(&self) {
        // SAFETY: By the invariant the pointer is null or valid. `Attached` frees the closure only
        // after emptying the slot and calling `quiesce`, which waits for this call.
        if let Some(closure) = unsafe { self.0.load(Acquire).cast::<Closure>().as_ref() } {
            (closure.0)();
        }
    }
}

/// Something that calls the closure in a [`Slot`].
pub(crate) trait Source: Send + Sync {
    fn slot(&self) -> &Slot;

    /// Waits for every callback that has started.
    fn quiesce(&self);
}

/// Keeps a closure attached. Dropping it waits for a running call, and so may sleep.
#[must_use = "dropping this detaches the closure"]
pub struct Attached {
    source: Arc<dyn Source>,
    _closure: KBox<Closure>,
}

impl Attached {
    /// Fails with `EBUSY` if `source` has a closure already.
    pub(crate) fn new(
        source: Arc<dyn Source>,
        closure: impl Fn() + Send + Sync + 'static,
    ) -> Result<Self> {
        let closure = KBox::new(Closure(KBox::new(closure, GFP_KERNEL)?), GFP_KERNEL)?;
        let pointer = ptr::from_ref::<Closure>(&closure).cast_mut().cast();
        // INVARIANT: The guard returned below owns the closure.
        source
            .slot()
            .0
            .cmpxchg(ptr::null_mut(), pointer, Full)
            .map_err(|_| EBUSY)?;
        Ok(Self {
            source,
            _closure: closure,
        })
    }
}

impl Drop for Attached {
    fn drop(&mut self) {
        self.source.slot().0.store(ptr::null_mut(), Release);
        self.source.quiesce();
    }
}
