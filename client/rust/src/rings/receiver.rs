// SPDX-License-Identifier: GPL-2.0

//! The receiving half of a mailbox with rings.

use super::shared::Shared;
use crate::{
    error::{Error, Result},
    message::{self, Leftover, Message, NOT_RECEIVING},
    sys::{self, Mapping},
};
use rustix::{event::PollFlags, io::Errno, mm::ProtFlags};
use srio_uapi::{self as abi, MESSAGE_MAX};
use std::{
    os::fd::{AsFd, BorrowedFd},
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

/// Lends messages in the buffers where they arrived. When all are held, senders are pushed back.
#[derive(Debug)]
pub struct Receiver {
    shared: Arc<Shared>,
    buffers: Mapping,
    released: u32,
}

impl Receiver {
    pub(super) fn new(shared: Arc<Shared>, count: usize) -> Result<Self> {
        let (offset, length) = (abi::MAP_RECEIVE_BUFFERS, count * MESSAGE_MAX);
        Ok(Self {
            buffers: Mapping::new(&shared.file, offset, length, ProtFlags::READ)?,
            shared,
            released: 0,
        })
    }

    /// How many buffers there are.
    pub fn buffers(&self) -> usize {
        self.buffers.len() / MESSAGE_MAX
    }

    /// How many messages have arrived and are not released. A program may spin on this.
    #[inline]
    pub fn held(&self) -> usize {
        let produced = self
            .shared
            .layout()
            .receive
            .produced
            .load(Ordering::Acquire);
        produced.wrapping_sub(self.released) as usize
    }

    /// Those messages, oldest first. Each is given again until it is released.
    #[inline]
    pub fn arrivals(&self) -> impl ExactSizeIterator<Item = Message<'_>> + Clone {
        let (ring, released) = (&self.shared.layout().arrivals, self.released);
        let buffers = self.buffers.as_ptr().cast::<[u8; MESSAGE_MAX]>();
        (0..self.held() as u32).map(move |ahead| {
            // SAFETY: The driver has produced this entry, which names a buffer of the mapping. It
            // leaves both alone until they are released, which the borrow of `self` prevents.
            let (entry, buffer) = unsafe {
                let entry = ring.at(released.wrapping_add(ahead)).read();
                (entry, &*buffers.add(entry.buffer.into()))
            };
            Message::new(buffer, entry.length, entry.source, entry.flags)
        })
    }

    /// Gives the buffers of the oldest `count` back. The driver sees that at the next kick or
    /// wait, or within 1 ms.
    ///
    /// # Panics
    ///
    /// If fewer are held.
    #[inline]
    pub fn release(&mut self, count: usize) {
        assert!(count <= self.held(), "released more than has arrived");
        self.released = self.released.wrapping_add(count as u32);
        let counts = &self.shared.layout().receive;
        counts.consumed.store(self.released, Ordering::Release);
    }

    /// The same as [`Sender::kick`](crate::Sender::kick). It also looks for messages that the
    /// driver is still gathering.
    pub fn kick(&self) -> Result<()> {
        self.shared.kick()
    }

    /// Does a kick, and waits until a message is held. Returns `false` if the time ran out.
    pub fn wait(&self, timeout: Option<Duration>) -> Result<bool> {
        if self.buffers() == 0 {
            return Err(NOT_RECEIVING);
        }
        sys::wait(self, PollFlags::IN, timeout)
    }

    /// Waits until `count` messages are held, such as all the parts of a frame. Returns `false` if
    /// the time ran out.
    pub fn wait_for(&mut self, count: usize, timeout: Option<Duration>) -> Result<bool> {
        if count > self.buffers() {
            let cause = "the mailbox cannot hold so many messages";
            return Err(Error::new(Errno::INVAL, cause));
        }
        let Some(too_few) = count.checked_sub(1) else {
            return Ok(true);
        };
        let held = &self.shared.layout().held;
        held.store(too_few as u32, Ordering::Relaxed);
        let ready = self.wait(timeout);
        held.store(0, Ordering::Relaxed);
        ready
    }

    /// Refuses further messages, so that all which were acknowledged are held or counted.
    pub fn stop(&self) -> Result<Leftover> {
        message::stop_receiving(self)
    }

    /// Whether the port has been removed. What had arrived can still be read.
    #[inline]
    pub fn is_gone(&self) -> bool {
        self.shared.is_gone()
    }
}

impl AsFd for Receiver {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.shared.file.as_fd()
    }
}
