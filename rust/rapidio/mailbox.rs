// SPDX-License-Identifier: GPL-2.0

//! What a mailbox client lends to the driver: its callback and its receive buffers.

use core::{
    marker::PhantomData,
    ptr::NonNull, //
};

use kernel::io::{
    Io,
    IoCopyable,
    IoSysMap,
    IoSysMapBackend, //
};
use srio_support::prelude::*;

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
    client: SpinLockIrqSave<Option<Client>>,
}

impl Upcall {
    /// Creates an upcall with no client.
    pub fn new() -> Result<Arc<Self>> {
        Arc::pin_init(
            pin_init!(Self { client <- new_spinlock_irqsave!(None) }),
            GFP_KERNEL,
        )
    }

    /// # Safety
    ///
    /// [`Upcall::cut_off`] must be called before the close of the client's mailbox returns.
    pub(crate) unsafe fn connect(&self, client: Client) {
        *self.client.lock() = Some(client);
    }

    /// Waits for a running callback, and removes the client.
    pub(crate) fn cut_off(&self) {
        *self.client.lock() = None;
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

/// Returns a new number for a spell of an inbound mailbox being open.
pub(crate) fn next_opening() -> u32 {
    static LAST: Atomic<u32> = Atomic::new(0);
    LAST.fetch_add(1, Relaxed).wrapping_add(1)
}

/// Proof that the client is in `rio_get_inb_message`, the only time that its buffers may be used.
pub struct Fetch {
    pub(crate) opening: u32,
}

/// A buffer that a client has posted. Dropping it leaves the memory alone.
///
/// # Invariants
///
/// During any [`Fetch`] of `opening`, [`MESSAGE_MAX`] bytes at `memory` are writable.
pub struct ReceiveBuffer {
    memory: NonNull<u8>,
    opening: u32,
}

// SAFETY: A posted buffer is plain memory, tied to no thread.
unsafe impl Send for ReceiveBuffer {}

impl ReceiveBuffer {
    /// # Safety
    ///
    /// A client must have posted `memory` during `opening`.
    #[inline]
    pub(crate) unsafe fn new(memory: NonNull<u8>, opening: u32) -> Self {
        Self { memory, opening }
    }

    /// Copies `message` to the buffer. The client is never told the length, so the rest is zeroed.
    ///
    /// Fails with `EINVAL` if it is too long, or if the mailbox was reopened after the posting.
    #[inline(always)]
    pub fn fill<'a, 'b>(
        self,
        fetch: &'a Fetch,
        message: impl Into<IoSysMap<'b, [u8]>>,
    ) -> Result<Filled<'a>> {
        let (message, memory) = (message.into(), self.memory.as_ptr());
        if self.opening != fetch.opening || message.len() > MESSAGE_MAX {
            return Err(EINVAL);
        }
        // SAFETY: By the invariant, as `fetch` is of the same opening and the message fits.
        unsafe {
            IoSysMapBackend::copy_from_io(message, memory);
            let rest = memory.add(message.len());
            rest.write_bytes(0, MESSAGE_MAX - message.len());
        }
        Ok(Filled(self.memory, PhantomData))
    }
}

/// A posted buffer that now holds a message, and that only this fetch can return to the client.
pub struct Filled<'a>(pub(crate) NonNull<u8>, PhantomData<&'a Fetch>);
