// SPDX-License-Identifier: GPL-2.0

//! The entry points for mailboxes.

use core::{
    ptr::{
        self,
        NonNull, //
    },
    slice, //
};

use srio_support::{
    lock::read_once,
    prelude::*, //
};

use super::entry::{
    status,
    Entry, //
};
use crate::{
    bindings::{
        self,
        rio_mport, //
    },
    mailbox::{
        next_opening,
        Client,
        Fetch,
        ReceiveBuffer,
        MAILBOXES,
        MESSAGE_MAX, //
    },
    mport::Mport,
    ops::Operations, //
};

pub(super) const INBOUND: usize = 0;
pub(super) const OUTBOUND: usize = 1;

#[inline]
fn opening(mport: &Mport, mailbox: c_int) -> Result<u32> {
    let opening = mport.openings.get(mailbox as usize);
    opening.map(read_once).ok_or(EINVAL)
}

pub(super) unsafe extern "C" fn open<T: Operations, const SIDE: usize>(
    raw: *mut rio_mport,
    context: *mut c_void,
    mailbox: c_int,
    entries: c_int,
) -> c_int {
    // SAFETY: By the table's contract.
    let port = unsafe { Entry::<T>::new(raw) };
    let (mport, index) = (port.mport, mailbox as usize);
    let mut open = mport.open.lock();
    status(port.enter_sleeping(|driver| {
        let entries = usize::try_from(entries)?;
        let slot = match open[SIDE].get_mut(index) {
            _ if mport.config.mailboxes == 0 => return Err(EOPNOTSUPP),
            Some(slot @ None) => slot,
            _ => return Err(EINVAL),
        };
        // SAFETY: The gate is closed before the parent is unbound, and waits for this call.
        let dev = unsafe { mport.parent.as_bound() };
        let upcall = slot.insert(match SIDE {
            INBOUND => driver.open_inbound(dev, index, entries)?,
            _ => driver.open_outbound(dev, index, entries)?,
        });
        if SIDE == INBOUND {
            mport.openings[index % MAILBOXES].store(next_opening(), Relaxed);
        }
        // SAFETY: `index` is in range, and the core stored the callback before this call. `close`
        // finds the upcall in the table and cuts it off.
        unsafe {
            let requests = [&raw const (*raw).inb_msg, &raw const (*raw).outb_msg][SIDE];
            upcall.connect(Client {
                callback: (*requests.cast::<bindings::rio_msg>().add(index)).mcback,
                mport: raw,
                context,
                mailbox,
            });
        }
        Ok(())
    }))
}

pub(super) unsafe extern "C" fn close<T: Operations, const SIDE: usize>(
    raw: *mut rio_mport,
    mailbox: c_int,
) {
    // SAFETY: By the table's contract.
    let port = unsafe { Entry::<T>::new(raw) };
    let (index, mut open) = (mailbox as usize, port.mport.open.lock());
    let Some(slot @ Some(_)) = open[SIDE].get_mut(index) else {
        return;
    };
    // The client will free its context even if the gate is closed. The removal then does the rest.
    slot.iter().for_each(|upcall| upcall.cut_off());
    let _ = port.enter_sleeping(|driver| {
        *slot = None;
        close_side(port.mport, driver, SIDE, index);
        Ok(())
    });
}

/// Closes the mailboxes of clients that do not follow the removal of ports.
pub(crate) fn close_abandoned_mailboxes<T: Operations>(mport: &Mport, driver: &T) {
    for (side, slots) in mport.open.lock().iter_mut().enumerate() {
        for (index, slot) in slots.iter_mut().enumerate() {
            if let Some(upcall) = slot.take() {
                upcall.cut_off();
                close_side(mport, driver, side, index);
            }
        }
    }
}

fn close_side<T: Operations>(mport: &Mport, driver: &T, side: usize, index: usize) {
    if side == INBOUND {
        mport.openings[index % MAILBOXES].store(next_opening(), Relaxed);
        driver.close_inbound(index);
    } else {
        driver.close_outbound(index);
    }
}

pub(super) unsafe extern "C" fn send<T: Operations>(
    raw: *mut rio_mport,
    peer: *mut bindings::rio_dev,
    mailbox: c_int,
    buffer: *mut c_void,
    length: usize,
) -> c_int {
    // SAFETY: By the table's contract, which makes the peer null or readable.
    let (port, id) = unsafe {
        let id = (!peer.is_null()).then(|| (*peer).destid);
        (Entry::<T>::new(raw), id)
    };
    let is_good =
        |&id: &u16| !buffer.is_null() && length <= MESSAGE_MAX && port.mport.check_id(id).is_ok();
    let Some(id) = id.filter(is_good) else {
        return send_bad_message(port, mailbox);
    };
    // SAFETY: By the table's contract `length` bytes are readable.
    let bytes = unsafe { slice::from_raw_parts(buffer.cast(), length) };
    status(port.enter(|driver| driver.send(mailbox as usize, Ok((id, bytes)))))
}

/// Has the driver fail a message, which still takes a slot.
#[cold]
#[inline(never)]
fn send_bad_message<T: Operations>(port: Entry<'_, T>, mailbox: c_int) -> c_int {
    status(port.enter(|driver| driver.send(mailbox as usize, Err(EINVAL))))
}

pub(super) unsafe extern "C" fn post<T: Operations>(
    raw: *mut rio_mport,
    mailbox: c_int,
    buffer: *mut c_void,
) -> c_int {
    // SAFETY: By the table's contract.
    let port = unsafe { Entry::<T>::new(raw) };
    status(port.enter(|driver| {
        let memory = NonNull::new(buffer.cast()).ok_or(EINVAL)?;
        // SAFETY: The client is posting it now.
        let buffer = unsafe { ReceiveBuffer::new(memory, opening(port.mport, mailbox)?) };
        driver.post_buffer(mailbox as usize, buffer)
    }))
}

pub(super) unsafe extern "C" fn receive<T: Operations>(
    raw: *mut rio_mport,
    mailbox: c_int,
) -> *mut c_void {
    // SAFETY: By the table's contract.
    let port = unsafe { Entry::<T>::new(raw) };
    let filled = port.enter(|driver| {
        let opening = opening(port.mport, mailbox)?;
        let fetch = Fetch { opening };
        let filled = driver.receive(mailbox as usize, &fetch).ok_or(ENODATA)?;
        Ok(filled.0.as_ptr().cast())
    });
    filled.unwrap_or(ptr::null_mut())
}
