// SPDX-License-Identifier: GPL-2.0

//! `RIO_TRANSFER`, as `linux/rio_mport_cdev.h` defines it.

use std::io;

use libc::{_IOW, _IOWR};

use crate::device::{address, ioctl, milliseconds};
use crate::mport::MAGIC;
use crate::{Mport, PATIENCE};

/// The packets of a write.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Method {
    Default = 0,
    Nwrite = 1,
    Swrite = 2,
    LastNwriteR = 3,
    AllNwriteR = 5,
}

#[derive(Clone, Copy)]
enum Sync {
    Wait = 0,
    Async = 1,
    Forget = 2,
}

/// A place in a device's memory: its id, and the RapidIO address.
pub type Remote = (u16, u64);

#[repr(C)]
#[derive(Default)]
struct Block {
    remote: u64,
    local: u64,
    handle: u64,
    offset: u64,
    length: u64,
    id: u16,
    method: u16,
    completion_code: u32,
}

#[repr(C)]
struct Transaction {
    block: u64,
    count: u32,
    mode: u32,
    sync: u16,
    is_write: u16,
    pad: u32,
}

/// An asynchronous transfer, which owns its buffer until it has ended.
#[must_use]
pub struct Pending<'a> {
    port: &'a Mport,
    token: u32,
    buffer: Option<Vec<u8>>,
}

impl Pending<'_> {
    /// Returns the buffer once the transfer has succeeded.
    pub fn wait(mut self) -> io::Result<Vec<u8>> {
        self.result()?;
        Ok(self.buffer.take().unwrap())
    }

    /// Returns the buffer of a transfer that has failed too.
    #[track_caller]
    pub fn finish(mut self) -> (io::Result<()>, Vec<u8>) {
        let result = self.result();
        if let Err(error) = &result {
            assert_eq!(
                error.raw_os_error(),
                Some(libc::EIO),
                "a transfer has not ended"
            );
        }
        (result, self.buffer.take().unwrap())
    }

    fn result(&self) -> io::Result<()> {
        let mut argument = [self.token, milliseconds(PATIENCE)];
        // SAFETY: The request takes these two words.
        unsafe { ioctl(&self.port.file, _IOW::<[u32; 2]>(MAGIC, 22), &mut argument) }.map(drop)
    }
}

impl Drop for Pending<'_> {
    fn drop(&mut self) {
        // The device may still be using it.
        std::mem::forget(self.buffer.take());
    }
}

impl Mport {
    /// # Safety
    ///
    /// A read's `buffer` must be writable, and unused until the transfer has ended.
    unsafe fn transfer(
        &self,
        remote: Remote,
        buffer: *const [u8],
        method: Option<Method>,
        sync: Sync,
    ) -> io::Result<u32> {
        let local = Block {
            local: address(buffer.cast::<u8>()),
            length: buffer.len() as u64,
            ..Block::default()
        };
        // SAFETY: The caller vouches for the buffer.
        unsafe { self.submit(remote, local, method, sync) }
    }

    /// `local` names the memory at this end. A `method` makes it a write.
    ///
    /// # Safety
    ///
    /// As for [`Mport::transfer`], if that memory is this process's.
    unsafe fn submit(
        &self,
        (id, remote): Remote,
        local: Block,
        method: Option<Method>,
        sync: Sync,
    ) -> io::Result<u32> {
        let mut block = Block {
            remote,
            id,
            method: method.unwrap_or(Method::Default) as u16,
            ..local
        };
        let mut transaction = Transaction {
            block: address(&raw mut block),
            count: 1,
            mode: self.properties()?.transfer_mode,
            sync: sync as u16,
            is_write: method.is_some().into(),
            pad: 0,
        };
        let request = _IOWR::<Transaction>(MAGIC, 21);
        // SAFETY: The request takes this type, and the caller vouches for the buffer.
        unsafe { ioctl(&self.file, request, &mut transaction) }.map(|token| token as u32)
    }

    /// Returns the handle of a buffer in the kernel, which is physically contiguous.
    pub fn allocate(&self, length: usize) -> u64 {
        let mut request = [length as u64, 0, 0];
        // SAFETY: The request takes a length, a handle and an address that it does not follow.
        unsafe { ioctl(&self.file, _IOWR::<[u64; 3]>(MAGIC, 19), &mut request) }.unwrap();
        request[1]
    }

    /// Moves the start of such a buffer: a write if there is a `method`, and otherwise a read.
    pub fn move_allocated(
        &self,
        remote: Remote,
        handle: u64,
        length: usize,
        method: Option<Method>,
    ) -> io::Result<()> {
        let local = Block {
            handle,
            length: length as u64,
            ..Block::default()
        };
        // SAFETY: The memory is the kernel's.
        unsafe { self.submit(remote, local, method, Sync::Wait) }.map(drop)
    }

    pub fn read_memory(&self, from: Remote, buffer: &mut [u8]) -> io::Result<()> {
        // SAFETY: The call waits. If it gives up, the test that expects that keeps the buffer.
        unsafe { self.transfer(from, buffer, None, Sync::Wait) }.map(drop)
    }

    pub fn write_memory(&self, to: Remote, data: &[u8], method: Method) -> io::Result<()> {
        // SAFETY: This is a write.
        unsafe { self.transfer(to, data, Some(method), Sync::Wait) }.map(drop)
    }

    pub fn write_and_forget(&self, to: Remote, data: &[u8], method: Method) -> io::Result<()> {
        // SAFETY: This is a write.
        unsafe { self.transfer(to, data, Some(method), Sync::Forget) }.map(drop)
    }

    /// Starts to move `buffer[range]`: a write if there is a `method`, and otherwise a read.
    #[track_caller]
    pub fn start(
        &self,
        remote: Remote,
        mut buffer: Vec<u8>,
        range: std::ops::Range<usize>,
        method: Option<Method>,
    ) -> Pending<'_> {
        // SAFETY: `Pending` keeps the buffer until the transfer has ended.
        let token = unsafe { self.transfer(remote, &raw mut buffer[range], method, Sync::Async) };
        Pending {
            port: self,
            token: token.expect("cannot start a transfer"),
            buffer: Some(buffer),
        }
    }

    #[track_caller]
    pub fn start_read(&self, from: Remote, length: usize) -> Pending<'_> {
        self.start(from, vec![0; length], 0..length, None)
    }

    #[track_caller]
    pub fn start_write(&self, to: Remote, data: Vec<u8>, method: Method) -> Pending<'_> {
        let length = data.len();
        self.start(to, data, 0..length, Some(method))
    }
}
