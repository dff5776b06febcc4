// SPDX-License-Identifier: GPL-2.0

//! `/dev/rio_cm`, as `linux/rio_cm_cdev.h` defines it.

use std::fs::File;
use std::io;

use libc::{_IOW, _IOWR};

use crate::client::LARGEST_MESSAGE;
use crate::device::{self, Request, address, ioctl, milliseconds};
use crate::system::{PATIENCE, first_port_id};

/// rio_cm writes its header over the first bytes of each message.
pub const HEADER_SIZE: usize = 20;

const MAGIC: u32 = b'c' as u32;

#[repr(C)]
struct Address {
    channel: u16,
    remote_channel: u16,
    remote_id: u16,
    port_id: u8,
}

#[repr(C)]
struct Message {
    channel: u16,
    size: u16,
    timeout_ms: u32,
    buffer: u64,
}

#[repr(C)]
struct Accept {
    channel: u16,
    pad: u16,
    timeout_ms: u32,
}

/// A channel on the first port.
pub struct Channel {
    file: File,
    number: u16,
}

impl Channel {
    fn call<T>(
        &self,
        request: fn(u32, u32) -> Request,
        number: u32,
        mut argument: T,
    ) -> io::Result<T> {
        // SAFETY: Each caller passes the structure of its request, and a message's buffer has the
        // size beside it.
        unsafe { ioctl(&self.file, request(MAGIC, number), &mut argument) }?;
        Ok(argument)
    }

    /// Zero asks for any free number.
    fn create(number: u16) -> io::Result<Self> {
        let mut channel = Self {
            file: device::open("/dev/rio_cm")?,
            number,
        };
        channel.number = channel.call(_IOWR::<u16>, 3, number)?;
        Ok(channel)
    }

    fn address(&self, remote_id: u16, remote_channel: u16) -> Address {
        Address {
            channel: self.number,
            remote_channel,
            remote_id,
            port_id: first_port_id(),
        }
    }

    pub fn listen(number: u16) -> io::Result<Self> {
        let channel = Self::create(number)?;
        channel.call(_IOW::<Address>, 5, channel.address(0, 0))?;
        channel.call(_IOW::<u16>, 6, number)?;
        Ok(channel)
    }

    pub fn accept(&self) -> io::Result<Self> {
        let accept = Accept {
            channel: self.number,
            pad: 0,
            timeout_ms: milliseconds(PATIENCE),
        };
        let number = self.call(_IOWR::<Accept>, 7, accept)?.channel;
        Ok(Self {
            file: self.file.try_clone()?,
            number,
        })
    }

    pub fn connect(remote_id: u16, remote_channel: u16) -> io::Result<Self> {
        let channel = Self::create(0)?;
        channel.call(
            _IOW::<Address>,
            8,
            channel.address(remote_id, remote_channel),
        )?;
        Ok(channel)
    }

    fn message(&self, buffer: *const u8, size: usize) -> Message {
        let timeout_ms = milliseconds(PATIENCE);
        Message {
            channel: self.number,
            size: size as u16,
            timeout_ms,
            buffer: address(buffer),
        }
    }

    /// `message` includes room for the header.
    pub fn send(&self, message: &[u8]) -> io::Result<()> {
        self.call(
            _IOW::<Message>,
            9,
            self.message(message.as_ptr(), message.len()),
        )
        .map(drop)
    }

    /// Gives the whole buffer, and the length that the sender put in the header.
    pub fn receive(&self) -> io::Result<([u8; LARGEST_MESSAGE], usize)> {
        let mut buffer = [0; LARGEST_MESSAGE];
        self.call(
            _IOWR::<Message>,
            10,
            self.message(buffer.as_mut_ptr(), buffer.len()),
        )?;
        Ok((buffer, u16::from_be_bytes([buffer[16], buffer[17]]).into()))
    }

    pub fn close(self) -> io::Result<()> {
        self.call(_IOW::<u16>, 4, self.number).map(drop)
    }
}
