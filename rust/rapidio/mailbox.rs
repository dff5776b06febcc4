// SPDX-License-Identifier: GPL-2.0

//! What a mailbox client lends to the driver: its callback and its receive buffers.

use core::ptr::NonNull;

use kernel::{
    new_spinlock_irq,
    prelude::*,
    sync::{
        atomic::{
            Atomic,
            Relaxed, //
        },
        Arc,
        SpinLockIrq, //
    }, //
};

use crate::bindings;

/// The largest message, and the size of every receive buffer.
pub const MESSAGE_MAX: usize = bindings::RIO_MAX_MSG_SIZE as usize;

/// The most mailboxes that a port can have.
pub const MAILBOXES: usize = bindings::RIO_MAX_MBOX as usize;

/// A client's callback and its arguments.
pub(crate) struct Client {
    pub(crate) callback:
        Option<unsafe extern "C" fn(*mut bindings::rio_mport, *mut c_void, c_int, c_int)>,
    pub(crate) mport: *mut bindings::rio_mport,
    pub(crate) context: *mut c_void,
    pub(crate) mailbox: c_int,
}

// SAFETY: Clients expect their callback on any CPU.
unsafe impl Send for Client {}

/// Calls the client of one direction of a mailbox, one call at a time.
///
/// Clients take plain spinlocks in their callbacks, so every call must come from hard interrupt
/// context. They also call back into the driver, so the caller must hold no lock.
///
/// # Invariants
///
/// A `Client` in here has its mailbox open.
#[pin_data]
pub struct Upcall {
    #[pin]
    client: SpinLockIrq<Option<Client>>,
}

impl Upcall {
    /// Creates an upcall with no client.
    pub fn new() -> Result<Arc<Self>> {
        Arc::pin_init(
            pin_init!(Self { client <- new_spinlock_irq!(None) }),
            GFP_KERNEL,
        )
    }

    /// Waits for a running callback, and replaces the client.
    ///
    /// # Safety
    ///
    /// The client must be removed again before the close of its mailbox returns.
    pub(crate) unsafe fn set_client(&self, client: Option<Client>) {
        *self.client.lock() = client;
    }

    /// Tells the client that messages are waiting.
    #[inline]
    pub fn report_arrival(&self) {
        if let Some(client) = &*self.client.lock() {
            Self::call(client, -1);
        }
    }

    /// Reports each slot that `first_pending` gives, until it gives `None`.
    ///
    /// A slot is the number of completions so far, modulo the mailbox's entries. Each must be from
    /// 1 to `entries - 1` past the one before.
    #[inline]
    pub fn report_completions(&self, mut first_pending: impl FnMut() -> Option<u16>) {
        if let Some(client) = &*self.client.lock() {
            while let Some(slot) = first_pending() {
                Self::call(client, slot.into());
            }
        }
    }

    #[inline]
    fn call(client: &Client, slot: c_int) {
        if let Some(callback) = client.callback {
            // SAFETY: By the invariant the mailbox is open, and the lock that the caller holds to
            // reach `client` keeps it so. Until then the client keeps its context valid.
            unsafe { callback(client.mport, client.context, client.mailbox, slot) };
        }
    }
}

/// One spell of an inbound mailbox being open. No two have the same number.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Opening(pub(crate) u32);

impl Opening {
    pub(crate) fn next() -> Self {
        static LAST: Atomic<u32> = Atomic::new(0);
        Self(LAST.fetch_add(1, Relaxed).wrapping_add(1))
    }
}

/// Proof that the client is in `rio_get_inb_message`, the only time that its buffers may be used.
pub struct Fetch(pub(crate) Opening);

/// A buffer that a client has posted. Dropping it leaves the memory alone.
///
/// # Invariants
///
/// During any [`Fetch`] of `opening`, `memory` is valid and nothing else accesses it.
pub struct ReceiveBuffer {
    memory: NonNull<[u8; MESSAGE_MAX]>,
    opening: Opening,
}

// SAFETY: A posted buffer is plain memory, tied to no thread.
unsafe impl Send for ReceiveBuffer {}

impl ReceiveBuffer {
    /// # Safety
    ///
    /// A client must have posted `memory` during `opening`.
    #[inline]
    pub(crate) unsafe fn new(memory: NonNull<[u8; MESSAGE_MAX]>, opening: Opening) -> Self {
        Self { memory, opening }
    }

    /// Lends the memory, unless it was posted before the mailbox was last opened.
    ///
    /// The client is never told the length, so all of it must be written.
    #[inline]
    pub fn memory<'a>(&'a mut self, fetch: &'a Fetch) -> Option<&'a mut [u8; MESSAGE_MAX]> {
        if self.opening != fetch.0 {
            return None;
        }
        // SAFETY: By the invariant, as `fetch` is of the same opening.
        Some(unsafe { self.memory.as_mut() })
    }

    /// Gives the buffer back to the client, as a message.
    #[inline]
    pub fn into_filled(self, fetch: &Fetch) -> Option<Filled> {
        (self.opening == fetch.0).then_some(Filled(self.memory.cast()))
    }
}

/// A posted buffer that now holds a message.
pub struct Filled(pub(crate) NonNull<c_void>);
