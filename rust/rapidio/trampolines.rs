// SPDX-License-Identifier: GPL-2.0

//! The C `struct rio_ops`: checks the core's arguments and passes them through the gate.
//!
//! # Safety
//!
//! Each function of the table may be called only with the C structure of a port that was registered
//! with a `T` and is not released during the call, and with other arguments as
//! `include/linux/rio_drv.h` requires of clients. The blocks below call this "the table's contract".

#![expect(clippy::missing_safety_doc)]

mod entry;
mod mailbox;
mod port;
mod window;

pub(crate) use mailbox::close_abandoned_mailboxes;

use crate::{
    bindings,
    ops::Operations, //
};

/// Returns the entry points for a driver of type `T`.
///
/// Those of absent units fail. The core calls several without a test for null, and has no clear
/// error for the others. Port-writes are always on, so `pwenable` is left out.
pub(crate) const fn table<T: Operations>() -> bindings::rio_ops {
    bindings::rio_ops {
        lcread: Some(port::read_local::<T>),
        lcwrite: Some(port::write_local::<T>),
        cread: Some(port::read_remote::<T>),
        cwrite: Some(port::write_remote::<T>),
        dsend: Some(port::send_doorbell::<T>),
        pwenable: None,
        open_outb_mbox: Some(mailbox::open::<T, { mailbox::OUTBOUND }>),
        close_outb_mbox: Some(mailbox::close::<T, { mailbox::OUTBOUND }>),
        open_inb_mbox: Some(mailbox::open::<T, { mailbox::INBOUND }>),
        close_inb_mbox: Some(mailbox::close::<T, { mailbox::INBOUND }>),
        add_outb_message: Some(mailbox::send::<T>),
        add_inb_buffer: Some(mailbox::post::<T>),
        get_inb_message: Some(mailbox::receive::<T>),
        map_inb: Some(window::map_inbound::<T>),
        unmap_inb: Some(window::unmap_inbound::<T>),
        query_mport: Some(port::query::<T>),
        map_outb: Some(window::map_outbound::<T>),
        unmap_outb: Some(window::unmap_outbound::<T>),
    }
}
