// SPDX-License-Identifier: GPL-2.0

//! The mailbox entries of `struct rio_ops`.

use core::{
    ptr::{
        self,
        NonNull, //
    },
    slice, //
};

use kernel::{
    prelude::*,
    sync::{
        atomic::Relaxed,
        Arc, //
    }, //
};

use super::{
    status,
    Trampolines, //
};
use crate::{
    bindings::{
        self,
        rio_mport, //
    },
    mailbox::{
        Client,
        Fetch,
        Opening,
        ReceiveBuffer,
        Upcall,
        MAILBOXES,
        MESSAGE_MAX, //
    },
    Mport,
    Operations, //
};

#[derive(Clone, Copy)]
enum Direction {
    Inbound,
    Outbound,
}

#[inline]
fn opening(mport: &Mport, mailbox: c_int) -> Result<Opening> {
    let opening = mport.openings.get(mailbox as usize).ok_or(EINVAL)?;
    // SAFETY: The pointer is valid, and this is `READ_ONCE`, which is atomic for one word.
    Ok(Opening(unsafe { opening.as_ptr().read_volatile() }))
}

/// Puts `upcall` in the table of open mailboxes, and returns what was there.
fn exchange(
    mport: &Mport,
    direction: Direction,
    mailbox: usize,
    upcall: Option<Arc<Upcall>>,
) -> Option<Arc<Upcall>> {
    let mut open = mport.open.lock();
    let table = match direction {
        Direction::Inbound => {
            mport
                .openings
                .get(mailbox)?
                .store(Opening::next().0, Relaxed);
            &mut open.inbound
        }
        Direction::Outbound => &mut open.outbound,
    };
    core::mem::replace(table.get_mut(mailbox)?, upcall)
}

impl<T: Operations> Trampolines<T> {
    /// # Safety
    ///
    /// The table's contract.
    unsafe fn open(
        raw: *mut rio_mport,
        direction: Direction,
        context: *mut c_void,
        mailbox: c_int,
        entries: c_int,
    ) -> c_int {
        let open = |mport: &Mport, driver: &T| {
            let (index, entries) = (mailbox as usize, usize::try_from(entries)?);
            if index >= MAILBOXES {
                return Err(EINVAL);
            }
            // SAFETY: The gate is open, so a `Registration` exists, and it borrows a bound parent.
            let dev = unsafe { mport.parent.as_bound() };
            let (upcall, requests) = match direction {
                Direction::Inbound => {
                    let upcall = driver.open_inbound(dev, index, entries)?;
                    // SAFETY: The field is within the live mport.
                    (upcall, unsafe { &raw const (*raw).inb_msg })
                }
                Direction::Outbound => {
                    let upcall = driver.open_outbound(dev, index, entries)?;
                    // SAFETY: The field is within the live mport.
                    (upcall, unsafe { &raw const (*raw).outb_msg })
                }
            };
            // SAFETY: `index` is in range, and the core stored the callback before this call.
            // `close` finds the upcall in the table and removes the client.
            unsafe {
                upcall.set_client(Some(Client {
                    callback: (*requests.cast::<bindings::rio_msg>().add(index)).mcback,
                    mport: raw,
                    context,
                    mailbox,
                }));
            }
            exchange(mport, direction, index, Some(upcall));
            Ok(())
        };
        // SAFETY: By the table's contract.
        status(unsafe { Self::enter_sleeping(raw, open) })
    }

    fn close(mport: &Mport, driver: &T, direction: Direction, mailbox: usize) -> Result {
        let upcall = exchange(mport, direction, mailbox, None).ok_or(EINVAL)?;
        // SAFETY: Removing a client asks nothing of the caller.
        unsafe { upcall.set_client(None) };
        match direction {
            Direction::Inbound => driver.close_inbound(mailbox),
            Direction::Outbound => driver.close_outbound(mailbox),
        }
        Ok(())
    }

    /// Closes the mailboxes of clients that do not follow the removal of ports.
    pub(crate) fn close_abandoned_mailboxes(mport: &Mport, driver: &T) {
        for mailbox in 0..MAILBOXES {
            for direction in [Direction::Inbound, Direction::Outbound] {
                // Most are not open.
                let _ = Self::close(mport, driver, direction, mailbox);
            }
        }
    }

    /// # Safety
    ///
    /// The table's contract.
    pub(super) unsafe extern "C" fn open_outb_mbox(
        raw: *mut rio_mport,
        context: *mut c_void,
        mailbox: c_int,
        entries: c_int,
    ) -> c_int {
        // SAFETY: By the table's contract.
        unsafe { Self::open(raw, Direction::Outbound, context, mailbox, entries) }
    }

    /// # Safety
    ///
    /// The table's contract.
    pub(super) unsafe extern "C" fn open_inb_mbox(
        raw: *mut rio_mport,
        context: *mut c_void,
        mailbox: c_int,
        entries: c_int,
    ) -> c_int {
        // SAFETY: By the table's contract.
        unsafe { Self::open(raw, Direction::Inbound, context, mailbox, entries) }
    }

    /// # Safety
    ///
    /// The table's contract.
    pub(super) unsafe extern "C" fn close_outb_mbox(raw: *mut rio_mport, mailbox: c_int) {
        let close = |mport: &Mport, driver: &T| {
            Self::close(mport, driver, Direction::Outbound, mailbox as usize)
        };
        // SAFETY: By the table's contract.
        let _ = unsafe { Self::enter_sleeping(raw, close) };
    }

    /// # Safety
    ///
    /// The table's contract.
    pub(super) unsafe extern "C" fn close_inb_mbox(raw: *mut rio_mport, mailbox: c_int) {
        let close = |mport: &Mport, driver: &T| {
            Self::close(mport, driver, Direction::Inbound, mailbox as usize)
        };
        // SAFETY: By the table's contract.
        let _ = unsafe { Self::enter_sleeping(raw, close) };
    }

    /// # Safety
    ///
    /// The table's contract.
    pub(super) unsafe extern "C" fn add_outb_message(
        raw: *mut rio_mport,
        peer: *mut bindings::rio_dev,
        mailbox: c_int,
        buffer: *mut c_void,
        length: usize,
    ) -> c_int {
        // SAFETY: By the table's contract the mport is live, and the peer is null or readable.
        let (mport, id) = unsafe {
            (
                Mport::from_raw(raw),
                (!peer.is_null()).then(|| (*peer).destid),
            )
        };
        let is_good =
            |&id: &u16| !buffer.is_null() && length <= MESSAGE_MAX && mport.check_id(id).is_ok();
        let Some(id) = id.filter(is_good) else {
            // SAFETY: By the table's contract.
            return unsafe { Self::add_bad_message(raw, mailbox) };
        };
        let send = |_: &Mport, driver: &T| {
            // SAFETY: By the table's contract `length` bytes are readable.
            let bytes = unsafe { slice::from_raw_parts(buffer.cast(), length) };
            driver.send(mailbox as usize, Ok((id, bytes)))
        };
        // SAFETY: By the table's contract.
        status(unsafe { Self::enter(raw, send) })
    }

    /// Has the driver fail a message, which still takes a slot.
    ///
    /// # Safety
    ///
    /// The table's contract.
    #[cold]
    #[inline(never)]
    unsafe fn add_bad_message(raw: *mut rio_mport, mailbox: c_int) -> c_int {
        let send = |_: &Mport, driver: &T| driver.send(mailbox as usize, Err(EINVAL));
        // SAFETY: By the table's contract.
        status(unsafe { Self::enter(raw, send) })
    }

    /// # Safety
    ///
    /// The table's contract.
    pub(super) unsafe extern "C" fn add_inb_buffer(
        raw: *mut rio_mport,
        mailbox: c_int,
        buffer: *mut c_void,
    ) -> c_int {
        let post = |mport: &Mport, driver: &T| {
            let memory = NonNull::new(buffer.cast()).ok_or(EINVAL)?;
            // SAFETY: The client is posting it now.
            let buffer = unsafe { ReceiveBuffer::new(memory, opening(mport, mailbox)?) };
            driver.post_buffer(mailbox as usize, buffer)
        };
        // SAFETY: By the table's contract.
        status(unsafe { Self::enter(raw, post) })
    }

    /// # Safety
    ///
    /// The table's contract.
    pub(super) unsafe extern "C" fn get_inb_message(
        raw: *mut rio_mport,
        mailbox: c_int,
    ) -> *mut c_void {
        let receive = |mport: &Mport, driver: &T| {
            Ok(driver.receive(mailbox as usize, &Fetch(opening(mport, mailbox)?)))
        };
        // SAFETY: By the table's contract.
        match unsafe { Self::enter(raw, receive) } {
            Ok(Some(filled)) => filled.0.as_ptr(),
            _ => ptr::null_mut(),
        }
    }
}
