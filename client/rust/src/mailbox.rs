// SPDX-License-Identifier: GPL-2.0

//! A mailbox with one system call for each message.

use crate::{
    error::{Result, SendError},
    message::{self, Leftover, Message, NOT_RECEIVING},
    options::Options,
    port::Port,
    sys,
};
use rustix::{event::PollFlags, io::Errno};
use srio_uapi as abi;
use std::{
    mem::{MaybeUninit, offset_of},
    os::fd::{AsFd, BorrowedFd, OwnedFd},
    time::Duration,
};
use zerocopy::{FromZeros, IntoBytes};

const HEADER: usize = offset_of!(abi::Message, data);

/// A mailbox that sends and receives one message at a time. Threads can share it.
#[derive(Debug)]
pub struct Mailbox {
    file: OwnedFd,
    receives: bool,
}

impl Mailbox {
    /// Opens both sides of mailbox `number`, which is the same here and at the peers.
    pub fn open(port: &Port, number: u32) -> Result<Self> {
        Self::open_with(port, number, Options::BOTH)
    }

    /// Opens the sides that `options` give buffers.
    pub fn open_with(port: &Port, number: u32, options: Options) -> Result<Self> {
        Ok(Self {
            file: options.open(port, number, 0)?,
            receives: options.receive_buffers != 0,
        })
    }

    /// Sends 1 to 4096 bytes to device `id`, and waits until it has them.
    ///
    /// The controller [pads](crate::Capabilities::padded_length) them with zeroes.
    pub fn send(&self, id: u16, data: &[u8]) -> Result<(), SendError> {
        // Clearing all of this would cost more than the rest of a short send.
        let mut message = [MaybeUninit::uninit(); size_of::<abi::Message>()];
        let message = message.get_mut(..HEADER + data.len());
        let message = message.ok_or(SendError::INVALID)?;
        message[..HEADER].write_copy_of_slice([id, data.len() as u16, 0, 0].as_bytes());
        message[HEADER..].write_copy_of_slice(data);
        // SAFETY: Both parts have just been written.
        let message = unsafe { message.assume_init_ref() };
        rustix::io::write(&self.file, message).map_err(SendError::from_errno)?;
        Ok(())
    }

    /// Waits for the next message, and puts it in `buffer`.
    pub fn receive<'a>(&self, buffer: &'a mut MessageBuffer) -> Result<Message<'a>> {
        let raw = &mut buffer.0;
        match rustix::io::read(&self.file, raw.as_mut_bytes()) {
            Ok(_) => Ok(Message::new(&raw.data, raw.length, raw.id, raw.flags)),
            Err(Errno::BADF) => Err(NOT_RECEIVING),
            Err(errno) => Err(errno.into()),
        }
    }

    /// Waits until a message can be received. Returns `false` if the time ran out.
    pub fn wait(&self, timeout: Option<Duration>) -> Result<bool> {
        if !self.receives {
            return Err(NOT_RECEIVING);
        }
        sys::wait(self, PollFlags::IN, timeout)
    }

    /// Makes [`receive`](Self::receive) fail with [`Errno::AGAIN`] rather than wait. A send still
    /// waits for its result, but not for a buffer that other threads are using.
    pub fn set_nonblocking(&self, nonblocking: bool) -> Result<()> {
        sys::set_nonblocking(self, nonblocking)
    }

    /// Refuses further messages. Those that have arrived can be received, and then that gives
    /// [`Errno::SHUTDOWN`].
    pub fn stop_receiving(&self) -> Result<Leftover> {
        message::stop_receiving(self)
    }
}

impl AsFd for Mailbox {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.file.as_fd()
    }
}

/// Room for one message of any length.
#[derive(Clone)]
pub struct MessageBuffer(abi::Message);

impl MessageBuffer {
    /// Makes one, which can be used again and again.
    pub fn new() -> Self {
        Self(abi::Message::new_zeroed())
    }
}

impl Default for MessageBuffer {
    fn default() -> Self {
        Self::new()
    }
}
