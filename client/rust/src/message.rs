// SPDX-License-Identifier: GPL-2.0

//! A message that has been received, and those that have not.

use crate::{
    error::{Error, Result},
    sys,
};
use rustix::io::Errno;
use srio_uapi as abi;
use std::os::fd::AsFd;

pub(crate) const NOT_RECEIVING: Error = Error::new(Errno::BADF, "the receiving side is not open");

/// A message that has been received, borrowed from the buffer that holds it.
#[derive(Clone, Copy, Debug)]
pub struct Message<'a> {
    data: &'a [u8],
    source: u16,
    flags: u16,
}

impl<'a> Message<'a> {
    #[inline]
    pub(crate) fn new(buffer: &'a [u8], length: u16, source: u16, flags: u16) -> Self {
        let data = buffer.get(..length.into()).unwrap_or(buffer);
        Self {
            data,
            source,
            flags,
        }
    }

    /// The bytes, with the sender's padding. Where the chip gives no length, zeroes follow them
    /// up to 4096.
    #[inline]
    pub fn data(&self) -> &'a [u8] {
        self.data
    }

    /// How many bytes arrived, if the chip tells.
    #[inline]
    pub fn length(&self) -> Option<usize> {
        (self.flags & abi::NO_LENGTH == 0).then_some(self.data.len())
    }

    /// The sender's id, if the chip tells.
    #[inline]
    pub fn source(&self) -> Option<u16> {
        (self.flags & abi::NO_SOURCE == 0).then_some(self.source)
    }

    /// Whether messages before this one may be missing, as after a reset of the controller.
    #[inline]
    pub fn is_after_loss(&self) -> bool {
        self.flags & abi::AFTER_LOSS != 0
    }

    /// Whether the driver had to copy it into its buffer.
    #[inline]
    pub fn was_copied(&self) -> bool {
        self.flags & abi::COPIED != 0
    }
}

/// What a mailbox could not hand over before it stopped receiving.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
pub struct Leftover {
    /// Messages that their senders take for delivered, and for which no buffer was free.
    pub dropped: usize,
    /// A fault may have lost others, after the last that arrived.
    pub may_have_lost: bool,
}

/// `file` is a mailbox.
pub(crate) fn stop_receiving(file: impl AsFd) -> Result<Leftover> {
    let mut raw = abi::Leftover::default();
    // SAFETY: This is the ioctl's type, which holds no address.
    match unsafe { sys::ioctl(file, abi::IOC_STOP_RECEIVING, &mut raw) } {
        Err(Errno::BADF) => Err(NOT_RECEIVING),
        Err(errno) => Err(errno.into()),
        Ok(_) => Ok(Leftover {
            dropped: raw.dropped as usize,
            may_have_lost: raw.flags & u32::from(abi::AFTER_LOSS) != 0,
        }),
    }
}
