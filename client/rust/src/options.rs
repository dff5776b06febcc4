// SPDX-License-Identifier: GPL-2.0

//! How a mailbox is opened, with or without rings.

use crate::{
    error::{Error, Result},
    port::Port,
    sys,
};
use rustix::io::Errno;
use srio_uapi as abi;
use std::os::fd::OwnedFd;

/// The sides of a mailbox to open, and their sizes. Each side can have another owner.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub struct Options {
    /// A power of two from 2 to 1024, or 0 to leave the sending side alone.
    pub send_buffers: u32,
    /// A power of two from 16 to 256, or 0 to leave the receiving side alone.
    pub receive_buffers: u32,
    /// How many microseconds, up to 1000, a message of a dense stream may wait for the next ones.
    /// That saves interrupts. One that follows a pause or a send never waits.
    pub gather_us: u32,
    /// For [`Rings`](crate::Rings) whose user spins on a kick, which is quicker than an interrupt.
    /// Without a kick, completions and arrivals then take up to 1 ms.
    pub polled: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self::BOTH
    }
}

impl Options {
    /// Both sides, with 128 buffers each.
    pub const BOTH: Self = Self {
        send_buffers: 128,
        receive_buffers: 128,
        gather_us: 100,
        polled: false,
    };
    /// Only the sending side.
    pub const SEND: Self = Self {
        receive_buffers: 0,
        ..Self::BOTH
    };
    /// Only the receiving side.
    pub const RECEIVE: Self = Self {
        send_buffers: 0,
        ..Self::BOTH
    };

    pub(crate) fn open(self, port: &Port, number: u32, flags: u32) -> Result<OwnedFd> {
        let request = abi::Mailbox {
            number,
            flags: flags | if self.polled { abi::MAILBOX_POLLED } else { 0 },
            send_buffers: self.send_buffers,
            receive_buffers: self.receive_buffers,
            gather_us: self.gather_us,
            reserved: [0; 3],
        };
        // SAFETY: This is the ioctl's type, which holds no address, and it returns a descriptor.
        unsafe { sys::open(port, abi::IOC_OPEN_MAILBOX, request) }.map_err(|errno| {
            let causes = [
                (Errno::INVAL, self.flaw(port, number, flags)),
                (Errno::BUSY, "the mailbox is in use"),
                (Errno::OPNOTSUPP, "the controller has no message unit"),
                (Errno::NOSPC, "the chip has no memory for so many buffers"),
            ];
            Error::explain(errno, &causes)
        })
    }

    /// What the driver means by `EINVAL`.
    fn flaw(self, port: &Port, number: u32, flags: u32) -> &'static str {
        let sizes = abi::SEND_BUFFERS_MIN..=abi::SEND_BUFFERS_MAX;
        let can_send = self.send_buffers.is_power_of_two() && sizes.contains(&self.send_buffers);
        if number >= port.capabilities().mailboxes() {
            "the controller has no such mailbox"
        } else if self.polled && flags & abi::MAILBOX_RINGS == 0 {
            "only rings can be polled"
        } else if self.gather_us > abi::GATHER_US_MAX {
            "gather_us is more than 1000"
        } else if self.send_buffers != 0 && !can_send {
            "send_buffers is not a power of two from 2 to 1024"
        } else if self.receive_buffers != 0 {
            "receive_buffers is not a power of two from 16 to 256"
        } else {
            "neither side of the mailbox has buffers"
        }
    }
}
